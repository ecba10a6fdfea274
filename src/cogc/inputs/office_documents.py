"""PDF, Word, Excel and PowerPoint files as Markdown text, a part for each page, sheet or slide."""

import datetime
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from cogc.errors import CogcError, InputError, require_extra
from cogc.inputs.word_numbering import WORD, Numbering
from cogc.settings import Limits
from cogc.text.strings import single_spaced

ZIP, _PDF = b"PK\x03\x04", b"%PDF-"
# Office files from before 2007 are in this container, and so are newer ones that have a password.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SUFFIXES = (".docx", ".docm", ".xlsx", ".xlsm", ".pptx", ".pptm", ".doc", ".xls", ".ppt")
_ENCRYPTED = "it is encrypted; save a copy without its password"


class DocumentError(InputError):
    """A document that cannot be read. The message says why, and does not name the file."""


class DocumentPart(NamedTuple):
    """A page, sheet or slide. A Word file has no fixed pages, so it is one part whose `kind` is empty."""

    kind: str
    name: int | str
    text: str


def is_document(data: bytes, path: str) -> bool:
    """Whether a file that begins like this is meant as a document. Standard input has no suffix to go by."""
    is_packed = data.startswith((ZIP, _OLD_CONTAINER))
    return data.startswith(_PDF) or (is_packed and (path == "-" or path.lower().endswith(_SUFFIXES)))


def read_document_parts(data: bytes, limits: Limits) -> list[DocumentPart]:
    """Every part of a document, in order. The text of a part is empty if it holds only pictures."""
    parts, size = [], 0
    try:
        for part in _reader(data, limits)(data):
            parts.append(part)
            _check_size(size := size + len(part.text), limits)
    except CogcError as error:
        raise DocumentError(str(error)) from error
    except Exception as error:  # Each library has errors of its own for a damaged file, and lets others through.
        raise DocumentError(f"it is damaged ({error or type(error).__name__!s:.120}); save it again") from error
    if not any(part.text.strip() for part in parts):
        raise DocumentError("it has no text; if it was scanned, run OCR on it first")
    return parts


def as_one_text(parts: Iterable[DocumentPart]) -> str:
    """The parts under headings that name them."""
    return "\n".join(f"# {kind.title()} {name}\n\n{text}" if kind else text for kind, name, text in parts)


def _reader(data: bytes, limits: Limits) -> Callable[[bytes], Iterable[DocumentPart]]:
    if data.startswith(_PDF):
        return _pages
    if data.startswith(_OLD_CONTAINER):
        is_encrypted = "EncryptedPackage".encode("utf-16-le") in data
        raise DocumentError(_ENCRYPTED if is_encrypted else "it has an old format; save it as .docx, .xlsx or .pptx")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()), limits)
        folders = {name.partition("/")[0] for name in archive.namelist()}
    readers = {"word": _word_text, "xl": _sheets, "ppt": _slides}
    if known := folders & readers.keys():
        return readers[min(known)]
    raise DocumentError("it is a ZIP archive; unpack it first")


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.input_bytes:
        raise DocumentError(f"it unpacks to over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes")


def _pages(data: bytes) -> Iterator[DocumentPart]:
    pdfium = require_extra("documents", "pypdfium2")
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise DocumentError(_ENCRYPTED) from error
        raise
    with closing(document):
        for number, page in enumerate(document, 1):
            # PDFium puts a control character for a hyphen at which a line broke.
            text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").replace("\x02", "-")
            yield DocumentPart("page", number, _blocks([text]))


class _WordStyles(NamedTuple):
    names: dict[str, str]
    numbering: Numbering


def _word_text(data: bytes) -> Iterator[DocumentPart]:
    document = require_extra("documents", "docx").Document(io.BytesIO(data))
    styles = _WordStyles({style.style_id: style.name or "" for style in document.styles}, Numbering(document))
    blocks = list(_word_blocks(document.element.body, styles))
    parse = require_extra("documents", "docx.oxml").parse_xml
    for link in document.part.rels.values():
        if link.reltype.endswith(("/footnotes", "/endnotes")):
            blocks += _word_blocks(parse(link.target_part.blob), styles)
    yield DocumentPart("", "", _blocks(blocks))


def _word_blocks(parent: Any, styles: _WordStyles) -> Iterator[str]:
    """Paragraphs and tables in order. The XML is walked, since the library skips tracked insertions and controls."""
    for element in parent:
        if element.tag == f"{WORD}p":
            yield _word_paragraph(element, styles)
        elif element.tag == f"{WORD}tbl":
            yield _table(_word_rows(element, styles))
        else:
            yield from _word_blocks(element, styles)


