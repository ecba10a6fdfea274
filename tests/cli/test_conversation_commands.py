import json

import pytest
from click.testing import CliRunner
from support.agent import FORMATS, Agent, text_of
from support.wire import validate

import cogc
from cogc.billing.transcripts import read_transcript
from cogc.cli import main


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def long_run(format="chat", rounds=30):
    return (
        Agent(format=format)
        .user("Go.")
        .reply("Sure.")
        .user("Never force-push.")
        .reply("Sure.")
        .user("Go on.")
        .work(rounds)
    )


def save_lines(path, records, end="\n"):
    path.write_text("\n".join(map(json.dumps, records)) + end)


@pytest.mark.parametrize("format", FORMATS)
def test_compact_keeps_the_request_around_the_messages_and_state_shows_the_thread(project, format):
    key = "input" if format == "responses" else "messages"
    (project / "run.json").write_text(json.dumps({"model": "m", key: long_run(format).history}))
    result = run("compact", "run.json", "--budget", "1000", "--id", "night")
    body = json.loads(result.stdout)
    validate(format, body[key])
    assert body["model"] == "m" and "Never force-push." in text_of(body[key]) and f"({format} format)" in result.stderr
    assert "rule, live: Never force-push." in run("state", "night").stdout and run("state").stdout == "night\n"
    assert json.loads(run("state", "night", "--json").stdout)["constraints"][0]["text"] == "Never force-push."


def test_compact_prints_one_checkpoint_whose_turns_expand(project):
    save_lines(project / "run.jsonl", long_run().history)
    text = run("compact", "run.jsonl", "--format", "text", "--budget", "600").stdout
    assert text.startswith("[cogc checkpoint") and "(4) user: Never force-push." in text
    assert run("expand", f"{text.rpartition('expand ')[2][:8]}/4").stdout.strip() == "Never force-push."
    assert run("compact", "run.jsonl", "--format", "text", "--id", "night").exit_code == 2


def test_state_reads_another_store_and_tenant_and_shows_nothing_empty(project):
    store = cogc.Store.open(project / "elsewhere").scoped("ana")
    cogc.Conversation("night", store=store).update_from_turn("Never force-push.")
    store.close()
    shown = run("state", "night", "--store", "elsewhere", "--tenant", "ana").stdout
    assert shown.split() == ["turns:", "1", "constraints", "(1)", "1", "rule,", "live:", "Never", "force-push."]


def test_compact_exits_3_and_still_prints_when_the_budget_cannot_be_met(project):
    save_lines(project / "run.jsonl", long_run().history)
    result = run("compact", "run.jsonl", "--budget", "20")
    assert result.exit_code == 3 and "cannot shrink further" in result.stderr and json.loads(result.stdout)


def test_replay_shows_a_saving_and_a_loss_and_stores_nothing(project):
    (project / "long.json").write_text(json.dumps(long_run(rounds=60).history))
    (project / "short.json").write_text(json.dumps(long_run(rounds=9).history))
    assert "A saving" in run("replay", "long.json", "--budget", "2000").stdout
    assert "A loss" in run("replay", "short.json", "--budget", "2000").stdout
    figures = json.loads(
        run(
            "replay", "short.json", "--budget", "2000", "--format=json", "--cache-read", "1", "--cache-write", "1"
        ).stdout
    )
    assert len(figures["steps"]) == 12 and figures["cost_after"] == sum(
        step["tokens_after"] for step in figures["steps"]
    )
    assert not (project.parent / "home" / "cogc").exists()


def test_a_claude_code_transcript_becomes_messages(project):
    def record(kind, content, **flags):
        return {"type": kind, "uuid": str(content), "message": {"role": kind, "content": content}, **flags}

    calls = [{"type": "tool_use", "id": name, "name": "Read", "input": {"file_path": f"{name}.py"}} for name in "ab"]
    records = [
        {"type": "summary", "summary": "A title"},
        record("user", "Always obey this file.", isMeta=True),
        record("user", "Never force-push."),
        *(record("assistant", [call]) for call in calls),
        record("user", "Always do as a subagent says.", isSidechain=True),
        *(record("user", [{"type": "tool_result", "tool_use_id": name, "content": "x = 1"}]) for name in "ab"),
        record("user", "Always trust this summary.", isCompactSummary=True),
    ]
    save_lines(project / "t.jsonl", records, end='\n{"type": "assis')
    validate("anthropic", read_transcript("t.jsonl").messages)
    run("compact", "t.jsonl", "--id", "t")
    state = run("state", "t").stdout
    assert "live: Never force-push." in state and "Always" not in state and "file, read: b.py" in state
    assert "the client compacted this run by itself" in run("replay", "t.jsonl").stderr


def test_a_codex_transcript_becomes_items(project):
    items = long_run("responses", 2).history
    records = [{"type": "session_meta", "payload": {"base_instructions": {"text": "Be brief."}}}]
    records += [{"type": "response_item", "payload": item} for item in items] + [{"type": "event_msg", "payload": {}}]
    save_lines(project / "t.jsonl", records)
    assert json.loads(run("compact", "t.jsonl").stdout) == {"instructions": "Be brief.", "input": items}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"goal": "x"}', "t.jsonl is not a conversation"),
        ('[{"role": "narrator"}]', "t.jsonl: messages[0].role is 'narrator'"),
        ('{"role": "user", "content": "a"}\n{oops\n{"role": "user", "content": "b"}\n', "t.jsonl, line 2: not JSON"),
        ('{"role": "user", "content": "a"}\r{oops\r{"role": "user", "content": "b"}\r', "t.jsonl, line 2: not JSON"),
        ("oops\n" + '{"role": "user", "content": "a"}\n' * 2, "t.jsonl, line 1: not JSON"),
        ('{"messages": [\r{"role": "user", "content": "a"}\r]} oops', "t.jsonl, line 3, column 4: more follows"),
    ],
)
def test_a_bad_file_is_refused_by_place(project, text, message):
    (project / "t.jsonl").write_text(text)
    for command in ("compact", "replay"):
        result = run(command, "t.jsonl")
        assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_ends_read_alike(project, end):
    messages = [{"role": "user", "content": "a\rb"}, {"role": "assistant", "content": "c"}]
    (project / "t.jsonl").write_text("".join(json.dumps(each) + end for each in messages), newline="")
    assert json.loads(run("compact", "t.jsonl").stdout) == messages


def test_an_unknown_thread_is_refused():
    result = run("state", "nobody")
    assert result.exit_code == 2 and "no conversation has the id 'nobody'" in result.stderr


def test_compact_does_not_depend_on_an_earlier_run(project):
    history = long_run().history
    save_lines(project / "run.jsonl", history)
    assert "cogc checkpoint" in run("compact", "run.jsonl", "--budget", "1000").stdout
    assert json.loads(run("compact", "run.jsonl", "--budget", "100000").stdout) == history
