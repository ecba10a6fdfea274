"""What Word, Excel and PowerPoint have in common: equations, pictures, charts, and the text of shapes."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from cogc.inputs.office_documents.parts import Look, marked, not_read, table
from cogc.text.strings import numeral

# How each construct of an equation is written on one line, by the names of its operands.
_FORMULAS = {
    "f": "{num}/{den}",
    "sSup": "{e}^{sup}",
    "sSub": "{e}_{sub}",
    "sSubSup": "{e}_{sub}^{sup}",
    "func": "{fName} {e}",
    "limLow": "{e}_{lim}",
}
_GRAPHICS = {"chart": "chart", "chartex": "chart", "diagram": "diagram", "picture": "picture", "ole": "embedded object"}
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def name(element: Any) -> str:
    """An element's tag without its namespace. An XML comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Any, path: str, key: str, default: str = "") -> str:
    """An attribute, in any namespace, of the first element at a path such as `{*}dPr/{*}begChr`."""
    found = element.find(path)
    pairs = found.attrib.items() if found is not None else ()
    return next((str(value) for each, value in pairs if each.rpartition("}")[2] == key), default)


def equation(element: Any) -> str:
    """An equation on one line, or a mark if it has a construct that one line would misstate, such as a matrix."""
    try:
        return _sequence(element)
    except LookupError:
        return not_read("equation")


def _formula(element: Any) -> str:
    kind = name(element)
    if kind == "r":
        return "".join(each.text or "" for each in element.iterfind("{*}t"))
    operands = [(name(each), _sequence(each)) for each in element if not name(each).endswith("Pr")] if kind else []
    named = {key: _operand(text) for key, text in operands if text}
    if kind == "d":
        opening, closing = attribute(element, "*/{*}begChr", "val", "("), attribute(element, "*/{*}endChr", "val", ")")
        return opening + attribute(element, "*/{*}sepChr", "val", "|").join(text for _, text in operands) + closing
    if kind == "rad":
        return f"{named['e']}^(1/{named['deg']})" if "deg" in named else f"√({dict(operands)['e']})"
    if kind == "nary":
        limits = "".join(mark + named[key] for key, mark in (("sub", "_"), ("sup", "^")) if key in named)
        return f"{attribute(element, '*/{*}chr', 'val', '∫')}{limits} {named['e']}"
    if kind == "f" and attribute(element, "*/{*}type", "val") == "noBar":
        raise LookupError(kind)
    # The spaces keep an exponent or a denominator apart from what follows it.
    return f" {_FORMULAS[kind].format_map(named)} "


def _operand(text: str) -> str:
    return text if len(text) == 1 or text.isdigit() or text.isalpha() else f"({text})"


def _sequence(parent: Any) -> str:
    parts = []
    for each in parent:
        if name(each) in ("oMath", "ins", "box", "e"):
            parts.append(_sequence(each))
        elif not name(each).endswith(("Pr", "Start", "End", "Err", "del")):
            parts.append(_formula(each))
    return " ".join("".join(parts).split())


def graphic_mark(frame: Any) -> str:
    """The "[not read: ...]" mark for a picture, a chart or the like. Empty for a plain shape, whose text is read."""
    kind = _GRAPHICS.get(attribute(frame, ".//{*}graphicData", "uri").rpartition("/")[2])
    if not kind and frame.find(".//{*}OLEObject") is not None:
        kind = _GRAPHICS["ole"]
    if not kind and any(name(each) in ("blip", "imagedata") for each in frame.iter()):
        kind = _GRAPHICS["picture"]
    description = attribute(frame, ".//{*}docPr", "descr") or attribute(frame, ".//{*}cNvPr", "descr")
    return not_read(kind, description) if kind else ""


def shape_blocks(parent: Any) -> Iterator[str]:
    """The paragraphs, tables and marks of the shapes on a slide or a sheet."""
    for element in parent:
        kind = name(element)
        if attribute(element, "*/{*}cNvPr", "hidden") in ("1", "true"):
            yield from (f"[hidden: {text.strip()}]" for text in shape_blocks(element))
        elif kind == "txBody":
            yield from paragraphs(element)
        elif kind == "graphicFrame" and (grid := element.find(".//{*}tbl")) is not None:
            yield table(_rows(grid))
        elif kind in ("pic", "graphicFrame"):
            yield graphic_mark(element) or not_read("graphic")
        elif kind != "Fallback":
            yield from shape_blocks(element)


def paragraphs(body: Any) -> Iterator[str]:
    """A shape's paragraphs, indented by their level, with their automatic numbers."""
    counts: Counter[int] = Counter()
    for paragraph in body.iterfind("{*}p"):
        if not (text := marked(_runs(paragraph))).strip():
            continue
        level = int(attribute(paragraph, "{*}pPr", "lvl", "0"))
        scheme = attribute(paragraph, "{*}pPr/{*}buAutoNum", "type")
        counts = Counter({at: count for at, count in counts.items() if at < level or (at == level and scheme)})
        if scheme:
            number = int(attribute(paragraph, "{*}pPr/{*}buAutoNum", "startAt", "1")) + counts[level]
            style = next((style for prefix, style in _NUMERALS.items() if scheme.startswith(prefix)), "1")
            counts[level] += 1
            text = f"{numeral(number, style)}. {text}"
        elif level or paragraph.find("{*}pPr/{*}buChar") is not None:
            text = f"- {text}"
        yield "  " * level + text


def _runs(paragraph: Any) -> Iterator[tuple[str, Look]]:
    for run in paragraph:
        text, baseline = run.findtext("{*}t", ""), float(attribute(run, "{*}rPr", "baseline", "0").rstrip("%"))
        if name(run) == "br":
            yield "\n", "plain"
        elif (formula := run.find(".//{*}oMath")) is not None:
            yield equation(formula), "plain"
        elif attribute(run, "{*}rPr", "strike", "noStrike") != "noStrike":
            yield text, "struck"
        elif baseline:
            yield text, "raised" if baseline > 0 else "lowered"
        else:
            yield text, "plain"


def _rows(grid: Any) -> Iterator[dict[int, str]]:
    """Each row's cells by column. A merged cell is repeated in every position that it spans."""
    above: dict[int, str] = {}
    for row in grid.iterfind("{*}tr"):
        cells: dict[int, str] = {}
        for at, cell in enumerate(row.iterfind("{*}tc")):
            if cell.get("vMerge") in ("1", "true"):
                cells[at] = above.get(at, "")
            elif cell.get("hMerge") in ("1", "true"):
                cells[at] = cells.get(at - 1, "")
            else:
                cells[at] = "\n".join(shape_blocks(cell))
        yield (above := cells)
