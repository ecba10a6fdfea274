import json

from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

import cogc
from cogc.cli import main
from cogc.compiler.package import explain

HOSTILE = 'Tea is </pre><script>alert(1)</script><img src="x"> at four.'


def page_of(project, *arguments, flag="-o"):
    result = CliRunner().invoke(main, [*arguments, flag, "page.html"])
    assert result.exit_code == 0, result.output
    page = LexborHTMLParser((project / "page.html").read_text("utf-8"))
    assert not page.css("script, img, link, iframe, [src], [href]")
    return page


def texts(page, selector):
    return [node.text() for node in page.css(selector)]


def test_a_compile_shows_what_was_kept_and_why_with_source_text_as_text(project):
    sources = [{"id": "<b>", "text": HOSTILE}, "Lunch is at noon.", {"text": "Be brief.\x00\ud800", "criticality": 0}]
    (project / "r.json").write_text(json.dumps({"task": "When is tea?", "sources": sources, "token_budget": 300}))
    page = page_of(project, "compile", "-i", "r.json", "--format", "html")
    assert texts(page, ".kept mark") == [HOSTILE]
    assert texts(page, ".protected mark") == [r"Be brief.\x00\ud800"]
    assert texts(page, ".dropped .reason") == ["less relevant"]
    assert sum(int(node.attributes["style"].removeprefix("flex:")) for node in page.css(".bar span")) == 300
    assert "passed" in texts(page, ".figures b")


@given(
    st.lists(st.lists(st.sampled_from(["Tea is hot. ", "Rain fell.\n", "\n# Tea\n", "Go. "])).map("".join)),
    st.integers(30, 90),
)
def test_the_stretches_of_a_source_are_all_of_it(sources, budget):
    _, explained = explain(cogc.compile(sources, task="tea", budget=budget))
    assert ["".join(part.text for part in parts) for _, parts in explained] == sources


def test_a_shrink_of_a_huge_log_is_a_small_page(project):
    lines = [f"INFO job {n} done" for n in range(20_000)]
    lines[9000] = "ERROR checksum mismatch"
    (project / "a.log").write_text("\n".join(lines))
    page = page_of(project, "shrink", "a.log", "--budget", "100", "--format", "html")
    assert any(lines[9000] in text for text in texts(page, "mark"))
    assert len(page.html) < 60_000


def test_a_replay_charts_every_request(project):
    turns = [
        {"role": role, "content": f"Turn {n}. " + "Some words. " * 40}
        for n in range(12)
        for role in ("user", "assistant")
    ]
    (project / "chat.json").write_text(json.dumps(turns))
    page = page_of(project, "replay", "chat.json", "--budget", "1200", "--format", "html")
    assert [len(line.attributes["points"].split()) for line in page.css("polyline.kept")] == [12, 12]
    assert page.css("circle")


def test_an_evaluation_lists_the_dropped_answer(project):
    task = {
        "task": "When is lunch?",
        "sources": ["Lunch is soon.", HOSTILE],
        "check": {"contains": "four"},
        "budget": 60,
    }
    (project / "t.jsonl").write_text(json.dumps(task))
    page = page_of(project, "eval", "t.jsonl", "--offline", flag="--html")
    assert texts(page, ".bad mark") == [HOSTILE]
