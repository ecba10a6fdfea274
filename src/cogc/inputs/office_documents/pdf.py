"""PDF files: each page's lines in the order in which they are drawn, with its tables, filled fields and comments."""

import cmath
import ctypes
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from statistics import mode
from typing import Any

from cogc.errors import require_extra
from cogc.inputs.office_documents.parts import ENCRYPTED, SCANNED, DocumentError, DocumentPart, Look, marked, not_read
from cogc.inputs.office_documents.pdf_tables import Cell, Line, Tables

# PDFium's character for a hyphen at which a line broke.
_BREAK = "\x02"
_WORD = re.compile(rf"\w+(?:[-{_BREAK}]\w+)*")
# As shares of a character's height: the gap between two cells, and how far an exponent or a strike-out is raised.
_CELL_GAP, _RAISED = 0.6, 0.3
# A picture smaller than this share of the page is a logo or an ornament.
_SMALLEST_PICTURE = 0.03
_ANGLES_SAMPLED = 50


def read(data: bytes) -> Iterator[DocumentPart]:
    pdfium = require_extra("documents", "pypdfium2")
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise DocumentError(ENCRYPTED) from error
        cause = "its pages cannot be found" if data.rstrip().endswith(b"%%EOF") else "its end is missing"
        raise DocumentError(f"it is damaged: {cause}; get a new copy") from error
    with closing(document):
        form = document.get_formtype()
        if form != pdfium.raw.FORMTYPE_XFA_FULL:
            document.init_forms()
        tables = Tables()
        texts = [_Page(page, pdfium.raw).text(tables) for page in document]
    if form == pdfium.raw.FORMTYPE_XFA_FULL:
        texts[0] += not_read("XFA form, with all that was filled in")
    words = {word.lower() for text in texts for word in _WORD.findall(text)}
    for number, text in enumerate(texts, 1):
        mended = _WORD.sub(lambda word: _mended(word[0], words), text) if _BREAK in text else text
        yield DocumentPart("page", number, mended.replace(_BREAK, "-").strip() + "\n" if text else "")


def _mended(word: str, words: set[str]) -> str:
    """Rejoin a word that was broken at a line's end.

    The hyphen stays in an identifier, and in a compound whose parts the document also uses.
    """
    if _BREAK not in word:
        return word
    joined, hyphenated, halves = word.replace(_BREAK, ""), word.replace(_BREAK, "-"), word.lower().split(_BREAK)
    if joined.lower() in words:
        return joined
    is_compound = hyphenated.lower() in words or words.issuperset(halves)
    return joined if joined.isalpha() and joined[1:].islower() and not is_compound else hyphenated


