"""Reports that are not quite Markdown, rewritten line for line so that handles still point at the original."""

import re

from cogc.text.terminal import without_codes

_FENCE = re.compile(r"[\s>]*+(`{3,}+(?=[^`]*$)|~{3,}+)")
_SECTION = re.compile(r"^#{2,6} \S|^\S[^\n]*+\n-{4,}+$", re.MULTILINE)
# What stands in for a heading in a report that has none: a short line in bold or in capitals.
_BOLD_TITLE = re.compile(r"(?:\*\*|__)([^*_`]{1,60})(?:\*\*|__):?\s*+")
_CAPITALS = re.compile(r"=*+ ?((?:\d++\. )?[A-Z]{2}[A-Z &/'-]{2,40}+):? ?=*+\s*+")
# Each tag that opens a line, and the Markdown that it stands for.
_TAGS = (
    (re.compile(r"^\s*+<h([1-6])\b[^<>]*+>"), lambda tag: "#" * int(tag[1]) + " "),
    (re.compile(r"^\s*+(?:<[ou]l>)?<li\b[^<>]*+>"), lambda _: "- "),
    (re.compile(r"^\s*+<tr><th\b.*"), lambda _: ""),
    (re.compile(r"^\s*+<tr><td>"), lambda _: "- "),
)
_BETWEEN_CELLS = re.compile(r"</td>\s*+<td>")
_OTHER_TAGS = re.compile(r"</(?:h[1-6]|li|td|tr)>|</?(?:[ou]l|table|thead|tbody)>")


def ends_lines_in_returns(text: str) -> bool:
    """Whether carriage returns alone end the lines. Elsewhere, one alone is only a space."""
    return "\r" in text and "\n" not in text.strip()


def as_markdown(text: str) -> str:
    """The same number of lines, without what would hide their structure from the parser."""
    lone_return = "\n" if ends_lines_in_returns(text) else " "
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", lone_return).replace("\xa0", " ")
    text = without_codes(text)
    has_sections = _SECTION.search(text) is not None
    lines, fence = [], ""
    for line in text.split("\n"):
        mark = found[1] if (found := _FENCE.match(line)) else ""
        if fence:
            fence = "" if mark.startswith(fence) else fence
        elif not (fence := mark):
            line = _from_html(line) if has_sections else _titled(_from_html(line))
        lines.append(line)
    return "\n".join(lines)


def _titled(line: str) -> str:
    title = _BOLD_TITLE.fullmatch(line) or _CAPITALS.fullmatch(line)
    return f"## {title[1].strip(': ')}" if title and not title[1].endswith(".") else line


def _from_html(line: str) -> str:
    if not line.lstrip().startswith("<"):
        return line
    for tag, markdown in _TAGS:
        line = tag.sub(markdown, line)
    return _OTHER_TAGS.sub("", _BETWEEN_CELLS.sub(": ", line))
