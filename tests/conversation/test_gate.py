"""The gate for requests: it passes every plan for any run, and it refuses each kind of fault."""

import copy
import json
import re
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.agent import FORMATS, Agent, log, prose, text_of

import cogc
from cogc.conversation.history.history import History
from cogc.conversation.plan.gate import faults, marker_faults

SOURCE = "".join(f"    {n}: 'code {n * 7} failed',\n" for n in range(401, 431))
RULE, NOTES = "Never edit vendor/.", "Contents of /repo/AGENTS.md:\n\nFixtures come from mkfix.py."
KINDS = ["run", "read", "write", "unknown", "rider", "tagged", "notes", "exchange", "pause", "restart"]


def calls_in(messages):
    for message in messages:
        blocks = message["content"] if isinstance(message.get("content"), list) else []
        yield from (block["input"] for block in blocks if block["type"] == "tool_use")
        yield from (json.loads(call["function"]["arguments"]) for call in message.get("tool_calls", ()))
        yield from [json.loads(message["arguments"])] if "arguments" in message else ()


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=8)
@given(
    steps=st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from([2, 15, 40])), min_size=14, max_size=26),
    budget=st.sampled_from([2500, 100_000]),
    thinking=st.booleans(),
)
def test_any_run_with_unknown_tools_and_tags_passes_and_keeps_what_must_stay(store, format, steps, budget, thinking):
    options = {"budget": budget, "store": store.scoped(uuid.uuid4().hex), "economy": True, "target": "claude-opus-5-5"}
    agent = Agent(cogc.Conversation(**options), format, thinking=thinking).user("Mend the jobs.")
    now, must_stay = 0, []
    agent.send = lambda: Agent.send(agent, now=now)
    for number, (kind, lines) in enumerate(steps):
        text, said = log(number, lines), f"Leave part {number} alone."
        if kind == "run":
            agent.call("shell", {"command": f"jobs {lines}"}, text)
        elif kind == "read":
            agent.call("read", {"path": f"codes_{lines}.py"}, SOURCE)
        elif kind == "write":
            agent.call("write", {"path": f"jobs/{lines}.log", "content": log(number, 8)}, "ok", say=prose(number, 1))
        elif kind == "unknown":
            agent.call(f"mcp__crm__lookup_{lines}", {"id": number}, text)
        elif kind == "rider":
            agent.call("shell", {"command": "make"}, f"{text}\n\n<queued_input>\n{said}\n</queued_input>")
        elif kind == "tagged":
            agent.reply("Waiting.").user(f"<relay from='ci'>\n{said}\n</relay>")
        elif kind == "notes":
            agent.call("read", {"path": f"part_{number}/AGENTS.md"}, said)
        elif kind == "exchange":
            agent.reply(prose(number, 2)).user(said)
        elif kind == "pause":
            now += 1000
        else:
            agent.conversation = cogc.Conversation(**options)
        must_stay += [said] if kind in ("rider", "tagged", "notes", "exchange") else []
    last = agent.send()
    seen, written = text_of(last.messages), list(calls_in(agent.history))
    assert all(fitted.fits and not fitted.warnings for fitted in agent.sent)
    assert all(call in written for fitted in agent.sent for call in calls_in(fitted.messages))
    assert [said for said in must_stay if said not in seen] == [] or "did not fit whole" in seen
    assert all(last.expand(handle) for handle in re.findall(r"expand ([0-9a-f]{8})", seen))


def history():
    agent = Agent(format="anthropic", thinking=True).user("Go.").call("read", {"path": "codes.py"}, SOURCE)
    agent.reply("And?").user(f"<system-reminder>\n{NOTES}\n</system-reminder>\n{RULE}")
    return agent.call("write", {"path": "a.py", "content": "x = 1"}, "ok").history


def faults_of(given, change):
    read, sent = History(), copy.deepcopy(given)
    read.follow(given)
    change(sent)
    return faults(read, given, sent, needs_thinking=True, missing=lambda names: names)


def setting(index, place, key, value):
    return lambda sent: sent[index]["content"][place].update({key: value})


