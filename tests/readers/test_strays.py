"""A failure in the middle of other content is shown, whichever reader takes the text."""

import pytest
from support import formats
from support.formats import assert_lines_restore, shrunk

import cogc

CONTENT = {
    "listing": formats.found_paths(),
    "hits": formats.grep_hits(),
    "table": formats.table(),
    "json lines": formats.json_log(),
    "code": formats.python_source(),
    "diff": formats.git_diff(30, 1),
    "html": formats.html_page().replace("<h2>", "\n<h2>"),
    "markdown": "# Trees\n\n" + "".join(f"## Plot {n}\n\nIt lies on wet ground.\n\n" for n in range(80)),
    "lines": "".join(f"{a} {b} = {{x}}\n" for a in formats.NAMES for b in formats.NAMES),
}
TRACEBACK = """Traceback (most recent call last):
  File "walk.py", line 9, in main
    size = table[name]
KeyError: 'quince'\
"""
FAILURES = {
    TRACEBACK: ["KeyError: 'quince'", 'File "walk.py", line 9'],
    "TypeError: id is not a function\n    at run (/app/a.js:3:9)": ["TypeError: id is not", "at run (/app/a.js:3:9)"],
    "fatal: unable to read tree 4b825dc": ["fatal: unable to read tree 4b825dc"],
    "panic: index out of range\n\ngoroutine 1 [running]:": ["panic: index out of range"],
    "cat: /srv/site.cfg: Permission denied": ["cat: /srv/site.cfg: Permission denied"],
    "Segmentation fault (core dumped)": ["Segmentation fault"],
    "Killed": ["Killed"],
}


def mixed(content, failure, share):
    lines = content.splitlines()
    lines.insert(int(share * len(lines)), failure)
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", CONTENT)
@pytest.mark.parametrize("share", [0.6, 1])
def test_no_reader_hides_a_failure(name, share):
    for failure, wanted in FAILURES.items():
        shown = shrunk(mixed(CONTENT[name], failure, share), 300).text
        assert [each for each in wanted if each not in shown] == []


@pytest.mark.parametrize("name", ["listing", "table", "code", "diff", "lines"])
def test_the_gaps_around_it_stay_exact(name):
    text = mixed(CONTENT[name], TRACEBACK, 0.6)
    assert_lines_restore(text, shrunk(text, 300))


def test_an_error_that_a_document_quotes_is_not_a_failure():
    assert "bad flag" not in shrunk(mixed(CONTENT["markdown"], "```\nerror: bad flag\n```", 0.6), 120).text


def test_a_compile_shows_it_too():
    source = {"id": "walk", "text": mixed(CONTENT["listing"], TRACEBACK, 0.6)}
    assert "KeyError: 'quince'" in cogc.compile([source], task="Find birch/oak", budget=260).text
