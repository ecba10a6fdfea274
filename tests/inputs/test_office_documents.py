import datetime
import json
import sys
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from support.commands import run

REFUND = "The refund window is 45 days."


def write_pdf(name, pages, trailer=""):
    """The smallest PDF with one line on each page. Readers rebuild the missing table of offsets."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for line in pages:
        content = f"BT /F 11 Tf 50 700 Td ({line}) Tj ET"
        fonts = "/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{fonts}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    Path(name).write_text(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n")


def test_a_fact_names_its_page():
    write_pdf("policy.pdf", ["Shops open at nine.", REFUND])
    package = json.loads(run("compile", "policy.pdf", "--task", "refund window", "--format", "json").stdout)
    assert f"[policy.pdf#page=2] {REFUND}" in package["text"]
    assert next(fact for fact in package["facts"] if REFUND in fact["text"])["metadata"]["page"] == 2


def test_a_shrunk_document_shows_the_page():
    write_pdf("policy.pdf", [*(f"Shop {n} opens at nine on all days." for n in range(30)), REFUND])
    assert f"# Page 31\n\n{REFUND}" in run("shrink", "policy.pdf", "--query", "refund", "--budget", 80).stdout
    assert run("shrink", "policy.pdf", "--budget", 2000).stdout.startswith("# Page 1\n\nShop 0")


def test_a_word_file_keeps_its_headings_lists_and_merged_cells():
    document = docx.Document()
    document.add_heading("Returns")
    paragraph = document.add_paragraph("Up to 10", style="List Bullet")
    paragraph.add_run("3").font.superscript = True
    table = document.add_table(3, 2)
    for cell, text in zip(table._cells, ["Plan", "Days", "Pro", "45", "", "60"], strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    document.save("policy.docx")
    expected = "## Returns\n\n- Up to 10^3\n\n| Plan | Days |\n|---|---|\n| Pro | 45 |\n| Pro | 60 |\n"
    assert run("shrink", "policy.docx").stdout == expected


def test_a_word_file_keeps_its_automatic_numbers():
    document, names = docx.Document(), docx.oxml.ns.nsdecls("w")
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="{start}"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (start, form, text) in enumerate(
            [(4, "decimal", "%1."), (1, "decimal", "%1.%2"), (1, "lowerRoman", "(%3)")]
        )
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for rule in (
        f'<w:abstractNum {names} w:abstractNumId="70">{levels}</w:abstractNum>',
        f'<w:num {names} w:numId="71"><w:abstractNumId w:val="70"/></w:num>',
        f'<w:num {names} w:numId="72"><w:abstractNumId w:val="70"/>{again}</w:num>',
    ):
        document.part.numbering_part.element.append(docx.oxml.parse_xml(rule))
    for listing, depth in [(71, 0), (71, 1), (71, 2), (71, 2), (0, 0), (71, 1), (71, 2), (71, 0), (72, 0), (72, 0)]:
        numbering = document.add_paragraph("x", "List Paragraph" if depth else "Heading 1")._p.pPr.get_or_add_numPr()
        numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = depth, listing
    for _ in range(2):
        document.add_paragraph("x", style="List Number")
    document.save("terms.docx")
    marks = ["## 4.", "4.1", "(i)", "(ii)", "##", "4.2", "(i)", "## 5.", "## 1.", "## 2.", "1.", "2."]
    assert run("shrink", "terms.docx").stdout == "\n".join(f"{mark} x\n" for mark in marks)


def test_a_sheet_keeps_values_under_their_columns():
    book = openpyxl.Workbook()
    book.active.title = "Refunds"
    rows = [["Returns in 2024"], [], ["Product", None, "Since", "Share"], ["Kettle", None, None, 0.15]]
    for row in [*rows, ["Blender", None, datetime.datetime(2024, 1, 2), "=D4*2"]]:
        book.active.append(row)
    book.active["D4"].number_format = "0%"
    book.save("policy.xlsx")
    table = "| Product | Since | Share |\n|---|---|---|\n| Kettle |  | 15% |\n| Blender | 2024-01-02 | =D4*2 |"
    assert f"[policy.xlsx#sheet=Refunds] Returns in 2024\n\n{table}" in run("compile", "policy.xlsx").stdout


def test_a_slide_has_its_title_text_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Returns", REFUND
    slide.notes_slide.notes_text_frame.text = "Ask legal."
    deck.save("talk.pptx")
    assert f"[talk.pptx#slide=1] ## Returns\n\n{REFUND}\n\nNotes: Ask legal." in run("compile", "talk.pptx").stdout


def write_zip(name, member, size):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, " " * size)


LOCKED = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
OLD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
UNREADABLE = {
    "scan.pdf": (lambda name: write_pdf(name, [""]), "run OCR"),
    "locked.pdf": (lambda name: write_pdf(name, [REFUND], LOCKED), "encrypted"),
    "cut.pdf": (lambda name: Path(name).write_text("%PDF-1.4\n1 0 obj"), "damaged"),
    "cut.docx": (lambda name: Path(name).write_bytes(b"PK\x03\x04\x14\0\0\0"), "damaged"),
    "locked.xlsx": (lambda name: Path(name).write_bytes(OLD + "EncryptedPackage".encode("utf-16-le")), "encrypted"),
    "old.doc": (lambda name: Path(name).write_bytes(OLD + bytes(500)), "old format"),
    "large.docx": (lambda name: write_zip(name, "word/document.xml", 200_000), "unpacks to over 100,000 bytes"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_document_says_why(name, monkeypatch):
    monkeypatch.setenv("COGC_LIMITS_INPUT_BYTES", "100000")
    write, cause = UNREADABLE[name]
    write(name)
    for command in ("compile", "shrink"):
        result = run(command, name)
        assert (result.exit_code, result.stdout) == (2, "") and name in result.stderr and cause in result.stderr
    Path("notes.md").write_text(REFUND)
    result = run("compile", ".")
    assert REFUND in result.stdout and f"skipped {name}" in result.stderr and cause in result.stderr


def test_an_archive_is_never_printed():
    write_zip("logs.zip", "app.log", 10)
    result = run("shrink", "logs.zip")
    assert not result.stdout and "unpack it" in result.stderr


def test_without_the_extra_the_error_names_it(monkeypatch):
    write_pdf("policy.pdf", [REFUND])
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert ".[documents]" in run("compile", "policy.pdf").stderr