def checkpoint(body):
    text = f"[cogc checkpoint of turns 2-5]\n{body}\n[/cogc checkpoint]"
    return lambda sent: sent.__setitem__(slice(1, 5), [{"role": "user", "content": text}])


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (setting(5, 1, "input", {"path": "a.py", "content": "[left out]"}), "arguments that the agent did not write"),
        (lambda sent: sent.pop(5), "lacks its call|is altered"),
        (lambda sent: sent.pop(1), "lacks its call"),
        (lambda sent: sent[5]["content"].pop(0), "lacks the thinking"),
        (lambda sent: sent.pop(), "lacks its result"),
        (setting(2, 0, "content", SOURCE.replace("2814", "2841") + "[cogc: a note]"), "codes.py is altered"),
        (setting(2, 0, "content", SOURCE[:200] + SOURCE[400:]), "gap that is not marked"),
        (setting(2, 0, "content", SOURCE.replace("    402: ", "") + "[cogc: a note]"), "codes.py is altered"),
        (setting(6, 0, "content", "[cogc: old output left out; expand 0123abcd]"), "0123abcd cannot be expanded"),
        (checkpoint(NOTES), "the user's words in turn 5"),
        (checkpoint(f"(5) user: {RULE}"), "the instructions in turn 5"),
        (checkpoint(f"{NOTES}\n(5) user: {RULE}\n(4) assistant: It is in src/made_up.py."), "src/made_up.py"),
    ],
)
def test_each_kind_of_fault_is_found(change, fault):
    assert re.search(fault, "\n".join(faults_of(history(), change)))


@pytest.mark.parametrize(
    "change",
    [
        lambda sent: None,
        setting(2, 0, "content", f"{SOURCE[:200]}\n[… 8-12]\n{SOURCE[400:]}"),
        checkpoint(f"{NOTES}\n(5) user: {RULE}"),
        checkpoint("[… did not fit whole: the user's words in turns 2, 4-6]"),
    ],
)
def test_marked_gaps_and_named_omissions_pass(change):
    assert faults_of(history(), change) == []


def test_a_fifth_cache_marker_is_found():
    given, read, marker = history(), History(), {"type": "ephemeral"}
    given[-1]["content"][0]["cache_control"] = marker
    read.follow(given)
    sent = copy.deepcopy(given)
    sent[2]["content"][0]["cache_control"] = marker
    assert marker_faults(read, sent, [marker] * 2) == []
    assert marker_faults(read, sent, [marker] * 3) == ["it has more than 4 cache markers"]


def test_a_plan_that_fails_gives_way_to_a_safer_one_and_says_so(monkeypatch):
    agent = Agent(cogc.Conversation(budget=50_000, economy=True), "anthropic", thinking=True).user("Go.").work(2)

    def faulty(turn, read):
        return read.part.text[9:] if turn.policy.cache else read.part.text

    monkeypatch.setattr("cogc.conversation.plan.shorten._with_fewer_line_numbers", faulty)
    fitted = agent.call("read", {"path": "codes.py"}, SOURCE).send()
    assert fitted.fits and SOURCE in text_of(fitted.messages)
    assert fitted.warnings[0].startswith("a safer plan is sent, since the text of codes.py is altered")
    assert not agent.work(1, lines=1).send().warnings


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.json", json.dumps({f"key_{n}": {"limit": n} for n in range(400)}, indent=2)),
        ("a.html", "<html>\n" + "".join(f"  <p class='c{n}'>{prose(n, 1)}</p>\n" for n in range(400)) + "</html>"),
        ("a.log", log(1, 400)),
    ],
    ids=["json", "html", "log"],
)
def test_each_line_shown_of_a_large_file_is_exact(path, text):
    fitted = Agent(cogc.Conversation(budget=1500)).user("Go.").call("read", {"path": path}, text).send()
    shown = [line for line in fitted.messages[-1]["content"].splitlines() if not line.startswith("[")]
    assert not fitted.warnings and len(shown) > 3 and set(shown) <= set(text.splitlines())
