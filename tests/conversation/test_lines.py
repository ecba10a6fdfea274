import json

import pytest

from cogc.conversation.calls import file_read
from cogc.conversation.lines import as_candidates, read_lines
from cogc.conversation.meter import Meter
from cogc.conversation.tools import toolbox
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
    lines = read_lines(read_message(message, 0).interpret(toolbox()), 0)
    assert (0 in as_candidates(lines, Meter(engine.tokenizer), 0)[1].needs) == needs_the_first


@pytest.mark.parametrize(
    ("command", "path"), [("cat Makefile", "Makefile"), ("cat a/.gitignore", "a/.gitignore"), ("head -n 5 out", "")]
)
def test_a_file_without_an_extension_is_known_by_its_name(command, path):
    call = CALL | {"function": {"name": "bash", "arguments": json.dumps({"command": command})}}
    assert file_read(read_message({"role": "assistant", "tool_calls": [call]}, 0).parts[-1]) == path
