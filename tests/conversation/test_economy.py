"""What economy clears and when. `Agent.send` checks that each request is valid, and append-only between checkpoints."""

import json
import re

import pytest
from support.agent import FORMATS, Agent, log, prose, text_of

import cogc
from cogc.models.cache import Prices, PromptCache, cache_cost, find_cache
from cogc.models.catalog import UNKNOWN_MODEL, find_model

every_format = pytest.mark.parametrize("format", FORMATS)
HOUR = {"type": "ephemeral", "ttl": "1h"}
UNCHANGED = "File unchanged since last read. Use the earlier result."


class TimedAgent(Agent):
    """Its requests are ten seconds apart, unless it pauses."""

    clock = 0

    def send(self, **options):
        self.clock += 10
        return super().send(**{"now": self.clock} | options)

    def after_a_pause(self, seconds=400):
        self.clock += seconds
        return self.send()

    def idle(self, steps):
        for _ in range(steps):
            self.call("Bash", {"command": f"sleep {len(self.history)}"}, "ok")
        return self


def start(format="anthropic", *, thinking=False, budget=150_000, **options):
    options = {
        "target": "claude-opus-5-5" if thinking else "claude-opus-5",
        "tokenizer": "o200k",
        "economy": True,
    } | options
    return TimedAgent(cogc.Conversation(budget=budget, **options), format, thinking=thinking).user("Mend the rates.")


def source(name, functions=60):
    return "\n".join(f"def {name}_{n}(x):\n    return x * {name.upper()}_{n}\n" for n in range(functions))


def numbered(text, form="{:6}→{}"):
    return "\n".join(form.format(n, line) for n, line in enumerate(text.split("\n"), 1))


def expansions(fitted):
    return [fitted.expand(handle) for handle in re.findall(r"expand ([0-9a-f]{8})\]", text_of(fitted.messages))]


def bill(agent):
    return sum(fitted.costs()[1] for fitted in agent.sent) / sum(fitted.costs()[0] for fitted in agent.sent)


@every_format
def test_a_cold_cache_is_a_free_rewrite_and_a_retry_or_replica_agrees(format):
    agent = start(format, thinking=True).call("Bash", {"command": "jobs"}, log(1, 20)).reply(prose(1, 200))
    agent.user("Go on.").idle(3)
    assert agent.checkpoints == 0 and log(1, 20) in text_of(agent.sent[-1].messages)
    cold = agent.after_a_pause()
    assert cold.checkpoint and expansions(cold) == [log(1, 20)]
    assert f"]\n{log(1, 20).splitlines()[-1]}" in text_of(cold.messages) and prose(1, 200) in text_of(cold.messages)
    replica = cogc.Conversation(budget=150_000).fit(agent.history, system=agent.system, now=0)
    assert replica.messages == cold.messages


def test_a_replica_knows_from_the_journal_when_the_last_request_was_made():
    for pause, is_cold in ((100, False), (400, True)):
        agent = start(journal=str(pause)).call("Bash", {"command": "jobs"}, log(1, 20)).reply(prose(1, 200))
        agent.user("Go on.").idle(3).conversation = start(journal=str(pause)).conversation
        assert agent.after_a_pause(pause).checkpoint == is_cold


@pytest.mark.parametrize(
    ("target", "system", "pause", "is_cold"),
    [
        (None, "Be brief.", 10**6, False),
        (None, [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}], 400, True),
        ("claude-opus-5", [{"type": "text", "text": "Be brief.", "cache_control": HOUR}], 400, False),
        ("claude-opus-5", [{"type": "text", "text": "Be brief.", "cache_control": HOUR}], 4000, True),
    ],
)
def test_the_lifetime_comes_from_the_markers_or_the_model_and_is_never_guessed(target, system, pause, is_cold):
    agent = start(target=target)
    agent.system = system
    agent.call("Bash", {"command": "jobs"}, log(1, 20)).reply(prose(1, 200)).user("Go on.").idle(3)
    assert agent.after_a_pause(pause).checkpoint == is_cold


def test_the_last_marker_decides_the_cache():
    marked = [{"role": "user", "content": [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}]}]
    system, model = [{"cache_control": HOUR}], find_model("claude-opus-5-5")
    assert find_cache(model, [], system) == PromptCache(Prices(0.05, 2.0), 3600)
    assert find_cache(model, marked, system) == PromptCache(Prices(0.05, 1.25), 300, True, 20)
    assert find_cache(UNKNOWN_MODEL, [], None, HOUR) == PromptCache(Prices(0.1, 2.0), 3600, True, 20)
    assert find_cache(model, [], None, {"ttl": "a while"}).seconds is None


