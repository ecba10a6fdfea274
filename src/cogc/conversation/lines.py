"""Folded turns as lines that can be quoted on their own, and the layout that quotes them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import msgspec

from cogc.compiler.select import Candidate
from cogc.conversation import calls
from cogc.conversation.messages import Call, Message
from cogc.conversation.meter import Meter
from cogc.conversation.records import is_json, minified, records
from cogc.readers.lines import line_spans
from cogc.readers.units import cut
from cogc.text.markers import GAP, quote
from cogc.text.sentences import sentences
from cogc.text.values import exact_values

# In characters. A record of this size holds an id with the fields that name it, and little else.
_LONGEST_RECORD = 300
_LONGEST_LINE, _LONGEST_SUBJECT = 400, 80
_FIELD_NAME = re.compile(r'"[A-Za-z_]{1,60}":')
# Of a longer text only the two ends are read. The rest stays behind its handle.
_LONGEST_TEXT = 60_000
_LOOKS_LIKE_A_LABEL = re.compile(r"(?<![^\n\r\v\f\x1c-\x1e\x85\u2028\u2029])(?=[^\w\n(]{0,8}\(\d+\) )")
GAP_COST = 2
# In characters. A line this short seldom says what its values are for.
_TOO_SHORT = 110


class MessageText(msgspec.Struct, eq=False):
    """The text of one part of a message."""

    index: int
    # user, assistant, call or result.
    voice: str
    title: str
    text: str

    @property
    def is_prose(self) -> bool:
        return self.voice in ("user", "assistant")


class Line(msgspec.Struct, eq=False):
    passage: MessageText
    start: int
    end: int
    text: str
    values: list[str]
    # Whether it was cut from a line or sentence too long to quote.
    is_part: bool = False

    @property
    def original(self) -> str:
        return self.passage.text[self.start : self.end]

    def follows(self, other: "Line") -> bool:
        return other.passage is self.passage and not self.passage.text[other.end : self.start].strip()


def read_lines(message: Message, index: int) -> list[Line]:
    return [line for passage in _passages(message, index) for line in _lines(passage)]


def _passages(message: Message, index: int) -> Iterator[MessageText]:
    if message.role in ("assistant", "system"):
        yield MessageText(index, "assistant", message.role, message.prose)
    for part in message.parts:
        if part.kind == "call":
            yield MessageText(index, "call", f"call of {calls.one_line(part.name)}", calls.argument_text(part))
        elif part.kind == "result":
            yield MessageText(index, "result", f"output of {_subject(part.call)}", part.text)
    if words := message.own_words:
        yield MessageText(index, "user", "user", words)


def _subject(call: Call | None) -> str:
    """What a result is about: the file that was read, or the whole call if it is short."""
    if call is None:
        return "a tool"
    label = calls.label(call).replace(": ", " ", 1)
    return label if len(label) <= _LONGEST_SUBJECT else calls.one_line(f"{call.name} {calls.file_read(call)}")


def _lines(passage: MessageText) -> Iterator[Line]:
    text = passage.text
    for start, end, is_record in _spans(passage):
        if min(start, len(text) - end) > _LONGEST_TEXT // 2:
            continue
        if end - start > _LONGEST_LINE:
            for first, last in cut(text, start, end, _LONGEST_LINE):
                yield Line(passage, first, last, text[first:last], exact_values(text[first:last]), is_part=True)
        elif is_record:
            record = text[start:end]
            yield Line(passage, start, end, minified(record), exact_values(_FIELD_NAME.sub(" ", record)))
        else:
            yield Line(passage, start, end, text[start:end], exact_values(text[start:end]))


def _spans(passage: MessageText) -> Iterator[tuple[int, int, bool]]:
    """Each sentence, line or record, and whether it is a record."""
    text = passage.text
    for start, end in sentences(text) if passage.is_prose else line_spans(text):
        if not passage.is_prose and is_json(text, start):
            yield from ((first, last, True) for first, last in records(text, start, end, _LONGEST_RECORD))
        elif end - start > _LONGEST_LINE:
            yield from ((first, last, False) for first, last in sentences(text, start, end))
        else:
            yield start, end, False


def as_candidates(lines: Sequence[Line], meter: Meter, first: int, heading: tuple[int, ...] = ()) -> list[Candidate]:
    """A worthless candidate for each line, numbered from `first`, then one for each title that they need."""
    titles = {passage: first + len(lines) + n for n, passage in enumerate(dict.fromkeys(x.passage for x in lines))}
    candidates = [Candidate(meter.text(line.text) + 1, needs=(titles[line.passage],), key=line.text) for line in lines]
    for place in range(1, len(lines)):
        if lines[place].follows(lines[place - 1]):
            candidates[place].beside += (first + place - 1,)
            candidates[place - 1].beside += (first + place,)
        if leans_on(lines[place], lines[place - 1]):
            candidates[place].needs += (first + place - 1,)
    return candidates + [Candidate(meter.text(_title(passage)), needs=heading) for passage in titles]


def leans_on(line: Line, before: Line) -> bool:
    """Whether a short line with values needs the one before it: its lead-in, or the reason given for a call."""
    if len(line.text) > _TOO_SHORT or not line.values or line.passage.index != before.passage.index:
        return False
    gives_reason = before.passage.is_prose and not before.passage.text[before.end :].strip() and not line.start
    return gives_reason or (line.follows(before) and not before.values)


def show_lines(lines: Sequence[Line]) -> str:
    """Lines in their order, under the turn that each comes from, with a marker wherever some are left out between."""
    return "\n".join(_show(passage, list(own)) for passage, own in groupby(lines, key=lambda line: line.passage))


def _show(passage: MessageText, lines: Sequence[Line]) -> str:
    shown = [lines[0].text]
    for last, line in pairwise(lines):
        shown += passage.text[last.end : line.start] if line.follows(last) else f" {GAP}\n", line.text
    before, after = f"{GAP} " * lines[0].is_part, f" {GAP}" * lines[-1].is_part
    return f"{_title(passage)}\n{before}{quoted(''.join(shown))}{after}"


def quoted(text: str) -> str:
    """Text that cannot pass for a heading, a marker or the label of a turn."""
    return _LOOKS_LIKE_A_LABEL.sub("> ", quote(text))


def _title(passage: MessageText) -> str:
    return f"({passage.index + 1}) {passage.title}:"
