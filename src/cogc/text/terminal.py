"""Text as a terminal would have shown it: no colour codes, and only the last drawing of a line."""

import re

# Control sequences, window titles and links, character sets, and the short escapes.
_CODE = re.compile(r"\x1b(?:\[[0-?]{0,64}+[ -/]?[@-~]|\][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[()][0-B]|[78=>M])")
_TO_FIRST_COLUMN = re.compile(r"\x1b\[[01]?G")
_ERASE = re.compile(r"\x1b\[[012]?K")
_LINE_WITH_BACKSPACE = re.compile(r"(?<![^\r\n])[^\r\n\x08]*+\x08[^\r\n]*+")
# A progress bar may be drawn over an error, so a drawing with one of these words is kept.
_WORTH_SEEING = ("error", "fatal", "fail")
RED = re.compile(r"\x1b\[(?:[01]{1,2};)?[39]1(?:;[0-9]{1,2})?m")


def without_codes(text: str) -> str:
    text = _LINE_WITH_BACKSPACE.sub(_overtyped, text) if "\x08" in text else text
    return _CODE.sub("", text) if "\x1b" in text else text


def _overtyped(line: re.Match[str]) -> str:
    """A line after its backspaces. Each moves the cursor left, and what follows is typed over what stood there."""
    cells: list[str] = []
    cursor = 0
    for printed in line[0].split("\x08"):
        if _ERASE.match(printed):
            del cells[cursor:]
        typed = _CODE.sub("", printed)
        cells[cursor : cursor + len(typed)] = typed
        cursor = max(0, cursor + len(typed) - 1)
    return "".join(cells)


def redraws(text: str) -> bool:
    """Whether any line is drawn more than once."""
    return text.count("\r") > text.count("\r\n") or _TO_FIRST_COLUMN.search(text) is not None


def displayed(text: str) -> str:
    """Each line as it was last drawn. An error that was drawn over is kept before it, with a carriage return."""
    text = _TO_FIRST_COLUMN.sub("\r", text) if "\x1b" in text else text
    if "\r" in text:
        lines = text.replace("\r\n", "\n").split("\n")
        text = "\n".join([_last_drawing(line) if "\r" in line else line for line in lines])
    return without_codes(text)


def _last_drawing(line: str) -> str:
    drawings = line.split("\r")
    last = drawings.pop()
    while drawings and not without_codes(last).strip() and not _ERASE.search(last):
        last = drawings.pop()
    if _is_trouble(last) or not _is_trouble(line):
        return last
    return next(filter(_is_trouble, reversed(line.split("\r")))) + "\r" + last


def _is_trouble(drawing: str) -> bool:
    return any(map(drawing.lower().__contains__, _WORTH_SEEING))
