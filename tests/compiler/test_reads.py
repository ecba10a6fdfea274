"""A large file that was read comes as one unbroken run, with an outline of the rest."""

import re

import pytest
from support.formats import ENGINE, assert_lines_restore, expanded, python_source, shrunk
from support.logs import service_lines, text_of

CODE = python_source(240)
MANUAL = "# Manual\n\n" + "".join(
    f"## Valve v{n}x\n\n" + "".join(f"Turn it {k} times, and wait for gauge {n}.\n" for k in range(12)) + "\n"
    for n in range(70)
)
VIEWERS = ["{1}", "{0:6}\t{1}", "{0:>4}→{1}", "{0:05}| {1}", "L{0}: {1}", "{0} | {1}", "{0}#ZQ:{1}"]


def viewed(text, viewer):
    return "".join(viewer.format(n, line) + "\n" for n, line in enumerate(text.splitlines(), 1))


def run_of(text, excerpt):
    first, last = map(int, re.search(r"lines (\d+)-(\d+) of \d+ in full", excerpt.text).groups())
    run = "\n".join(text.split("\n")[first - 1 : last])
    assert run in excerpt.text
    return run, last


@pytest.mark.parametrize("viewer", VIEWERS)
@pytest.mark.parametrize(
    ("text", "path", "query", "far_off"),
    [(CODE, "a.py", "fix post_oak128", "def post_"), (MANUAL, "a.md", "v40x", "## Valve")],
    ids=["code", "prose"],
)
def test_the_run_holds_what_the_query_needs_and_fills_the_budget(text, path, query, far_off, viewer):
    text = viewed(text, viewer)
    excerpt = shrunk(text, 4000, query, path=path)
    run, last = run_of(text, excerpt)
    assert query.split()[-1] in run and ENGINE.tokenizer.count(run) > 2600
    assert ENGINE.tokenizer.count(excerpt.text) > 3900
    assert excerpt.text.replace(run, "").count(far_off) > 10
    onward = re.search(r"expand (\S+) for the next part", excerpt.text)[1]
    assert expanded(excerpt, onward) == "\n".join(text.split("\n")[last:])


def test_with_no_query_the_run_starts_at_the_top_and_every_gap_is_true():
    excerpt = shrunk(CODE, 3000, path="a.py")
    assert CODE.startswith(run_of(CODE, excerpt)[0])
    assert_lines_restore(CODE, excerpt)


def test_a_log_is_still_read_for_its_failures():
    log = text_of(service_lines(900), "ERROR disk full", service_lines(900))
    shown = shrunk(log, 2000, path="app.log").text
    assert "ERROR disk full" in shown and "in full" not in shown


def test_a_line_longer_than_the_budget_does_not_leave_it_empty():
    text = "var data = [" + "1234, " * 9000 + "];\n" + CODE
    assert ENGINE.tokenizer.count(shrunk(text, 2000, path="a.py").text) > 1500


@pytest.mark.parametrize("viewer", VIEWERS[:2])
@pytest.mark.parametrize(
    ("path", "line"), [("a.json", '  "key_{0}x": [{0}, true],\n'), ("a.html", "<p>key_{0}x</p>\n")]
)
def test_a_file_that_is_read_as_plain_lines_is_a_run_too(path, line, viewer):
    text = viewed("".join(map(line.format, range(3000))), viewer)
    excerpt = shrunk(text, 3000, "change key_1700x", path=path, reader="lines")
    run, last = run_of(text, excerpt)
    assert "key_1700x" in run and ENGINE.tokenizer.count(run) > 2000
    assert f":{last + 1}-3000 for the next part" in excerpt.text and "can be read in ranges" in excerpt.text
