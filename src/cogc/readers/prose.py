"""Prose: sentences, each of which brings its source's title line."""

import re

from cogc.readers.lines import ORDINARY
from cogc.readers.units import Focus, Reading, Unit
from cogc.text.sentences import sentences

_LONGEST_TITLE = 160
_SENTENCE_END = re.compile(r"[a-z)\"”]\s?[.!?](?:\s|$)|[。！？]")
_SYMBOLS = bytes(b for b in range(128) if chr(b) in "{}[]<>=|\\_/;\t")


class ProseReading(Reading):
    flowing = True
    # The index of the unit that names the whole source, if one does.
    title: int | None = None


def title_end(text: str) -> int:
    """Where a source's title line ends: a short first line with more text under it. 0 if it has none."""
    end = text.find("\n", 0, _LONGEST_TITLE)
    return len(text[:end].rstrip()) if 0 < end < len(text) - 1 else 0


class ProseReader:
    name = "prose"

    def detect(self, sample: str, path: str) -> float:
        symbols = len(data := sample.encode("utf-8", "replace")) - len(data.translate(None, _SYMBOLS))
        lines = sample.count("\n") + 1
        if symbols > 0.03 * len(sample) + 4:
            return 0.0
        return 0.5 if lines <= 2 or len(_SENTENCE_END.findall(sample)) >= lines / 4 else 0.0

    def read(self, text: str, focus: Focus) -> Reading:
        spans = sentences(text)
        titled = len(spans) > 1 and spans[0][1] <= title_end(text)
        if titled:
            under = title_end(text)
            spans = [(spans[0][0], under), *sentences(text, under)]
        needs = (0,) if titled else ()
        reading = ProseReading(
            text, (Unit(a, b, ORDINARY * (1 + 2 / (1 + n)), needs if n else ()) for n, (a, b) in enumerate(spans))
        )
        reading.title = 0 if titled else None
        return reading
