import pytest

from cogc.conversation.lines import as_candidates, read_lines
from cogc.conversation.meter import Meter
from cogc.conversation.wire import read_message

CALL = {
    "id": "1",
    "type": "function",
    "function": {"name": "bash", "arguments": '{"command": "python check_dates.py"}'},
}


@pytest.mark.parametrize(
    ("message", "needs_the_first"),
    [
        ({"role": "assistant", "content": "Now to reproduce the fault.", "tool_calls": [CALL]}, True),
        ({"role": "user", "content": "Here is my booking. It is K2TR9Z."}, True),
        ({"role": "user", "content": "The first is 7QPLMA. The second is K2TR9Z."}, False),
    ],
)
def test_a_short_line_with_a_value_brings_the_words_that_explain_it(engine, message, needs_the_first):
    lines = read_lines(read_message(message, 0), 0)
    assert (0 in as_candidates(lines, Meter(engine.tokenizer), 0)[1].needs) == needs_the_first
