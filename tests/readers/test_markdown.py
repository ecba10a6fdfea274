import pytest

from cogc.readers.detect import read
from cogc.readers.units import Focus
from cogc.text.sentences import sentences

DOCUMENT = """---
owner: ops
---
# Guide

Setup
-----

Install these:

- The agent. It needs root.
  - Version two.

## Limits

| Name | Most |
|---|---|
| jobs | 40 |
| users | 9 |

```sh
# not a heading
run --fast
```
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("unit", "brings"),
    [
        ("Version two.", ["# Guide", "Setup", "Install these:", "- The agent."]),
        ("| users | 9 |", ["# Guide", "## Limits", "| Name | Most |"]),
        ("run --fast", ["# Guide", "## Limits"]),
        ("owner: ops", []),
    ],
)
def test_a_unit_brings_what_it_stands_under(unit, brings, line_end):
    reading = read(DOCUMENT.replace("\n", line_end), Focus("", 100))
    group = [next(each for each in reading.units if unit in reading.show(each))]
    for member in group:
        group += [reading.units[need] for need in member.needs]
    assert [reading.show(each).splitlines()[0] for each in reversed(group[1:])] == brings


def test_all_units_together_are_the_whole_document():
    reading = read(DOCUMENT, Focus("", 100))
    assert reading.render(range(len(reading.units)), "handle") == DOCUMENT.rstrip()


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Ames took 2.5 mg, e.g. at 3 p.m. in the U.S. office.", " Then he left."],
        ["See config.yaml.", ' "Why?" she asked.'],
        ["今天下雨。", "他说：“带伞吧！”", "好的"],
    ],
)
def test_sentences_do_not_split_at_abbreviations_or_decimals(parts):
    text = "".join(parts)
    assert [text[start:end] for start, end in sentences(text)] == [part.strip() for part in parts]
