"""One pass over a log, which keeps a few bytes a line and a bounded list of its alarms."""

import re
from collections import defaultdict

from cogc.core.text import to_bytes
from cogc.readers.lines import Lines, visible_end
from cogc.readers.logs.alarms import TROUBLE, cues
from cogc.readers.logs.templates import OTHER, Templates
from cogc.readers.logs.terminal import RED, displayed

# What CI services and container tools put before a tool's own words: a job's name, a time, a build step.
_PREFIX = re.compile(
    r"""\A(?:[^\t]{1,80}\t[^\t]{1,80}\t(?=\ufeff?\d{4}-) | [\w.-]{1,40}[-_]\d{1,3}\ +\|\ )?\ufeff?
    (?:\[?(?:\d{4}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?(?:\ |$)
      |\#\d{1,3}\ \d{1,5}\.\d{1,3}(?:\ |$) ){0,2}""",
    re.VERBOSE,
)
# A service's record has a time and a level, or a time in a form of its own. A CI service's time alone makes none.
TIME = re.compile(r"\d\d:\d\d:\d\d|\b1\d{9}\b|^\d{6} \d{6} ")
_LEVEL = re.compile(r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL|Info|Warning|Error)\b(?!:)|level=")
HEADER = 100
# Of the alarms with one wording, the first few say what happened and the last says how it ended.
ALARMS_ALIKE = 12
_MOST_WORDINGS = 5000
# A log may end in this many lines that hold only codes or a time.
_MOST_EMPTY = 50


class Survey:
    """A log's lines, their templates, and the lines that may report trouble."""

    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self.templates = Templates()
        self._alarms: defaultdict[tuple[int, float], list[int]] = defaultdict(list)
        self._shown: dict[int, str] = {}
        self._messages: dict[int, str] = {}
        for first, block in self.lines.blocks():
            data = to_bytes(displayed(block))
            self.templates.add(data)
            for line, cue in sorted((dict.fromkeys(_red_lines(block), TROUBLE) | cues(data)).items()):
                self._note(first + line, cue)
        self.templates.merge()
        # The last line that shows anything.
        self.last = text.count("\n", 0, visible_end(text, 0, len(text)))
        for _ in range(min(self.last, _MOST_EMPTY)):
            if self.message(self.last):
                break
            self.last -= 1

    def _note(self, line: int, cue: float) -> None:
        wording = self.templates.wordings[line]
        alike = self._alarms[OTHER - line if wording == OTHER else wording, cue]
        alike[ALARMS_ALIKE - 1 :] = [line]
        if len(self._alarms) > 2 * _MOST_WORDINGS:
            self._forget_some()

    def _forget_some(self) -> None:
        """Keep the strongest alarms, and of equal ones those nearest to the log's two ends."""
        end = len(self.lines)
        ranked = sorted(self._alarms.items(), key=lambda item: (-item[0][1], min(item[1][0], end - item[1][-1])))
        self._alarms = defaultdict(list, ranked[:_MOST_WORDINGS])

    def alarms(self) -> list[tuple[int, float]]:
        """Lines with their cue's weight, in order."""
        return sorted((line, cue) for (_, cue), alike in self._alarms.items() for line in alike)

    def shown(self, line: int) -> str:
        """A line as it is displayed."""
        if line not in self._shown:
            start, end = self.lines.span(line)
            self._shown[line] = displayed(self.lines.text[start:end]).replace("\r", "\n")
        return self._shown[line]

    def message(self, line: int) -> str:
        """A line as its tool wrote it, without what was put before it on the way."""
        if line not in self._messages:
            self._messages[line] = without_prefix(self.shown(line)).rstrip()
        return self._messages[line]

    def is_record(self, line: int) -> bool:
        """Whether a line is one event of a service's log, and so no part of the line before it."""
        header = self.message(line)[:HEADER]
        return bool(TIME.search(header) or (_LEVEL.search(header) and TIME.search(self.shown(line), 0, HEADER)))

    def alike(self, line: int) -> int:
        """How many lines have this one's template."""
        return self.templates.sizes[self.templates.of(line)] or 1


def without_prefix(line: str) -> str:
    return _PREFIX.sub("", line, count=1)


def _red_lines(block: str) -> list[int]:
    found, line, counted = [], 0, 0
    for code in RED.finditer(block):
        line += block.count("\n", counted, code.start())
        counted = code.start()
        found.append(line)
    return found
