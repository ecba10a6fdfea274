"""Word files. The XML is walked here, since the library skips tracked insertions, content controls and text boxes."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from cogc.errors import require_extra
from cogc.inputs.office_documents.drawings import attribute, equation, graphic_mark, name
from cogc.inputs.office_documents.parts import DocumentPart, Look, blocks, marked, not_read, table
from cogc.text.strings import numeral, single_spaced

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEVELS = 9
_FORMATS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_PLACEHOLDER = re.compile(r"%([1-9])")
# Elements to skip: tracked deletions and moves, fallback copies for old programs, properties, and ruby annotations.
_UNSEEN = frozenset(("del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"))
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Characters of the symbol fonts that change what a value means, by their code in that font.
_SYMBOLS = {
    "Symbol": {"6D": "µ", "57": "Ω", "44": "Δ", "B1": "±", "A3": "≤", "B3": "≥", "B0": "°", "B4": "×", "2D": "-"},
    "Wingdings": {"FE": "☒", "FD": "☒", "A8": "☐", "6F": "☐", "FC": "✓", "FB": "✗", "E0": "→"},
}
# Word's own limit. A damaged file may claim any span.
_MOST_COLUMNS = 63


def read(data: bytes) -> Iterator[DocumentPart]:
    main = require_extra("documents", "docx.package").Package.open(io.BytesIO(data)).main_document_part
    parse = require_extra("documents", "docx.oxml").parse_xml

    def linked(kind: str) -> list[Any]:
        return [parse(link.target_part.blob) for link in main.rels.values() if link.reltype.endswith(f"/{kind}")]

    document = _Document(linked("styles"), linked("numbering"), linked("comments"))
    texts = list(document.blocks(parse(main.blob)))
    for kind in ("footnote", "endnote"):
        for note in (note for notes in linked(f"{kind}s") for note in notes):
            if label := document.notes.get((kind, note.get(f"{_WORD}id"))):
                texts.append(f"{label}: {document.line(note)}")
    for kind in ("header", "footer"):
        distinct = dict.fromkeys(map(document.line, linked(kind)))
        texts += (f"Page {kind}: {text}" for text in distinct if text and not text.isdigit())
    yield DocumentPart("", "", blocks(texts))


class _Document:
    def __init__(self, styles: list[Any], numbering: list[Any], comments: list[Any]) -> None:
        self.styles = {
            style.get(f"{_WORD}styleId"): style for part in styles for style in part.iterfind(f"{_WORD}style")
        }
        self.numbering = _Numbering([rule for part in numbering for rule in part], self.styles)
        self.comments = {comment.get(f"{_WORD}id"): comment for part in comments for comment in part}
        # The label of each footnote and endnote that the text has referred to so far.
        self.notes: dict[tuple[str, str], str] = {}

    def line(self, parent: Any) -> str:
        return single_spaced(" ".join(self.blocks(parent)))

    def blocks(self, parent: Any, *, in_cell: bool = False) -> Iterator[str]:
        """Paragraphs and tables in order. A text box follows the paragraph that it is anchored in."""
        for element in _find(parent, "p", "tbl", "altChunk"):
            if name(element) == "tbl" and in_cell:
                yield " ".join(f"({'; '.join(row.values())})" for row in self._rows(element))
            elif name(element) == "tbl":
                yield table(self._rows(element))
            elif name(element) == "altChunk":
                yield not_read("embedded document")
            else:
                yield self._paragraph(element)
                for box in _find(element, "txbxContent"):
                    yield from self.blocks(box)

    def _paragraph(self, paragraph: Any) -> str:
        styles = self._styles(_first_value([paragraph], "pPr/pStyle"))
        text = marked(self._runs(paragraph, styles)).strip()
        # An empty paragraph takes a number too, unless it is a tracked deletion.
        if not text and any(name(each) in ("del", "moveFrom") for each in paragraph.iterfind("{*}pPr/{*}rPr/*")):
            return ""
        depth, mark = self.numbering.mark([paragraph, *styles])
        if not text:
            return ""
        text = f"{mark} {text}".lstrip()
        style = (_first_value(styles[:1], "name") or "").lower()
        if style == "title":
            return f"# {single_spaced(text)}"
        if style.startswith("heading ") and style[-1].isdigit():
            return f"{'#' * min(6, int(style[-1]) + 1)} {single_spaced(text)}"
        return "  " * depth + text

    def _styles(self, identifier: str | None) -> list[Any]:
        """A style, and those that it is based on."""
        chain: list[Any] = []
        while (style := self.styles.get(identifier)) is not None and style not in chain:
            chain.append(style)
            identifier = _first_value([style], "basedOn")
        return chain

    def _runs(self, paragraph: Any, styles: list[Any]) -> Iterator[tuple[str, Look]]:
        # For each open field, whether its field code is still being read. Word shows a field's result, never its code.
        fields: list[bool] = []
        for run in _find(paragraph, "r", "oMath", "oMathPara"):
            if mark := attribute(run, "{*}fldChar", "fldCharType"):
                fields[-1:] = {"begin": [*fields[-1:], True], "separate": [False]}.get(mark, [])
            elif any(fields):
                continue
            if name(run) != "r":
                yield "; ".join(map(equation, run.iter("{*}oMath"))), "plain"
                continue
            owners = [run, *self._styles(_first_value([run], "rPr/rStyle")), *styles]
            # The run's own properties override its styles'. A property that has no value is switched on.
            look = {name(p): p.get(f"{_WORD}val", "1") for each in owners[::-1] for p in each.iterfind(f"{_WORD}rPr/*")}
            switched_on = {key for key, value in look.items() if value not in ("0", "false", "off")}
            if "vanish" in switched_on:
                continue
            text = "".join(map(self._content, run))
            if font := _SYMBOLS.get(attribute(run, "{*}rPr/{*}rFonts", "ascii")):
                text = "".join(font.get(f"{ord(letter):X}"[-2:], letter) for letter in text)
            control = next(run.iterancestors("{*}sdt"), None)
            if text.strip() and control is not None and control.find("{*}sdtPr/{*}showingPlcHdr") is not None:
                text = f"[not filled in: {text}]"
            if switched_on & {"strike", "dstrike"}:
                yield text, "struck"
            elif look.get("vertAlign") == "superscript" and not text.startswith("[^"):
                yield text, "raised"
            else:
                yield text, "lowered" if look.get("vertAlign") == "subscript" else "plain"

    def _content(self, element: Any) -> str:
        """The text for one child of a run."""
        kind, identifier = name(element), element.get(f"{_WORD}id")
        if kind == "t":
            return element.text or ""
        if kind == "sym":
            font = _SYMBOLS.get(element.get(f"{_WORD}font"), {})
            return font.get(element.get(f"{_WORD}char", "")[-2:].upper()) or not_read("symbol")
        if kind in ("footnoteReference", "endnoteReference"):
            return self.notes.setdefault((kind.removesuffix("Reference"), identifier), f"[^{len(self.notes) + 1}]")
        if kind == "commentReference" and identifier in self.comments:
            return f" [comment: {self.line(self.comments.pop(identifier))}]"
        if kind in ("drawing", "pict", "object", "AlternateContent"):
            return f" {mark} " if (mark := graphic_mark(element)) else ""
        if kind == "fldChar":
            return _form_field(element)
        if kind == "ruby":
            return "".join(text for text, _ in self._runs(element, []))
        return _CHARACTERS.get(kind, "")

    def _rows(self, grid: Any) -> Iterator[dict[int, str]]:
        """Each row's cells by column. A merged cell is repeated in all that it spans."""
        above: dict[int, str] = {}
        for row in (row for row in _find(grid, "tr") if row.find("{*}trPr/{*}del") is None):
            cells, at = {}, int(_first_value([row], "trPr/gridBefore") or 0)
            for cell in _find(row, "tc"):
                is_merged = cell.find("{*}tcPr/{*}vMerge") is not None
                continues = is_merged and _first_value([cell], "tcPr/vMerge") != "restart"
                text = above.get(at, "") if continues else "\n".join(self.blocks(cell, in_cell=True))
                for _ in range(min(int(_first_value([cell], "tcPr/gridSpan") or 1), _MOST_COLUMNS)):
                    cells[at], at = text, at + 1
            yield (above := cells)