def _word_paragraph(paragraph: Any, styles: _WordStyles) -> str:
    # A text box is stored twice, the second time as a fallback. Text that was moved away is gone.
    runs = paragraph.xpath(".//w:r[not(ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]")
    text = "".join(
        f"^{run.text}" if run.text and run.rPr is not None and run.rPr.superscript else run.text for run in runs
    )
    style = styles.names.get(paragraph.style, "")
    # An empty paragraph takes a number too, unless it is a tracked deletion.
    is_gone = not text and paragraph.xpath("w:pPr/w:rPr/w:del | w:pPr/w:rPr/w:moveFrom")
    if not is_gone and (mark := styles.numbering.mark(paragraph)):
        text = text and f"{mark} {text}"
    if style == "Title" or (style.startswith("Heading ") and style[-1].isdigit()):
        return text and f"{'#' * (1 if style == 'Title' else min(6, int(style[-1]) + 1))} {single_spaced(text)}"
    return text


def _word_rows(table: Any, styles: _WordStyles) -> Iterator[list[str]]:
    """Each row with a cell for each column. A merged cell is repeated in all that it spans."""
    above: list[str] = []
    for row in table.tr_lst:
        cells = [""] * row.grid_before
        for cell in row.tc_lst:
            goes_on = cell.vMerge == "continue" and len(cells) < len(above)
            cells += [above[len(cells)] if goes_on else " ".join(_word_blocks(cell, styles))] * cell.grid_span
        yield (above := cells)


def _sheets(data: bytes) -> Iterator[DocumentPart]:
    load = require_extra("documents", "openpyxl").load_workbook
    values, formulas = (load(io.BytesIO(data), read_only=True, data_only=only) for only in (True, False))
    for sheet, twin in zip(values.worksheets, formulas.worksheets, strict=True):
        # The size that a sheet declares is often wrong.
        sheet.reset_dimensions()
        twin.reset_dimensions()
        rows = (list(map(_cell_text, row, written)) for row, written in zip(sheet.rows, twin.values, strict=True))
        yield DocumentPart("sheet", sheet.title, _blocks([_table(rows)]))


def _cell_text(cell: Any, written: object) -> str:
    """A cell's value. A formula that no program has calculated yet is shown as it is written."""
    value = written if cell.value is None and isinstance(written, str) else cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{value * 100:.12g}%"
    # Excel keeps 15 digits. Any more are the noise of binary fractions.
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def _slides(data: bytes) -> Iterator[DocumentPart]:
    for number, slide in enumerate(require_extra("documents", "pptx").Presentation(io.BytesIO(data)).slides, 1):
        title = slide.shapes.title
        blocks = [f"## {single_spaced(title.text)}"] if title is not None and title.text.strip() else []
        blocks += _shape_blocks(shape for shape in slide.shapes if shape != title)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        blocks += [f"Notes: {notes.text}"] if notes is not None and notes.text.strip() else []
        yield DocumentPart("slide", number, _blocks(blocks))


def _shape_blocks(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield from (paragraph.text.replace("\v", "\n") for paragraph in shape.text_frame.paragraphs)
        elif getattr(shape, "has_table", False):
            yield _table([cell.text for cell in row.cells] for row in shape.table.rows)
        else:
            yield from _shape_blocks(getattr(shape, "shapes", ()))


def _table(rows: Iterable[Sequence[str]]) -> str:
    """Rows as a Markdown table, without empty rows and columns. Lone cells above the header are its title."""
    filled = [
        {at: single_spaced(cell).replace("|", r"\|") for at, cell in enumerate(row) if cell.strip()} for row in rows
    ]
    filled = [row for row in filled if row]
    start = next((at for at, row in enumerate(filled) if len(row) > 1), len(filled))
    columns = sorted({at for row in filled[start:] for at in row})
    lines = [f"| {' | '.join(row.get(at, '') for at in columns)} |" for row in filled[start:]]
    lines[1:1] = ["|" + "---|" * len(columns)] if lines else []
    return "\n\n".join([*(cell for row in filled[:start] for cell in row.values()), "\n".join(lines)])


def _blocks(blocks: Iterable[str]) -> str:
    text = "\n\n".join(block.strip() for block in blocks if block.strip())
    return text and f"{text}\n"
