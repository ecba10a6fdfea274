"""A document's parts, and the Markdown in which every format writes them."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby, pairwise
from typing import Literal, NamedTuple

from cogc.errors import InputError
from cogc.settings import Limits
from cogc.text.strings import single_spaced

ENCRYPTED = "it is encrypted; save a copy without its password"
SCANNED = "[not read: this page is a scan or a picture, with no text; it needs OCR]"
# A table with more than this many cells for each filled one is too sparse for a grid, and is written as "label: value".
_MOST_EMPTY = 20
_BETWEEN_NUMBERS = re.compile(r"(?<=\d) *+\n\s*+(?=\d)")

Look = Literal["plain", "struck", "raised", "lowered"]


class DocumentError(InputError):
    """A document that cannot be read. The message says why, and does not name the file."""


class DocumentPart(NamedTuple):
    """A page, sheet or slide. A Word file has no fixed pages, so it is one part whose `kind` is empty."""

    kind: str
    name: int | str
    text: str


def check_size(size: int, limits: Limits) -> None:
    if size > limits.input_bytes:
        raise DocumentError(f"it unpacks to over {limits.input_bytes:,} bytes; split it, or raise limits.input_bytes")


def not_read(what: str, description: str = "") -> str:
    """The mark for something that has no text, with its author's description if there is one."""
    description = single_spaced(description)
    return f'[not read: {what}, described as "{description}"]' if description else f"[not read: {what}]"


def marked(runs: Iterable[tuple[str, Look]]) -> str:
    """Join runs of text, marking their looks. Otherwise a struck 900 before 1200 reads as 9001200, and 10⁶ as 106."""
    groups = groupby((run for run in runs if run[0]), key=lambda run: run[1])
    joined = [("".join(text for text, _ in group), look) for look, group in groups]
    line = ""
    for (text, look), (following, _) in pairwise([*joined, ("", "plain")]):
        words = text.strip()
        if words and look == "struck":
            text = text.replace(words, f"~~{words}~~", 1)
        elif look == "raised" and following.startswith("⁄"):
            text = f" {text}" if line[-1:].isdigit() else text
        elif words and look == "raised":
            runs_on = text[-1].isalnum() and following[:1].isalnum()
            is_sum = not set(words[1:]).isdisjoint("+-−/ ")
            text = text.replace(words, f"^({words})" if runs_on or is_sum else f"^{words}", 1)
        elif words and look == "lowered" and line[-1:].isdigit():
            text = f"_{text}"
        line += text
    return line


def table(rows: Iterable[Mapping[int, str]], dividers: Iterable[int] = ()) -> str:
    """Rows of cells by column, as a table without its empty rows and columns. One column is written as paragraphs.

    `dividers` are empty columns to keep, since they separate tables that stand side by side.
    """
    filled = [{at: _one_line(row[at]) for at in sorted(row) if row[at].strip()} for row in rows]
    filled = [row for row in filled if row]
    used = sorted({at for row in filled for at in row})
    if len(used) < 2:
        return blocks(cell for row in filled for cell in row.values())
    if len(used) * len(filled) > _MOST_EMPTY * sum(map(len, filled)):
        header, *body = filled
        labelled = ([f"{header.get(at, f'column {at}')}: {cell}" for at, cell in row.items()] for row in body)
        return blocks(map("; ".join, [header.values(), *labelled]))
    columns = sorted([*used, *dividers])
    lines = [f"| {' | '.join(row.get(at, '') for at in columns)} |" for row in filled]
    return blocks(["\n".join([lines[0], "|" + "---|" * len(columns), *lines[1:]])])


def _one_line(cell: str) -> str:
    """A cell's lines as one. With only a space between them, 1 over 200 would read as 1 200."""
    return single_spaced(_BETWEEN_NUMBERS.sub("<br>", cell)).replace("|", r"\|")


def blocks(texts: Iterable[str]) -> str:
    """Paragraphs with a blank line between them. Indentation stays, since it shows a list's levels."""
    text = "\n\n".join(each.rstrip().lstrip("\n") for each in texts if each.strip())
    return text and f"{text}\n"
