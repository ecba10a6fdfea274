"""A document's parts, and the Markdown in which every format writes them."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Literal, NamedTuple

from cogc.errors import InputError
from cogc.text.strings import single_spaced

ENCRYPTED = "it is encrypted; save a copy without its password"
SCANNED = "[not read: this page is a scan or a picture, with no text; it needs OCR]"
# A table with more empty cells than this for each filled one is written as labelled values.
_MOST_EMPTY = 20

Look = Literal["plain", "struck", "raised", "lowered"]


class DocumentError(InputError):
    """A document that cannot be read. The message says why, and does not name the file."""


class DocumentPart(NamedTuple):
    """A page, sheet or slide. A Word file has no fixed pages, so it is one part whose `kind` is empty."""

    kind: str
    name: int | str
    text: str


def not_read(what: str, description: str = "") -> str:
    """The mark for something that has no text, with its author's description if there is one."""
    description = single_spaced(description)
    return f'[not read: {what}, described as "{description}"]' if description else f"[not read: {what}]"


def marked(runs: Iterable[tuple[str, Look]]) -> str:
    """Runs of text as one. Without marks, a struck 900 before 1200 would read as 9001200, and 10⁶ as 106."""
    line = ""
    for look, group in groupby((run for run in runs if run[0]), key=lambda run: run[1]):
        text = "".join(text for text, _ in group)
        words = text.strip()
        if words and look == "struck":
            text = text.replace(words, f"~~{words}~~", 1)
        elif words and look == "raised":
            text = text.replace(words, f"^{words}", 1)
        elif words and look == "lowered" and line[-1:].isdigit():
            text = f"_{text}"
        line += text
    return line


def table(rows: Iterable[Mapping[int, str]]) -> str:
    """Rows of cells by column, as a table without its empty rows and columns. Lone cells above it are its title."""
    filled = [{at: single_spaced(row[at]).replace("|", r"\|") for at in sorted(row) if row[at].strip()} for row in rows]
    filled = [row for row in filled if row]
    start = next((at for at, row in enumerate(filled) if len(row) > 1), len(filled))
    titles, body = [cell for row in filled[:start] for cell in row.values()], filled[start:]
    columns = sorted({at for row in body for at in row})
    if len(columns) * len(body) > _MOST_EMPTY * sum(map(len, body)):
        labelled = ([f"{body[0].get(at, f'column {at}')}: {cell}" for at, cell in row.items()] for row in body[1:])
        return blocks([*titles, "; ".join(body[0].values()), *map("; ".join, labelled)])
    lines = [f"| {' | '.join(row.get(at, '') for at in columns)} |" for row in body]
    if lines:
        lines.insert(1, "|" + "---|" * len(columns))
    return blocks([*titles, "\n".join(lines)])


def blocks(texts: Iterable[str]) -> str:
    """Paragraphs with a blank line between them. Indentation stays, since it shows a list's levels."""
    text = "\n\n".join(each.rstrip().lstrip("\n") for each in texts if each.strip())
    return text and f"{text}\n"