class _Page:
    def __init__(self, page: Any, raw: Any) -> None:
        self.page, self.raw, self.characters = page, raw, page.get_textpage()
        self.count = self.characters.count_chars()
        # Multiplying a point by this turns the page so that its text runs from left to right.
        sampled = range(0, self.count, self.count // _ANGLES_SAMPLED + 1)
        angle = mode([raw.FPDFText_GetCharAngle(self.characters, index) for index in sampled] or [0])
        self.turn = cmath.rect(1, round(2 * max(angle, 0) / cmath.pi) * cmath.pi / 2)

    def text(self, tables: Tables) -> str:
        raw, area = self.raw, self.page.get_width() * self.page.get_height()
        struck: set[int] = set()
        has_drawing = has_picture = False
        for each in self.page.get_objects(filter=(raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_IMAGE)):
            left, bottom, right, top = each.get_bounds()
            has_drawing = True
            if each.type == raw.FPDF_PAGEOBJ_IMAGE:
                # A nested object's bounds are in its parent's units, not the page's, so it counts whatever its size.
                has_picture |= each.level > 0 or (right - left) * (top - bottom) > _SMALLEST_PICTURE * area
            elif each.level == 0 and top - bottom < right - left:
                struck.update(self._crossed_by(left, bottom, right, top))
        notes = list(self._annotations(struck))
        lines = self._lines(struck)
        for note in notes:
            _place(note, lines)
        if not lines:
            return SCANNED if has_drawing else ""
        text = tables.page_text(lines)
        return f"{text}\n\n{not_read('picture')}" if has_picture else text

    def _crossed_by(self, left: float, bottom: float, right: float, top: float) -> range:
        """The characters that a thin bar strikes out. Unlike a table's rule, it starts and ends in the text."""
        middle = (bottom + top) / 2
        first, last = (self.characters.get_index(x, middle, 2, 0) for x in (left + 1, right - 1))
        if first is None or last is None:
            return range(0)
        for index in (first, last):
            _, low, _, high = self.characters.get_charbox(index, loose=True)
            margin = _RAISED * (high - low)
            if top - bottom > margin or not low + margin < middle < high - margin:
                return range(0)
        return range(first, last + 1)

    def _cell(self, text: str, box: Any) -> Cell:
        one, other = complex(box.left, box.bottom) * self.turn, complex(box.right, box.top) * self.turn
        (left, right), (bottom, top) = sorted((one.real, other.real)), sorted((one.imag, other.imag))
        return Cell(text, left, bottom, right, top)

    def _lines(self, struck: set[int]) -> list[Line]:
        """The page's lines, each split into cells at its wide spaces."""
        lines: list[Line] = []
        runs: defaultdict[Cell, list[tuple[str, Look]]] = defaultdict(list)
        box, cell, previous, after_break = self.raw.FS_RECTF(), None, "", False
        for index in range(self.count):
            letter = chr(self.raw.FPDFText_GetUnicode(self.characters.raw, index))
            look: Look = "struck" if index in struck else "plain"
            if letter in "\r\n":
                after_break = True
                continue
            if not letter.isspace():
                self.raw.FPDFText_GetLooseCharBox(self.characters.raw, index, box)
                here = self._cell(letter, box)
                if cell and previous == _BREAK:
                    # PDFium joins the two lines of a broken word, so the cell goes on one line lower.
                    cell.bottom, cell.top = here.bottom, here.top
                elif not cell or not _continues(cell, here, after_break):
                    if not cell or after_break or not here.is_level_with(cell):
                        lines.append([])
                    lines[-1].append(cell := here)
                elif letter in "0123456789-−" and look == "plain" and here.bottom > cell.bottom + _RAISED * cell.height:
                    look = "raised"
                elif after_break and here.left - cell.right > _RAISED * cell.height / 2:
                    runs[cell].append((" ", look))
                cell.left, cell.right = min(cell.left, here.left), max(cell.right, here.right)
                previous, after_break = letter, False
            if cell:
                runs[cell].append((letter, look))
        for cell, own in runs.items():
            # PDFium gives a character above U+FFFF as two surrogates, which this joins.
            cell.text = " ".join(marked(own).split()).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return lines

    def _annotations(self, struck: set[int]) -> Iterator[Cell]:
        """Filled fields, typed text and comments. The characters that a reviewer struck out are added to `struck`."""
        raw, box = self.raw, self.raw.FS_RECTF()
        for index in range(raw.FPDFPage_GetAnnotCount(self.page)):
            note = raw.FPDFPage_GetAnnot(self.page, index)
            kind, text = raw.FPDFAnnot_GetSubtype(note), _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
            if kind == raw.FPDF_ANNOT_STRIKEOUT:
                quad = raw.FS_QUADPOINTSF()
                for number in range(raw.FPDFAnnot_CountAttachmentPoints(note)):
                    raw.FPDFAnnot_GetAttachmentPoints(note, number, quad)
                    middle = (quad.y1 + quad.y4) / 2
                    struck.update(self._crossed_by(min(quad.x1, quad.x3), middle, max(quad.x2, quad.x4), middle))
            if kind == raw.FPDF_ANNOT_WIDGET:
                text = self._field(note)
            elif kind in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
                text = ""
            elif text and kind != raw.FPDF_ANNOT_FREETEXT:
                text = f"[comment: {text}]"
            if text and not raw.FPDFAnnot_GetFlags(note) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                raw.FPDFAnnot_GetRect(note, box)
                yield self._cell(" ".join(text.split()), box)
            raw.FPDFPage_CloseAnnot(note)

    def _field(self, widget: Any) -> str:
        """A form field as `[name: value]`, or nothing if it is empty."""
        raw, form = self.raw, self.page.formenv
        label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
        label = label or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
        value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        value = value or _string(raw.FPDFAnnot_GetStringValue, widget, b"V")
        kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
        if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
            value = "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at)]:
            value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, at) for at in chosen)
        return f"[{label or 'field'}: {value}]" if value.strip() else ""


def _continues(cell: Cell, letter: Cell, after_break: bool) -> bool:
    """Whether a letter is part of a cell. PDFium breaks lines at exponents, and misses the ends of sideways lines."""
    widest = _CELL_GAP * max(cell.height, letter.height)
    if after_break:
        return letter.is_level_with(cell) and abs(letter.left - cell.right) <= widest
    return letter.top >= cell.bottom and -cell.overlap(letter) <= widest


def _place(note: Cell, lines: list[Line]) -> None:
    """Put an annotation in the nearest line beside it, or else under the nearest line above it."""
    if beside := [line for line in lines if note.is_level_with(line[0])]:
        line = min(beside, key=lambda line: min(abs(note.left - cell.right) for cell in line))
        line.insert(sum(cell.left < note.left for cell in line), note)
    else:
        above = [at for at, line in enumerate(lines) if line[0].bottom > note.bottom]
        lines.insert(min(above, key=lambda at: lines[at][0].bottom, default=-1) + 1, [note])


def _string(fill: Callable[..., int], *arguments: Any) -> str:
    """The text from a PDFium function that first gives the size of the buffer that it needs."""
    buffer = ctypes.create_string_buffer(size := fill(*arguments, None, 0))
    fill(*arguments, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")
