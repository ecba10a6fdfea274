"""Prose, split into sentences. Each is shown with its source's title line, or in a chat with its speaker."""

import re
from collections.abc import Sequence

from cogc.readers.chat import Turn, transcript
from cogc.readers.context import is_form
from cogc.readers.lines import ORDINARY
from cogc.readers.units import SAMPLE, Focus, Reading, Unit
from cogc.text.sentences import sentences

_LONGEST_TITLE = 160
_SENTENCE_END = re.compile(r"[a-z)\"”\u00df-\u1fff]\s?[.!?](?:\s|$)|[。！？।؟]")
_SYMBOLS = bytes(b for b in range(128) if chr(b) in "{}[]<>=|\\_/;\t")


class ProseReading(Reading):
    flowing = True


class ChatReading(ProseReading):
    """Prose whose sentences were said in turns."""


def title_end(text: str) -> int:
    """Where a source's title line ends: a short first line with more text under it. 0 if it has none."""
    end = text.find("\n", 0, _LONGEST_TITLE)
    return len(text[:end].rstrip()) if 0 < end < len(text) - 1 else 0


def is_prose(text: str) -> bool:
    """Whether a text opens with sentences, as against code, data or a log."""
    sample = text[:SAMPLE]
    symbols = len(data := sample.encode("utf-8", "replace")) - len(data.translate(None, _SYMBOLS))
    lines = sample.count("\n") + 1
    ends = enumerate(_SENTENCE_END.finditer(sample), 1)
    return symbols <= 0.03 * len(sample) + 4 and (lines <= 2 or any(count >= lines / 4 for count, _ in ends))


def read_turns(text: str, turns: Sequence[Turn]) -> ChatReading:
    """A chat as sentences, each of which needs the head of its turn."""
    units = [Unit(*span, ORDINARY) for span in sentences(text, 0, turns[0].start)]
    for turn, end in zip(turns, [*(each.start for each in turns[1:]), len(text)], strict=True):
        needs = (len(units),) if turn.end else ()
        units += [Unit(turn.start, turn.end) for _ in needs]
        units += [Unit(*span, ORDINARY, needs) for span in sentences(text, turn.end, end)]
    return ChatReading(text, units)


def is_chat(sample: str) -> bool:
    return bool(transcript(sample)) and (is_prose(sample) or not is_form(sample.split("\n")))


def read(text: str, focus: Focus) -> Reading:
    if turns := transcript(text):
        return read_turns(text, turns)
    spans, under = sentences(text), title_end(text)
    needs = (0,) if len(spans) > 1 and spans[0][1] <= under else ()
    if needs:
        spans = [(spans[0][0], under), *sentences(text, under)]
    return ProseReading(
        text, (Unit(*span, ORDINARY * (1 + 2 / (1 + n)), needs if n else ()) for n, span in enumerate(spans))
    )