def _find(parent: Any, *kinds: str) -> Iterator[Any]:
    """The outermost visible elements of these kinds, through any content control, link or tracked insertion."""
    for element in parent:
        if name(element) in kinds:
            yield element
        elif name(element) not in _UNSEEN:
            yield from _find(element, *kinds)


def _form_field(field: Any) -> str:
    """The state of a check box or a drop-down list. A text field's value is ordinary text."""
    if (box := field.find(".//{*}checkBox")) is not None:
        state = "{*}checked" if box.find("{*}checked") is not None else "{*}default"
        is_checked = box.find(state) is not None and attribute(box, state, "val", "1") not in ("0", "false")
        return "☒" if is_checked else "☐"
    entries = [str(entry.get(f"{_WORD}val")) for entry in field.iterfind(".//{*}listEntry")]
    chosen = int(attribute(field, ".//{*}result", "val") or attribute(field, ".//{*}ddList/{*}default", "val", "0"))
    return entries[chosen] if chosen < len(entries) else ""


class _Numbering:
    """Computes the numbers of lists, headings and clauses, since a Word file stores only the numbering rules.

    It counts paragraphs as Word does, so it must be asked about each one once, in order.
    """

    def __init__(self, rules: list[Any], styles: dict[str | None, Any]) -> None:
        self._styles = styles
        self._lists = {each.get(f"{_WORD}numId"): each for each in rules if each.tag == f"{_WORD}num"}
        self._schemes = {each.get(f"{_WORD}abstractNumId"): each for each in rules if each.tag == f"{_WORD}abstractNum"}
        # Lists with the same scheme (Word's `abstractNum`) share their counters, unless one overrides its start.
        self._counts: defaultdict[Any, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[Any, int]] = set()

    def mark(self, chain: list[Any]) -> tuple[int, str]:
        """A paragraph's depth in its list, and what Word draws before it: `4.2`, `(b)`, `-` for a bullet, or nothing.

        `chain` is the paragraph, its style, and the styles that this is based on.
        """
        listing = self._lists.get(_first_value(chain, "pPr/numPr/numId"))
        if listing is None or (scheme := self._scheme(listing)) is None:
            return 0, ""
        levels = [self._level(listing, scheme, depth) for depth in range(_LEVELS)]
        styles = {style.get(f"{_WORD}styleId") for style in chain[1:]}
        linked = next((depth for depth, level in enumerate(levels) if _first_value(level, "pStyle") in styles), 0)
        depth = min(int(_first_value(chain, "pPr/numPr/ilvl") or linked), _LEVELS - 1)
        counts = self._count(listing, scheme, levels, depth)
        if _first_value(levels[depth], "numFmt") == "bullet":
            return depth, "-"
        is_legal = any(each.find(f"{_WORD}isLgl") is not None for each in levels[depth])

        def written(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            form = _first_value(levels[at], "numFmt") or ""
            number = numeral(counts.get(at, _start(levels[at])), "1" if is_legal else _FORMATS.get(form, "1"))
            return "" if form == "none" else number.zfill(2 if form == "decimalZero" else 1)

        return depth, _PLACEHOLDER.sub(written, _first_value(levels[depth], "lvlText") or "").strip()

    def _count(self, listing: Any, scheme: Any, levels: list[list[Any]], depth: int) -> dict[int, int]:
        """The count of each level once a paragraph is added at this depth. Deeper levels start again."""
        counts = self._counts[scheme]
        if (listing, depth) not in self._begun and _first_value(levels[depth], "startOverride"):
            counts.pop(depth, None)
        self._begun.add((listing, depth))
        self._counts[scheme] = {at: counts.get(at, _start(levels[at])) for at in range(depth + 1)}
        if depth in counts:
            self._counts[scheme][depth] += 1
        return self._counts[scheme]

    def _scheme(self, listing: Any) -> Any:
        """A list's numbering scheme. If that merely links to a list style, the scheme of that style's list is used."""
        scheme = self._schemes.get(_first_value([listing], "abstractNumId"))
        style = self._styles.get(_first_value([scheme], "numStyleLink"))
        linked = self._lists.get(_first_value([style], "pPr/numPr/numId"))
        return self._schemes.get(_first_value([linked], "abstractNumId"), scheme)

    def _level(self, listing: Any, scheme: Any, depth: int) -> list[Any]:
        """The elements that describe a level. A list's own come before its scheme's."""
        own, at = f"{_WORD}lvlOverride[@{_WORD}ilvl='{depth}']", f"{_WORD}lvl[@{_WORD}ilvl='{depth}']"
        return [*listing.findall(own), *listing.findall(f"{own}/{_WORD}lvl"), *scheme.findall(at)]


def _start(level: list[Any]) -> int:
    return int(_first_value(level, "startOverride") or _first_value(level, "start") or 0)


def _first_value(elements: list[Any], path: str) -> str | None:
    """The value of a property, from the first of these elements that has it."""
    path = "/".join(_WORD + step for step in path.split("/"))
    found = (each.find(path) for each in elements if each is not None)
    return next((each.get(f"{_WORD}val") for each in found if each is not None), None)
