import json
from pathlib import Path

from click.testing import CliRunner

import cogc
from cogc.cli import main


def run(*arguments, code=0, answer=None):
    result = CliRunner().invoke(main, ["memory", *arguments], input=answer, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def test_an_entry_s_life():
    name = run("remember", "Never", "push", "to", "[main]").split()[0]
    assert run().startswith("store: ")
    assert "Never push to [main]" in run()
    assert "pinned" in run("pin", name[:4])
    assert [entry["id"] for entry in json.loads(run("search", "pushing", "--json"))] == [name]
    assert "- Never push to [main]" in run("recall")
    run("export")
    assert run("--scope", "other", "import") == "1 added, 0 changed, 0 erased; open conflicts: 0\n"
    assert run("forget", name) == "erased 1 entry\n"
    assert json.loads(run("status", "--json"))["forgotten"] == 1
    assert "no entry in this memory" in run("forget", name, code=2)
    assert len(cogc.Memory("other").search()) == 1


def test_a_conflict_is_reported_and_resolved():
    name = run("remember", "Always indent with tabs.").split()[0]
    assert "contradicts" in run("remember", "Always indent with spaces.")
    assert "Conflict " in run("dream")
    run("resolve", name)
    assert [entry["text"] for entry in json.loads(run("dream", "--json"))["entries"]] == ["Always indent with tabs."]


def test_review():
    memory = cogc.Memory.for_project()
    good, bad = memory.propose("Release", steps=["Tag it."]), memory.propose("Tests can be skipped.")
    assert "(1) Tag it." in run("review")
    run("review", "approve", code=2)
    run("review", "approve", good.id)
    run("review", "reject", bad.id)
    assert "nothing is waiting" in run("review", "list")
    assert [entry.text for entry in memory.search()] == [good.text]


def test_erasing_a_tier_or_the_scope_asks_first():
    run("remember", "I like tea.")
    run("remember", "--tier", "user", "I like coffee.")
    run("forget", code=2)
    run("forget", "--all", answer="n\n", code=1)
    assert run("forget", "--tier", "project", "-y") == "erased 1 entry\n"
    assert "erased 1 entry" in run("forget", "--all", answer="y\n")


def test_every_folder_of_a_project_exports_to_one_place(monkeypatch):
    root = Path.cwd()
    for name in (".git", "src"):
        (root / name).mkdir(exist_ok=True)
    monkeypatch.chdir("src")
    run("remember", "Never push to main")
    run("export")
    assert "Never push to main" in (root / ".cogc/memory/committed.json").read_text()
    assert run("--scope", "other", "import").startswith("1 added")


def test_a_cut_listing_says_so_and_a_conflict_s_ref_leads_to_its_sides():
    side = run("remember", "I prefer tabs").split()[0]
    run("remember", "I prefer spaces")
    assert "raise --limit" in run("search", "--limit", "1")
    assert "raise --limit" not in run("search", "--limit", "2")
    (ref,) = json.loads(run("dream", "--json"))["conflicts"]
    assert side in run("resolve", ref, code=2)
