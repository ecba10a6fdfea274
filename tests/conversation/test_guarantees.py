"""Seeded properties of any run, in all three formats. `Agent.send` checks validity and the stable prefix."""

import json
import re
import subprocess
import sys
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.agent import FORMATS, Agent, log, prose, text_of
from support.wire import Rejected, validate

import cogc

SIZES = st.sampled_from([0, 2, 10, 40, 150])
STEPS = st.one_of(
    st.tuples(st.just("calls"), st.lists(SIZES, min_size=1, max_size=3)),
    st.tuples(st.just("exchange"), st.integers(1, 40)),
    st.tuples(st.sampled_from(["retry", "restart"]), st.none()),
)


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=12)
@given(steps=st.lists(STEPS, min_size=6, max_size=16), budget=st.integers(500, 3000), thinking=st.booleans())
def test_history_is_valid_within_budget_and_append_only_between_checkpoints(store, format, steps, budget, thinking):
    tenant = store.scoped(uuid.uuid4().hex)
    agent = Agent(cogc.Conversation("run", budget=budget, store=tenant), format, thinking=thinking)
    agent.user(asked := "Find out why the nightly jobs are slow.")
    for number, (step, size) in enumerate(steps):
        if step == "calls":
            agent.calls([("shell", {"command": f"jobs {n}"}, log(number, lines)) for n, lines in enumerate(size)])
        elif step == "exchange":
            agent.reply(prose(number, size)).user(asked := f"What about job {number * 1000 + 1}?")
        elif step == "retry":
            assert agent.send().messages == agent.send().messages
        else:
            agent.conversation = cogc.Conversation(budget=budget, store=tenant, max_result=100 + number, keep_recent=1)
    last = agent.send()
    assert all(fitted.fits and fitted.tokens_after <= budget for fitted in agent.sent)
    assert "Find out why the nightly jobs are slow." in text_of(last.messages[:2])
    assert asked in text_of(last.messages)
    for handle in re.findall(r"expand ([0-9a-f]{8})", text_of(last.messages)):
        assert last.expand(handle)
    # What was reported is the size of what was sent, counted afresh.
    recounted = cogc.Conversation(budget=10**6, store=tenant).fit(last.messages, system=agent.system, commit=False)
    assert recounted.tokens_before <= last.tokens_after <= recounted.tokens_before + 12


@pytest.mark.parametrize("format", FORMATS)
def test_a_small_history_is_left_alone(format):
    agent = Agent(cogc.Conversation("small", budget=4000), format, thinking=True).user("List the jobs.").work(3)
    fitted = agent.send()
    assert all(sent is given for sent, given in zip(fitted.messages, agent.history, strict=True))
    assert (fitted.format, fitted.checkpoint, fitted.tokens_after) == (format, False, fitted.tokens_before)


def test_the_same_history_gives_the_same_bytes_under_any_hash_seed(project):
    history = (
        Agent().user("Check the jobs. Never touch prod.").work(20).reply("Done.").user("What of job 4003?").history
    )
    (project / "chat.json").write_text(json.dumps(history))
    outputs = [
        subprocess.run(
            [sys.executable, "-m", "cogc", "compact", "chat.json", "--budget", "1500"],
            env={"PYTHONHASHSEED": seed, "COGC_HOME": str(project / seed)},
            capture_output=True,
            check=True,
        ).stdout
        for seed in ("1", "2")
    ]
    assert outputs[0] == outputs[1] and b"[cogc checkpoint" in outputs[0]


@pytest.mark.parametrize("format", FORMATS)
def test_the_validators_refuse_a_call_parted_from_its_result(format):
    history = Agent(format=format).user("Go.").work(1).history
    validate(format, history)
    for broken in (history[:-1], history[:-2] + history[-1:]):
        with pytest.raises(Rejected):
            validate(format, broken)


def test_the_validator_refuses_thinking_after_an_edit():
    agent = Agent(format="anthropic", thinking=True).user("Go.").work(2)
    validate("anthropic", agent.history, system=agent.system)
    agent.history[2]["content"][0]["content"] = "edited"
    with pytest.raises(Rejected, match="bound to another history"):
        validate("anthropic", agent.history, system=agent.system)