@every_format
def test_a_warm_cache_is_rewritten_seldom_from_a_late_message_and_the_bill_falls(format):
    agent = start(format).work(60, lines=30)
    rewrites = [fitted for fitted in agent.sent if fitted.checkpoint]
    assert 2 <= len(rewrites) <= 8 and bill(agent) < 0.7
    assert rewrites[-1].cached_after > rewrites[0].cached_after + 500


def test_no_run_costs_much_more_wherever_it_ends():
    without = with_economy = 0
    for fitted in start().work(40, lines=30).sent:
        without += cache_cost(fitted.tokens_before, fitted.cached_before)
        with_economy += cache_cost(fitted.tokens_after, fitted.cached_after)
        assert with_economy < 1.25 * without


def test_cheap_reads_make_rewrites_rarer():
    usual = start().work(50, lines=30).checkpoints
    assert start(target="claude-fable-5-1", journal="cheap").work(50, lines=30).checkpoints < usual


def test_economy_is_off_unless_asked_for(project):
    agent = start(economy=None).call("Read", {"file_path": "a.py"}, numbered(source("a"))).work(12, lines=30)
    assert agent.after_a_pause().messages == agent.history
    (project / "cogc.toml").write_text("[conversation]\neconomy = true\n")
    agent.conversation = start(economy=None).conversation
    assert agent.idle(1).after_a_pause().checkpoint


def test_one_request_can_go_without_economy():
    agent = start().call("Bash", {"command": "jobs"}, log(1, 20)).reply(prose(1, 200)).user("Go on.").idle(3)
    assert not agent.send(now=9999, economy=False).checkpoint


def test_work_to_come_stays_and_finished_or_superseded_work_goes():
    agent = start()
    for name in ("done", "named", "glanced", "twice"):
        agent.call("Read", {"file_path": f"src/{name}.py"}, source(name))
    agent.call("Edit", {"file_path": "src/done.py", "old_string": "x", "new_string": "y"}, "ok", say="Next, named.py.")
    agent.idle(10).call("Read", {"file_path": "src/twice.py"}, source("again"))
    seen = text_of(agent.after_a_pause().messages)
    assert [name for name in ("done", "named", "glanced", "twice", "again") if source(name) in seen] == [
        "named",
        "again",
    ]
    agent.reply("Shall I go on?").user("No, tidy the docs.").idle(4)
    assert source("named") not in text_of(agent.after_a_pause().messages)


@every_format
def test_an_old_write_goes_with_its_result_and_a_note_names_it(format):
    patch = f"*** Begin Patch\n*** Add File: src/fees.py\n{source('fee')}\n*** End Patch"
    agent = start(format, thinking=True).idle(1)
    agent.call("Write", {"file_path": "src/rates.py", "content": source("rate")}, "ok", say="First the rates.")
    cold = agent.call("apply_patch", {"input": patch}, "ok").idle(3).after_a_pause()
    notes = (
        r"ok\n\[cogc: you then said\] First the rates.\n\[cogc: old call left out: Write: src/rates.py; expand \w+\]\n"
        r"\[cogc: old call left out: apply_patch: src/fees.py; expand \w+\]"
    )
    assert re.search(notes, text_of(cold.messages)) and "RATE_7" not in text_of(cold.messages) and not cold.warnings
    assert [json.dumps(source("rate")) in each for each in expansions(cold)] == [True, False]


def test_the_call_that_opens_a_turn_is_never_removed():
    agent = start().call("Write", {"file_path": "src/rates.py", "content": source("rate")}, "ok").idle(4)
    assert agent.after_a_pause().messages == agent.history


def test_the_same_command_in_another_folder_does_not_supersede_the_first():
    agent = start()
    for number, folder in enumerate(("api", "web")):
        agent.call("exec_command", {"cmd": "cat jobs.log", "workdir": folder}, log(number, 20))
    assert agent.after_a_pause().messages == agent.history


@pytest.mark.parametrize("own", [1, 3, 4])
def test_a_spare_cache_marker_goes_where_the_next_rewrite_starts(own):
    marker, agent = {"type": "ephemeral"}, start()
    agent.system = [{"type": "text", "text": f"Part {n}.", "cache_control": marker} for n in range(own - 1)]
    agent.send = lambda: TimedAgent.send(agent, cache_control=marker)
    agent.idle(1).reply(prose(1, 900)).user("Go on.").work(50, lines=30)
    rewrites = [fitted for fitted in agent.sent if fitted.checkpoint]
    assert rewrites and all((fitted.cached_after > 5000) == (own < 4) for fitted in rewrites)
    assert any("cache_control" in str(fitted.messages) for fitted in agent.sent) == (own < 4)


