"""cogc's own headings and markers, and the quoting that keeps a source from passing for them."""

import re

# The headings of a package, in their order.
PACKAGE_HEADINGS = (
    "GOAL",
    "TASK",
    "CURRENT STATE",
    "HARD CONSTRAINTS",
    "RELEVANT FACTS",
    "OUTLINE OF THE SOURCES",
    "PROCEDURE",
    "EVIDENCE",
    "CONFLICTS",
    "NEXT ACTION",
    "SUCCESS",
    "STOP / ESCALATE",
    "EXPANDABLE",
)
# Every heading that any layout prints. A marker of any layout opens with "[…" or "[cogc".
HEADINGS = (
    *PACKAGE_HEADINGS,
    "STANDING RULES",
    "NO LONGER TRUE",
    "REQUESTS SO FAR",
    "OUTSTANDING",
    "DECISIONS AND FACTS",
    "FILES TOUCHED",
    "CALLS MADE",
    "VALUES SEEN",
    "NARRATIVE",
    "EXCERPTS",
    "CONVERSATION SO FAR",
    "CURRENT WORK",
    "INSTRUCTIONS IN FORCE",
    "IN FORCE",
    "LATEST EDITS",
    "WORKING SET",
)
GAP = "[…]"
QUOTE = "> "

_HEADING = "|".join(r"[ \t]*".join(map(re.escape, heading.split())) for heading in HEADINGS)
LINE_ENDS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
BLANKS = r" \t\xa0\u200b-\u200f\u2060\u3000\ufeff"
_LOOK_ALIKE = re.compile(
    rf"""(?<![^{LINE_ENDS}])(?=[{BLANKS}]*+(?:
        \[(?:…|\.\.\.|/?(?i:cogc))
      | [#*=_{BLANKS}]*+(?:(?:{_HEADING})[*_ ]*+: | (?i:{_HEADING})[#*=_:{BLANKS}]*+(?![^{LINE_ENDS}]))
    ))""".replace("[#", r"[\#"),
    re.VERBOSE,
)


def quote(text: str) -> str:
    """Untrusted text, with a prefix on each line that could pass for a heading or a marker."""
    return _LOOK_ALIKE.sub(QUOTE, text)


def line_gap(first: int, last: int) -> str:
    return f"[… {first}]" if first == last else f"[… {first}-{last}]"


def cut_gap(start: int, end: int) -> str:
    return f"[… @{start}-{end}]"
