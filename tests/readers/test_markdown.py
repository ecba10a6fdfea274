from hypothesis import given
from hypothesis import strategies as st

from cogc.readers.markdown import outline, pieces, read
from cogc.readers.units import Focus

TEXT = """# Shed

## Door

It is oak. Do this:

1. Oil the hinge. Wait.
   - Use linseed
2. Hang it

Then rest.

**Sizes**
| Part | mm |
|---|---|
| Frame | 900 |

Which wood?
A) Oak
B) Ash

Run:

```sh
# not a heading
make door
```
"""


def test_each_piece_stands_under_its_heading_lead_in_item_or_header():
    found = pieces(TEXT, len(TEXT))
    said = [TEXT[each.start : each.end].split("\n")[0] for each in found]
    under = {text: said[each.under] for text, each in zip(said, found, strict=True) if each.under is not None}
    assert under == {
        "It is oak.": "## Door",
        "Do this:": "## Door",
        "1. Oil the hinge.": "Do this:",
        "Wait.": "Do this:",
        "- Use linseed": "1. Oil the hinge.",
        "2. Hang it": "Do this:",
        "Then rest.": "## Door",
        "**Sizes**": "## Door",
        "| Part | mm |": "**Sizes**",
        "| Frame | 900 |": "| Part | mm |",
        "Which wood?": "**Sizes**",
        "A) Oak": "Which wood?",
        "B) Ash": "Which wood?",
        "Run:": "**Sizes**",
        "```sh": "Run:",
    }
    assert said[found[said.index("2. Hang it")].sibling] == "1. Oil the hinge."


LINES = [
    "# A",
    "b:",
    "- c",
    "  - d?",
    "    e",
    "      - i",
    "     ```",
    "> f",
    ">",
    "```",
    "---",
    "a: 1",
    "| a |",
    "|-|",
    "**G**",
    "-",
    "",
    "\xa0",
]


@given(st.lists(st.sampled_from([*LINES, "> " * 30 + "h"]), max_size=14), st.sampled_from(["\n", "\r\n", "\r"]))
def test_no_text_is_lost_or_repeated(lines, line_end):
    text = line_end.join(lines)
    blocks = outline(text)
    assert all(block.parent is None or block.parent < number for number, block in enumerate(blocks))
    for spans in (blocks, pieces(text, 10_000), read(text, Focus("", 100)).units):
        assert "".join("".join(text[each.start : each.end] for each in spans).split()) == "".join(text.split())
