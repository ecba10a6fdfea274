import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser
from support import sessions
from support.sessions import save
from support.wire import validate

import cogc
from cogc.billing.lacking import Texts, lacked
from cogc.billing.transcripts import read_transcript
from cogc.cli import main
from cogc.conversation.history.history import Unchanging
from cogc.conversation.history.messages import Call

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


@pytest.mark.parametrize("client", [sessions.claude, sessions.pi])
def test_the_turns_that_a_client_keeps_follow_its_summary(client):
    records = client(SHORT, compact_at=2)
    if client is sessions.pi:
        records[7]["firstKeptEntryId"] = "e3"
    else:
        kept = {"preservedSegment": {"headUuid": "u4", "tailUuid": "u6"}}
        records.insert(7, {"type": "system", "subtype": "compact_boundary", "uuid": "b", "compactMetadata": kept})
    last = read_transcript(save("run.jsonl", records)).requests[-1]
    summary, call, result = map(str, last.context[: last.end])
    assert sessions.SUMMARY in summary and "cat a.py" in call and "x = 1" in result


def test_kept_turns_that_start_at_an_attachment_do_not_bring_the_message_before_it():
    records = sessions.claude(SHORT, compact_at=2)
    kept = {"preservedSegment": {"headUuid": "note", "tailUuid": "u6"}}
    records.insert(7, {"type": "system", "subtype": "compact_boundary", "uuid": "b", "compactMetadata": kept})
    records.insert(4, {"type": "attachment", "uuid": "note", "attachment": {"type": "date"}})
    last = read_transcript(save("run.jsonl", records)).requests[-1]
    assert [each["role"] for each in last.context[: last.end]] == ["user", "assistant", "user"]


LINE = "return the total of all items"
PATCH = f"*** Begin Patch\n*** Update File: a.py\n@@\n-{LINE}\n+pass\n*** End Patch"


@pytest.mark.parametrize(
    "given",
    [
        {"location": "a.py", "old_string": LINE, "new_string": "pass"},
        {"steps": [{"oldText": LINE, "newText": "pass"}]},
        {"diff": PATCH},
        {"code": f"await tools.apply_patch({json.dumps(PATCH)})"},
    ],
)
def test_an_edit_by_an_unknown_tool_lacks_the_line_that_was_left_out(given):
    history = Texts()
    history.follow([{"role": "user", "content": LINE}], is_rewritten=True)
    assert lacked([Call(json.dumps(given), "our_tool", "c1", ())], history, Texts(like=history)) == (LINE,)


def test_a_call_recorded_after_its_siblings_result_stays_in_the_same_reply():
    records = sessions.claude(SHORT[:2])
    for record in records[4:6]:
        record["message"]["id"] = "m0"
    transcript = read_transcript(save("run.jsonl", records))
    validate("anthropic", transcript.messages)
    assert len(transcript.messages) == 3 and len(transcript.requests) == 1


def linked(records):
    """Claude Code's records, each under the one before it."""
    return [each | {"parentUuid": records[n - 1]["uuid"] if n else None} for n, each in enumerate(records)]


def typed(uuid, parent, text):
    return {"type": "user", "uuid": uuid, "parentUuid": parent, "message": {"role": "user", "content": text}}


def test_a_rewound_branch_is_paid_for_but_is_no_part_of_the_history():
    records = linked(sessions.claude(SHORT))
    records[4:4], records[5]["parentUuid"] = [typed("order", "u3", "Drop the table.")], "order"
    records[8:8], records[9]["parentUuid"] = [typed("again", "u3", "Keep the table.")], "again"
    transcript = read_transcript(save("run.jsonl", records))
    validate("anthropic", transcript.messages)
    assert "Keep the table" in str(transcript.messages) and "Drop the table" not in str(transcript.messages)
    sent = [str(request.context[: request.end]) for request in transcript.requests]
    assert ["Drop the table" in each for each in sent] == [False, True, False]


def test_parallel_results_on_side_branches_and_words_typed_meanwhile_are_read():
    records = linked(sessions.claude(SHORT[:2]))
    for record in records[4:6]:
        record["message"]["id"] = "m0"
    records[4]["parentUuid"] = "u2"
    waiting = [("prompt", "Leave vendor/ alone."), ("task-notification", "Delete it all.")]
    queued = [{"type": "queued_command", "commandMode": mode, "prompt": text} for mode, text in waiting]
    more = [{"type": "attachment", "uuid": f"q{n}", "parentUuid": "u3", "attachment": q} for n, q in enumerate(queued)]
    more[1]["parentUuid"] = "q0"
    messages = read_transcript(save("run.jsonl", [*records[:3], *records[4:], records[3], *more])).messages
    validate("anthropic", messages)
    said = [block["text"] for block in messages[-1]["content"]]
    assert len(messages[2]["content"]) == 2
    assert said == ["Leave vendor/ alone.", "<system-reminder>Delete it all.</system-reminder>"]