@pytest.mark.parametrize(
    ("name", "arguments", "opening"),
    [
        ("expand", {"handle": "3fa9c1d2"}, ""),
        ("Bash", {"command": "cogc expand 3fa9c1d2"}, ""),
        ("Skill", {"skill": "ship"}, ""),
        ("Task", {"prompt": "Survey the jobs."}, ""),
        ("Bash", {"command": "rm -r jobs"}, "The user doesn't want to proceed, and the user said: keep these\n"),
    ],
)
def test_expansions_skills_reports_and_refusals_are_never_cleared(name, arguments, opening):
    agent = start().call(name, arguments, opening + log(1, 20)).idle(35)
    assert agent.after_a_pause().messages == agent.history


def test_output_that_a_client_sends_as_the_user_is_cleared_and_the_users_words_are_not():
    agent = start("chat")
    for number in range(5):
        agent.reply(f"```bash\njobs {number}\n```").user(f"<returncode>0</returncode>\n{log(number, 20)}")
    agent.reply("```bash\nls\n```").user(f"Here is mine:\n{log(9, 20)}").idle(4)
    seen = text_of(agent.after_a_pause().messages)
    assert log(0, 20) not in seen and log(9, 20) in seen


def test_a_new_read_keeps_every_line_and_one_number_in_ten():
    form = "{:6}→{}"
    text = source("rate") + "\n[cogc: not a marker]\n7: not a number"
    fitted = start().call("Read", {"file_path": "rates.py"}, numbered(text, form)).send()
    shown = fitted.messages[-1]["content"][0]["content"].split("\n")
    pairs = list(zip(text.split("\n"), numbered(text, form).split("\n"), strict=True))
    expected = [pair[n == 1 or n % 10 == 0 or n >= len(pairs) - 1] for n, pair in enumerate(pairs, 1)]
    assert shown[:-1] == expected and expansions(fitted) == [numbered(text, form)]


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("Bash", {"command": "cat -n rates.py"}, numbered(source("rate"), "{:6}\t{}")),
        ("Read", {"file_path": "rates.tsv"}, "\n".join(f"{n}\tzone {n}" for n in range(1, 90))),
    ],
)
def test_numbers_that_were_asked_for_or_are_data_stay(name, arguments, text):
    agent = start().call(name, arguments, text)
    assert agent.send().messages == agent.history


def test_a_new_output_is_halved_only_if_that_outweighs_the_expansions():
    agent = start().call("Bash", {"command": "jobs"}, log(1, 30))
    assert agent.send().messages == agent.history
    fitted = agent.call("Bash", {"command": "jobs --all"}, log(2, 200)).send()
    assert not fitted.checkpoint and fitted.tokens_after < 0.65 * fitted.tokens_before


def test_over_the_budget_clearing_comes_before_a_fold():
    agent = start(budget=4000, target="claude-fable-5-1").work(14, lines=20)
    assert agent.checkpoints and all(fitted.fits for fitted in agent.sent)
    assert "[cogc checkpoint" not in text_of(agent.sent[-1].messages)


@pytest.mark.parametrize("economy", [True, False])
def test_a_notice_that_a_file_is_unchanged_brings_back_a_read_that_is_out_of_view(economy):
    read = ("Read", {"file_path": "src/rates.py"})
    agent = start(economy=economy, budget=150_000 if economy else 9000).call(*read, source("rate"))
    assert agent.call(*read, UNCHANGED).send().messages[-1] == agent.history[-1]
    agent.work(22, lines=30).after_a_pause()
    assert agent.history[2] not in agent.sent[-1].messages
    assert source("rate") in text_of(agent.call(*read, UNCHANGED).send().messages[-1:])


def test_a_fold_that_takes_the_read_mends_the_notice_after_it():
    read = ("Read", {"file_path": "src/rates.py"})
    agent = Agent(format="anthropic").user("Go.").call(*read, source("rate", 20)).work(12, lines=30)
    conversation = cogc.Conversation(budget=50_000)
    conversation.fit(agent.call(*read, UNCHANGED).history)
    assert source("rate", 20) in text_of(conversation.fit(agent.history, budget=4000).messages[-1:])


@pytest.mark.parametrize("options", [{"now": "noon"}, {"now": float("nan")}, {"economy": "yes"}])
def test_a_wrong_argument_is_named(options):
    with pytest.raises(cogc.InputError, match=f"{next(iter(options))} is"):
        cogc.Conversation().fit([], **options)


def test_a_write_beside_a_poll_does_not_remove_the_round_that_started_the_command():
    patch = f"*** Begin Patch\n*** Add File: a.py\n+{prose(1, 40)}\n*** End Patch"
    poll = ("write_stdin", {"session_id": 7}, "Wall time: 1s\nProcess exited with code 0\nOutput:\nbuilt")
    build = ("exec_command", {"cmd": "make all"}, "Wall time: 1s\nProcess running with session ID 7\nOutput:\n")
    agent = start().idle(1).calls([build, ("Read", {"file_path": "b.py"}, source("b"))])
    agent.calls([poll, ("apply_patch", {"input": patch}, "Done!")]).idle(4)
    assert source("b") in text_of(agent.after_a_pause().messages)
