import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser
from support import sessions
from support.sessions import save
from support.wire import validate

from cogc.billing.transcripts import read_transcript
from cogc.cli import main

SHORT = [(0, "ls", "a.py", 5000, 0), (20, "cat a.py", "x = 1", 5050, 5000), (920, "pwd", "/code", 5100, 0)]
PLACES = {
    "~/.claude/projects/-code-shop/a.jsonl": sessions.claude,
    "~/.codex/sessions/2026/05/28/rollout-a.jsonl": sessions.codex,
    "~/.local/share/opencode/opencode.db": sessions.opencode,
    "~/.pi/agent/sessions/--code-shop--/a.jsonl": sessions.pi,
    "~/.qwen/projects/-code-shop/chats/a.jsonl": sessions.qwen,
}


def run(*arguments):
    return CliRunner().invoke(main, ["replay", *arguments], catch_exceptions=False)


def figures(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def long_steps(count, last_command="pwd", pause_at=None):
    """Each step adds a log of about 2,000 tokens, and the first log names a job in its middle."""
    steps, tokens, seconds = [], 3000, 0
    for n in range(16):
        lines = [f"order {n}-{k} was settled in {k * 7} ms" for k in range(160)]
        lines[80] += " by nightly_job_77" * (n == 0)
        seconds += 4000 if n == pause_at else 10
        cached = steps[-1][3] if steps and n != pause_at else 0
        steps.append((seconds, last_command if n == 15 else f"make part{n}", "\n".join(lines), tokens, cached))
        tokens += count("\n".join(lines)) + 30
    return steps


@pytest.mark.parametrize("client", [*PLACES.values(), sessions.mini])
def test_each_clients_usage_and_times_are_read(client):
    result = figures(file := save("run.json", client(SHORT)))
    assert [(step["tokens_before"], step["pause"], step["cold"]) for step in result["steps"]] == [
        (5000, 0, False),
        (5050, 20, False),
        (5100, 900, True),
    ]
    assert result["model"] == sessions.MODEL and result["recorded"]
    assert result["bill_after"] == result["bill_before"] and "Abandoned" not in str(read_transcript(file).messages)
    validate(read_transcript(file).format or "chat", read_transcript(file).messages)


def test_the_recorded_bill_is_the_usage_at_list_prices_which_settings_override():
    file = save("run.jsonl", sessions.claude(SHORT))
    cost = 0.1 * 5000 + 1.25 * (5000 + 50 + 5100)
    assert figures(file)["dollars_before"] == pytest.approx((5 * cost + 25 * 120) / 1e6, abs=1e-5)
    Path("cogc.toml").write_text('[models."claude-opus-5"]\ninput = 100\noutput = 100')
    assert "$1.33" in run(file).stdout


def test_an_unknown_model_is_priced_in_units():
    Path("run.jsonl").write_text(Path(save("a", sessions.claude(SHORT))).read_text().replace(sessions.MODEL, "own-7b"))
    report = run("run.jsonl").stdout
    assert "13,788 units" in report and "no price for own-7b" in report and "$" not in report


@pytest.mark.parametrize("client", PLACES.values())
def test_after_a_clients_own_compaction_requests_hold_its_summary_and_not_the_history(client):
    transcript = read_transcript(save("run.json", client(SHORT, compact_at=2)))
    sent = str(transcript.requests[-1].context[: transcript.requests[-1].end])
    assert sessions.SUMMARY in sent and "x = 1" not in sent and "x = 1" in str(transcript.messages)


def test_a_call_recorded_after_its_siblings_result_stays_in_the_same_reply():
    records = sessions.claude(SHORT[:2])
    for record in records[4:6]:
        record["message"]["id"] = "m0"
    transcript = read_transcript(save("run.jsonl", records))
    validate("anthropic", transcript.messages)
    assert len(transcript.messages) == 3 and len(transcript.requests) == 1


def test_a_step_that_lacks_a_name_pays_for_one_more_request(count):
    served, lacking = (
        figures(save("run.jsonl", sessions.codex(long_steps(count, command))), "--budget", "7000")
        for command in ("retry never_seen_77", "retry nightly_job_77")
    )
    assert served["lacking"] == 0 and served["checkpoints"] and served["bill_after"] != served["bill_before"]
    last, otherwise = lacking["steps"][-1], served["steps"][-1]
    assert last["lacked"] == ["nightly_job_77"] and max(step["tokens_after"] for step in lacking["steps"]) <= 7000
    assert last["bill_after"] - otherwise["bill_after"] == pytest.approx(0.1 * last["tokens_after"] + 1500, abs=10)


def test_a_run_that_a_proxy_shortened_is_not_saved_twice(count):
    steps = [(*step[:3], min(step[3], 6000), 0) for step in long_steps(count)]
    result = figures(save("run.jsonl", sessions.codex(steps)), "--budget", "7000")
    assert result["shortened"] and result["steps"][-1]["tokens_after"] > 3000


def test_the_page_shows_both_curves_with_the_pause_and_the_checkpoints(count):
    file = save("run.jsonl", sessions.claude(long_steps(count, pause_at=9)))
    page = LexborHTMLParser(run(file, "--budget", "12000", "--format", "html").stdout)
    assert [len(line.attributes["points"].split()) for line in page.css("polyline.kept, polyline.dropped")] == [16] * 4
    assert page.css("circle") and [mark.text() for mark in page.css("g.frame text")] == ["1 h"] * 2


def test_with_no_file_the_users_transcripts_are_found_and_left_as_they_are():
    for place, client in PLACES.items():
        save(place, client(SHORT))
    save("~/.claude/projects/-code-shop/unanswered.jsonl", sessions.claude([]))
    Path(save("~/.claude/projects/-code-shop/broken.jsonl", [])).write_text('{"type": "user"}\n{oops\n{}\n')
    before = {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}
    result = run()
    rows = result.stdout.split("\n\n")[0].splitlines()
    assert len(rows) == 7 and rows[-1].split()[:2] == ["Total", "15"] and "Qwen Code shop" in result.stdout
    assert "broken.jsonl, line 2" in result.stderr and "replaying 5 of 5" in result.stderr
    assert before == {path: path.read_bytes() for path in Path.home().rglob("*") if path.is_file()}


def test_the_newest_runs_come_from_the_folders_that_the_clients_variables_name(monkeypatch, tmp_path):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    files = [save(tmp_path / f"codex/sessions/2026/05/28/rollout-{n}.jsonl", sessions.codex(SHORT)) for n in range(3)]
    for file, changed in zip(files, (300, 100, 200), strict=True):
        os.utime(file, (changed, changed))
    assert [each["file"] for each in figures("--last", "2")["runs"]] == [files[2], files[0]]


def test_with_nothing_to_find_the_error_says_where_it_looked():
    result = run()
    assert result.exit_code == 2 and str(Path.home() / ".codex") in result.stderr


def test_a_damaged_record_or_database_is_refused_by_name():
    document = sessions.opencode(SHORT)
    del document["messages"][1]["parts"][0]["state"]
    Path("other.db").write_text("not a database")
    assert "run.json: a record is damaged" in run(save("run.json", document)).stderr
    assert "cannot read other.db as opencode's database" in run("other.db").stderr