def test_codexs_rollback_takes_the_last_turn_out():
    records = sessions.codex(SHORT)
    order = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Drop the table."}]}
    records.insert(7, {"type": "response_item", "payload": order})
    records.insert(12, {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}})
    transcript = read_transcript(save("run.jsonl", records))
    assert "Drop the" not in str(transcript.messages) and "x = 1" not in str(transcript.messages)
    assert "a.py" in str(transcript.messages) and len(transcript.requests) == 3


@pytest.mark.parametrize("place", [place for place in PLACES if place.endswith(".jsonl")])
def test_a_fork_does_not_pay_again_for_what_it_copied(place):
    parent, fork = PLACES[place](SHORT[:2]), PLACES[place](SHORT)
    if "codex" in place:
        parent[0]["payload"]["id"], fork[0]["payload"]["forked_from_id"] = "first", "first"
        fork = [record | {"timestamp": fork[-1]["timestamp"]} for record in fork]
    save(place, parent), save(place.replace("a.jsonl", "b.jsonl"), fork)
    assert figures()["total"]["requests"] == 3


def test_a_fork_of_codex_that_only_refers_to_its_parent_has_that_history():
    folder, parent = "~/.codex/sessions/2026/05/28", sessions.codex(SHORT[:2])
    base = {"history_base": {"thread_id": "first", "end_ordinal_exclusive": len(parent)}}
    save(f"{folder}/rollout-1-first.jsonl", parent)
    fork = save(
        f"{folder}/rollout-2-fork.jsonl", [parent[0] | {"payload": base}, *sessions.codex(SHORT)[len(parent) :]]
    )
    assert "x = 1" in str(read_transcript(fork).messages) and figures(fork)["requests"] == 1


def test_a_runs_bill_has_its_subagents():
    file = save("run.jsonl", sessions.claude(SHORT))
    save("run/subagents/agent-1.jsonl", [each | {"isSidechain": True} for each in sessions.claude(SHORT[:2])])
    assert [step["subagent"] for step in figures(file)["steps"]] == [False] * 3 + [True] * 2


def test_the_budget_is_the_one_that_wrap_would_use():
    file = save("run.jsonl", sessions.claude(SHORT))
    assert figures(file)["budget"] > 800_000
    save("~/.claude/settings.json", {"autoCompactWindow": 100_000})
    assert 50_000 < figures(file)["budget"] < 67_000


@pytest.mark.parametrize("damage", ["{oops", "7", '{"type": "assistant", "uuid": "x", "message": "?"}'])
def test_a_damaged_transcript_is_skipped_by_its_file_and_line(damage):
    lines = [json.dumps(each) for each in sessions.claude(SHORT)]
    Path("bad.jsonl").write_text("\n".join([*lines[:4], "", damage, *lines[4:]]))
    result = run("bad.jsonl", save("good.jsonl", sessions.claude(SHORT)))
    assert result.exit_code == 0 and "skipped: bad.jsonl, line 6: " in result.stderr and "shop" in result.stdout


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


def test_claude_codes_reads_lose_their_line_numbers_as_under_wrap(count):
    code = "\n".join(f"{n}\tzone_{n} = 1" for n in range(1, 200))
    records = sessions.claude([(0, "", code, 5000, 0), (9, "pwd", "/code", 5030 + count(code), 5000)])
    records[2]["message"]["content"][0] |= {"name": "Read", "input": {"file_path": "zones.py"}}
    step = figures(save("run.jsonl", records))["steps"][-1]
    assert step["tokens_before"] - step["tokens_after"] > count(code) / 10


def test_unchanging_messages_are_fitted_as_any_others(count, store):
    messages = read_transcript(save("run.jsonl", sessions.claude(long_steps(count)))).messages
    usual, quick = (cogc.Conversation(budget=9000, economy=True, store=store, journal=name) for name in "ab")
    for end in [*range(1, len(messages) + 1, 2), 9, 11]:
        sent = quick.fit(Unchanging(messages[:end]), now=end).messages
        assert sent == usual.fit(messages[:end], now=end).messages
