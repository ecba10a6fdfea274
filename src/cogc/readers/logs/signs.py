"""Whether a text is a log, judged by its start."""

import re

from cogc.core.text import to_bytes
from cogc.readers.logs.alarms import cues
from cogc.readers.logs.survey import HEADER, TIME, without_prefix
from cogc.readers.logs.templates import wordings

# Beside the other readers: above Markdown, above prose, and above plain lines.
_SURE, _REPETITIVE, _POSSIBLE = 0.65, 0.55, 0.2
_FILE_NAME = re.compile(r"\.log(?:\.\d+)?$", re.IGNORECASE)
# Lines that only a test run or a crash prints.
_BANNER = re.compile(
    r"^(?:=++ (?:test session starts|FAILURES|ERRORS) =|Traceback \(most recent|TAP version \d|running \d++ tests?$)",
    re.MULTILINE,
)
# How the tools that test, build and install open a line. It takes _SIGNS of these, or of colour codes.
_TOOL_LINE = re.compile(
    r"""\[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)[\]:\ ]
    | ===\ RUN | ---\ (?:FAIL|PASS) | (?:not\ )?ok\ ++\S | \ ?(?:PASS|FAIL)\  | \s*+[✓✔✗✕]\  | [.sxFE]{40}
    | \ *+(?:Compiling|Collecting|Downloading|Building|Installing)\ \S++(?:\ [v(\[]|$) | \[\ *+\d++(?:%|/\d++)\]
    | npm\ (?i:err|warn) | make(?:\[\d++\])?:\  | \#\#\[ | >\ Task\ : | (?:gcc|g\+\+|cc|clang)\ - | \#\d++\ \d++\.\d
    | [^\s:]++(?::\d++){0,2}:\ (?:fatal\ )?(?:error|warning)\b | (?:error|warning)(?:\[\w++\])?:[ ]
    | \s++at\ [\w.$<>]++\ ?\(
    """,
    re.VERBOSE,
)
_SIGNS = 3
# Long lines that are nearly free of digits and tools' punctuation are prose, which is quick to see.
_PROSE_LINE, _PROSE_SHARE, _MACHINE_MADE = 80, 0.98, b"0123456789[]=_/\x1b"
# A text is repetitive with this many lines for each wording, on average, and at least _FEWEST_LINES.
_LINES_A_WORDING, _FEWEST_LINES = 4, 12


def confidence(sample: str, path: str) -> float:
    lines = [line[:HEADER] for line in sample.splitlines() if line.strip()]
    if len(sample) > _PROSE_LINE * len(lines) and not (_FILE_NAME.search(path) or _BANNER.search(sample)):
        data = to_bytes(sample)
        if len(data.translate(None, _MACHINE_MADE)) > _PROSE_SHARE * len(data):
            return 0.0
    timed = sum(TIME.search(line) is not None for line in lines)
    signs = sum(_TOOL_LINE.match(without_prefix(line)) is not None for line in lines) + sample.count("\x1b[") // 2
    if _FILE_NAME.search(path) or _BANNER.search(sample) or signs >= _SIGNS or 2 * timed >= len(lines) > 2:
        return _SURE
    data = to_bytes(sample)
    if len(lines) >= max(_FEWEST_LINES, _LINES_A_WORDING * len(set(wordings(data)))):
        return _REPETITIVE
    return _POSSIBLE if len(lines) > 2 and (signs or timed or cues(data)) else 0.0
