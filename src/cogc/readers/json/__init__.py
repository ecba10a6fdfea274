"""JSON and JSON Lines: minified, then whole records under their keys. What is shown still parses."""

import re

from cogc.readers.json.output import Read
from cogc.readers.json.records import JsonReading, drain
from cogc.readers.lines import LinesReader
from cogc.readers.units import PREAMBLE_LENGTH, Focus, Reading
from cogc.text.json_spans import TooDeepError, parse

_OPENING = r"""(?:\{\s*+"|\[\s*+(?:[\[{"]|(?:-?\d[\d.eE+-]*+|true|false|null)\s*+,))"""
_AT_START = re.compile(r"\ufeff?\s*+" + _OPENING)
# Tools put a few lines of their own first: a status, HTTP headers, or the end of a record that was cut.
_AFTER_PREAMBLE = re.compile(r"\n" + _OPENING)
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".geojson", ".ipynb", ".har")
# A record is kept whole up to about half the budget, within these bounds in bytes. A larger one is split by field.
_BYTES_A_TOKEN, _RECORD_BOUNDS = 2, (80, 6000)


class JsonReader:
    name = "json"

    def __init__(self, read: Read) -> None:
        # `read` is for a string that holds a command's output. It is passed in, since importing it would be circular.
        self._read = read

    def detect(self, sample: str, path: str) -> float:
        if _AT_START.match(sample) or path.endswith(_SUFFIXES):
            return 0.98
        if "{" not in sample or not _AFTER_PREAMBLE.search(sample, 0, PREAMBLE_LENGTH):
            return 0.0
        # A fence around all of it is a wrapper, whereas one further down belongs to a document.
        return 0.9 if sample.startswith("```") or "```" not in sample else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        least, most = _RECORD_BOUNDS
        try:
            root = parse(text, max(least, min(most, _BYTES_A_TOKEN * focus.budget)), focus.json_depth, drain)
            return None if root is None else JsonReading(text, root, focus, self._read)
        except (TooDeepError, RecursionError) as error:
            depth = f"over {focus.json_depth} deep (limits.json_depth)" if type(error) is TooDeepError else "too deep"
            reading = LinesReader().read(text, focus)
            reading.note = f"JSON nested {depth}, as a plain excerpt"
            return reading
