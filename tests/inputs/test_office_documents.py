import datetime
import json
import re
import sys
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from support.commands import run

REFUND = "The refund window is 45 days."


def write_pdf(name, pages, trailer="", annotations=(), catalog=""):
    """The smallest PDF. A page is one line, or a list of drawing commands. Readers rebuild the table of offsets."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    notes = " ".join(f"{4 + 2 * len(pages) + n} 0 R" for n in range(len(annotations)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog.format(notes)}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
    ]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for page in pages:
        content = at(page, 50, 700) if isinstance(page, str) else "\n".join(page)
        extras = f"/Resources<</Font<</F 3 0 R>>>>/Annots[{notes}]"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{extras}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate([*objects, *annotations], 1))
    Path(name).write_text(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n")


def at(text, x, y, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET"


def text_of(name):
    return run("shrink", name, "--budget", 100_000).stdout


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
    marks = ["## 4.", "  4.1", "    (i)", "    (ii)", "##", "  4.2", "    (i)", "## 5.", "## 1.", "## 2.", "1.", "2."]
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


STATEMENT = [
    ("Date", "Details", "Out", "In", "Balance"),
    ("03 May", "Marlow", "310.00", "", "690.00"),
    ("04 May", "Tanner", "", "125.00", "815.00"),
]


def drawn(rows, lefts=(50, 120, 250, 340, 430)):
    """Labels are set to the left of their columns, and numbers to the right."""
    cells = [(n, x, cell) for n, row in enumerate(rows) for x, cell in zip(lefts, row, strict=True) if cell]
    return [at(cell, x + (30 if cell[-1].isdigit() else 0), 700 - 14 * n) for n, x, cell in cells]


def bars(row):
    return f"| {' | '.join(row)} |"


@pytest.mark.parametrize("form", ["by rows", "by columns", "sideways"])
def test_a_value_in_a_pdf_table_stays_in_its_column(form):
    cells = drawn(STATEMENT)
    forms = {
        "by rows": cells,
        "by columns": sorted(cells, key=lambda cell: int(cell.split()[4])),
        "sideways": ["0 1 -1 0 800 0 cm", *cells],
    }
    write_pdf("bank.pdf", [forms[form]])
    assert [row for row in map(bars, STATEMENT) if row not in text_of("bank.pdf")] == []


def test_a_pdf_table_keeps_its_header_on_the_next_page():
    write_pdf("bank.pdf", [drawn(STATEMENT), drawn([STATEMENT[2]] * 2)])
    second = text_of("bank.pdf").partition("# Page 2")[2]
    assert bars(STATEMENT[0]) in second and bars(STATEMENT[2]) in second


def test_a_pdf_table_in_which_no_row_is_full_keeps_its_columns_on_every_page():
    rows = [("", "Out", "In"), ("Rent", "900", ""), ("Pay", "", "125")]
    write_pdf("bank.pdf", [drawn(rows, (50, 150, 250)), drawn(rows[1:], (50, 150, 250))])
    assert [text_of("bank.pdf").count(bars(row)) for row in rows] == [2, 2, 2]


def test_a_pdf_cell_of_two_lines_is_one_cell():
    wrapped = [at("Refund from", 120, 652), at("the shop", 120, 641), at("05 May", 50, 646), at("15.00", 370, 646)]
    write_pdf("bank.pdf", [drawn(STATEMENT) + wrapped])
    assert "| 05 May | Refund from the shop |  | 15.00 |  |" in text_of("bank.pdf")


def test_columns_of_prose_in_a_pdf_are_no_table():
    lines = [(f"this is line {n} of column {x}", x, 700 - 12 * n) for x in (50, 220, 390) for n in range(5)]
    write_pdf("paper.pdf", [[at(*line) for line in lines]])
    assert "\n".join(text for text, _, _ in lines) in text_of("paper.pdf")


def test_a_wrapped_label_keeps_its_values_on_a_page_with_columns_of_prose():
    prose = [at(f"this is line {n} of column {x}", x, 780 - 12 * n) for x in (50, 300) for n in range(4)]
    wrapped = [at("Refund from", 50, 652), at("the shop", 50, 641), at("Ely", 120, 652), at("15.00", 370, 652)]
    write_pdf("bank.pdf", [prose + drawn(STATEMENT) + wrapped])
    assert "| Refund from the shop | Ely |  | 15.00 |  |" in text_of("bank.pdf")


def test_a_footer_that_is_drawn_first_takes_in_no_line_of_the_page():
    footer = [at("54", 20, 40), at("Harbour Rules", 250, 40), at("January 2020", 480, 40)]
    prose = [at(f"this is line {n} of column {x}", x, 780 - 12 * n) for x in (250, 50) for n in range(1, 5)]
    write_pdf("rules.pdf", [[*footer, at("the purpose of testing", 250, 800), *prose]])
    assert "January 2020\nthe purpose of testing" in text_of("rules.pdf").replace("\n\n", "\n")


def test_a_space_after_an_exponent_in_a_pdf_stays():
    write_pdf("mass.pdf", [[at("10", 50, 680), at("6", 61, 686, 7), at("5 times", 68, 680)]])
    assert "10^6 5 times" in text_of("mass.pdf")


def test_a_pdf_shows_strikes_and_exponents_and_mends_broken_words():
    price = [at("900", 50, 700), at("1200", 67, 700), "50 703 16.5 0.5 re f", "67 698 22 0.5 re f"]
    power = [at("10", 50, 680), at("6", 61, 684, 7)]
    lines = ["a third-party docu-", "ment for a third-", "party in AB-", "CD"]
    write_pdf("lease.pdf", [[*price, *power, *(at(line, 50, 660 - 12 * n) for n, line in enumerate(lines))]])
    assert "~~900~~1200\n10^6\na third-party document for a third-party in AB-CD" in text_of("lease.pdf")


def test_a_filled_pdf_form_has_its_values_beside_their_labels():
    widget = "<</Type/Annot/Subtype/Widget/Rect[150 {0} 300 {1}]{2}>>"
    fields = [
        widget.format(696, 712, "/FT/Tx/T(sum)/V(482.60)"),
        widget.format(676, 692, "/FT/Btn/T(paid)/V/Off/AS/Off"),
        widget.format(656, 672, "/FT/Tx/T(secret)/V(unseen)/F 2"),
    ]
    labels = [at("Amount:", 50, 700), at("Paid:", 50, 680)]
    write_pdf("claim.pdf", [labels], annotations=fields, catalog="/AcroForm<</Fields[{}]>>")
    assert text_of("claim.pdf") == "# Page 1\n\nAmount: [sum: 482.60]\nPaid: [paid: ☐]\n"


def test_a_scanned_page_among_others_is_marked():
    write_pdf("terms.pdf", [REFUND, ["BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"]])
    assert "# Page 2\n\n[not read: this page is a scan" in text_of("terms.pdf")
    assert "terms.pdf#page=2" in run("compile", "terms.pdf", "--task", "refund window").stderr


def word_file(body):
    document = docx.Document()
    spaces = docx.oxml.ns.nsdecls("w", "m", "a", "wp")
    document.element.body[:0] = list(docx.oxml.parse_xml(f"<w:body {spaces}>{body}</w:body>"))
    document.save("file.docx")
    return "file.docx"


def word_run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_cell(text):
    return f"<w:tc><w:p>{word_run(text)}</w:p></w:tc>"


def math(**operands):
    return "".join(f"<m:{name}><m:r><m:t>{text}</m:t></m:r></m:{name}>" for name, text in operands.items())


def field(*parts):
    marks = {"{": "begin", "|": "separate", "}": "end"}
    return "".join(f'<w:r><w:fldChar w:fldCharType="{marks[p]}"/></w:r>' if p in marks else word_run(p) for p in parts)


BOX = f"<w:r><w:pict><w:txbxContent><w:p>{word_run('Boxed')}</w:p></w:txbxContent></w:pict></w:r>"
CHART = (
    '<w:r><w:drawing><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart"/></w:drawing></w:r>'
)
WORD_PARAGRAPHS = {
    "~~900~~1200": word_run("900", "<w:strike/>") + word_run("1200", '<w:strike w:val="0"/>'),
    "1200": f"<w:del>{word_run('900')}</w:del><w:ins>{word_run('1200')}</w:ins>" + word_run("5", "<w:vanish/>"),
    "5µg": word_run("5") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + word_run("g"),
    "2 µg": word_run("2 ") + word_run("m", '<w:rFonts w:ascii="Symbol"/>') + word_run("g"),
    "10^(6)5": word_run("10") + word_run("6", '<w:vertAlign w:val="superscript"/>') + word_run("5"),
    "1 1⁄2": word_run("1") + word_run("1", '<w:vertAlign w:val="superscript"/>') + word_run("⁄2"),
    "101_2": word_run("101") + word_run("2", '<w:vertAlign w:val="subscript"/>'),
    "100": field("{", "{", "|", "7", "}", "|", "100", "}"),
    "[not filled in: Ann]": f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{word_run('Ann')}"
    "</w:sdtContent></w:sdt>",
    "(a+b)/(2c)": f"<m:oMath><m:f>{math(num='a+b', den='2c')}</m:f></m:oMath>",
    "[not read: equation]": f"<m:oMath><m:m><m:mr>{math(e='1')}</m:mr></m:m></m:oMath>",
    "[not read: chart]": CHART,
    "Anchor\n\nBoxed": word_run("Anchor") + BOX,
    "☒": "<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>",
}


@pytest.mark.parametrize("seen", WORD_PARAGRAPHS)
def test_a_word_paragraph_reads_as_its_author_sees_it(seen):
    assert text_of(word_file(f"<w:p>{WORD_PARAGRAPHS[seen]}</w:p>")) == f"{seen}\n"


def test_cells_and_rows_in_content_controls_keep_their_places():
    control = "<w:sdt><w:sdtContent>{}</w:sdtContent></w:sdt>".format
    header = f"<w:tr>{word_cell('Due')}{word_cell('Sum')}</w:tr>"
    row = control(f"<w:tr>{control(word_cell('May'))}{word_cell('480')}</w:tr>")
    assert text_of(word_file(f"<w:tbl>{header}{row}</w:tbl>")) == "| Due | Sum |\n|---|---|\n| May | 480 |\n"


def test_a_word_table_keeps_an_empty_corner_and_parts_the_numbers_in_a_cell():
    two = f"<w:tc><w:p>{word_run('1')}</w:p><w:p>{word_run('200')}</w:p></w:tc>"
    rows = f"<w:tr>{word_cell('')}{word_cell('Sum')}</w:tr><w:tr>{word_cell('May')}{two}</w:tr>"
    assert text_of(word_file(f"<w:tbl>{rows}</w:tbl>")) == "|  | Sum |\n|---|---|\n| May | 1<br>200 |\n"


def sheet_file(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


@pytest.mark.parametrize(
    ("value", "number_format", "seen"),
    [
        (7.5, r"0.0\%", "7.5%"),
        (-0.125, "0.0%_);(0.0%)", "(12.5%)"),
        (501, "00000", "00501"),
        (1234.5, '#,##0.00 "€"', "1,234.50 €"),
        (-3, "0;[Red]0", "-3"),
        (1.5, "[h]:mm", "36:00"),
        (2.675, "0.00", "2.68"),
        (12, 'General" kg"', "12 kg"),
        (7, r"\1\.0#", "1.07"),
        (-1234567, '[>1000000]0.0,,"M";0', "-1234567"),
        (1234567, '[>1000000]0.0,,"M";0', "1.2M"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (0, '_("$"* #,##0.00_);_("$"* (#,##0.00);_("$"* "-"??_);_(@_)', "$-"),
        (1234.5, "[$£-809]#,##0", "£1,235"),
        (1.5, '# ?/? "in"', "1.5 in"),
        (0.000123, "0.0E+00", "0.000123"),
        ("a7", '"ID-"@', "ID-a7"),
        (1234567890123, "General", "1234567890123"),
    ],
)
def test_a_number_is_shown_in_its_format(value, number_format, seen):
    book, sheet = sheet_file([[value]])
    sheet["A1"].number_format = number_format
    book.save("rates.xlsx")
    assert text_of("rates.xlsx") == f"# Sheet Sheet\n\n{seen}\n"


def test_a_sheet_says_what_is_hidden_struck_or_merged():
    book, sheet = sheet_file(
        [["Plan", "Price", "Cost"], ["Pro", 900, 5], [None, 1200, 6], [], ["Town", "Shops"], ["Ely", 2]]
    )
    sheet.merge_cells("A2:A3")
    sheet["B2"].font = openpyxl.styles.Font(strike=True)
    sheet.column_dimensions["C"].hidden = sheet.row_dimensions[3].hidden = True
    book.create_sheet("Draft").sheet_state = "hidden"
    book["Draft"].append(["Kettle 1277"])
    book.save("prices.xlsx")
    shown = text_of("prices.xlsx")
    assert "| Cost (hidden column) |\n|---|---|---|\n| Pro | ~~900~~ | 5 |\n| Pro (hidden row) | 1200 | 6 |\n" in shown
    assert "\n\n| Town | Shops |\n|---|---|\n" in shown
    assert "#sheet=Draft (hidden)] Kettle 1277" in run("compile", "prices.xlsx").stdout


def test_a_sheet_sets_apart_tables_side_by_side_and_the_copies_of_a_merged_number():
    book, sheet = sheet_file([["Town", "Rent", None, "Staff", "Pay"], ["Ely", 9, None, "Ann", 5], ["Rye"]])
    sheet["D3"] = "Bob"
    sheet.merge_cells("B2:B3")
    book.save("costs.xlsx")
    assert "| Ely | 9 |  | Ann | 5 |\n| Rye | 9 (merged) |  | Bob |  |" in text_of("costs.xlsx")


def test_the_text_of_a_sheet_grows_with_its_filled_cells():
    book, sheet = sheet_file([["a", "b"]])
    for n in range(2, 500):
        sheet.cell(n * 2000, n * 30, n)
    book.save("sparse.xlsx")
    assert len(text_of("sparse.xlsx")) < 500 * 30


def test_a_slide_says_what_is_hidden_struck_or_not_read():
    deck, data = pptx.Presentation(), CategoryChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.element.set("show", "0")
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    paragraph.text, paragraph.level, paragraph.add_run().text = "900", 1, "1200"
    paragraph.runs[0].font._element.set("strike", "sngStrike")
    data.categories = ["May"]
    data.add_series("Sales", [3])
    slide.shapes.add_chart(pptx.enum.chart.XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    deck.save("talk.pptx")
    assert text_of("talk.pptx") == "# Slide 1 (hidden)\n\n  - ~~900~~1200\n\n[not read: chart]\n"


def rewritten(name, change):
    with zipfile.ZipFile(name) as archive:
        members = {member: change(member, archive.read(member)) for member in archive.namelist()}
    with zipfile.ZipFile(name, "w") as archive:
        for member, data in members.items():
            if data is not None:
                archive.writestr(member, data)
    return name


def test_a_strict_file_reads_as_the_usual_kind_does():
    sheet_file([["Days", 45]])[0].save("file.xlsx")
    usual = rb"http://schemas.openxmlformats.org/(?!package)(\w+)/2006/"
    for name in (word_file(f"<w:p>{word_run(REFUND)}</w:p>"), "file.xlsx"):
        before = text_of(name)
        rewritten(name, lambda _, data: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", data))
        assert "45" in before and text_of(name) == before


@pytest.mark.parametrize(("damage", "cause"), [(b"<w:document", "XML is not well formed"), (None, "is missing")])
def test_damage_inside_a_file_is_named(damage, cause):
    name = rewritten(word_file(""), lambda member, data: damage if member == "word/document.xml" else data)
    assert cause in run("shrink", name).stderr


def test_a_slide_show_reads_as_a_presentation_does():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = "Returns"
    deck.save("talk.ppsx")
    rewritten("talk.ppsx", lambda _, data: data.replace(b".presentation.main+xml", b".slideshow.main+xml"))
    assert text_of("talk.ppsx") == "# Slide 1\n\n## Returns\n"


def write_merged(name):
    book, sheet = sheet_file([["long " * 4000, "x"], *([None, "x"] for _ in range(20))])
    sheet.merge_cells("A1:A21")
    book.save(name)


def write_zip(name, member, size):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, " " * size)


LOCKED = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
OLD = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
UNREADABLE = {
    "scan.pdf": (lambda name: write_pdf(name, [""]), "run OCR"),
    "locked.pdf": (lambda name: write_pdf(name, [REFUND], LOCKED), "encrypted"),
    "cut.pdf": (lambda name: Path(name).write_text("%PDF-1.4\n1 0 obj"), "its end is missing"),
    "cut.docx": (lambda name: Path(name).write_bytes(b"PK\x03\x04\x14\0\0\0"), "its end is missing"),
    "locked.xlsx": (lambda name: Path(name).write_bytes(OLD + "EncryptedPackage".encode("utf-16-le")), "encrypted"),
    "old.doc": (lambda name: Path(name).write_bytes(OLD + bytes(500)), "old format"),
    "repeated.xlsx": (write_merged, "unpacks to over 100,000 bytes"),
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
