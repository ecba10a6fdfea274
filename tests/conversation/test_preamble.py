"""The system text and the tools, in a budget that they alone would fill."""

import copy
import json
import re
import textwrap

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.agent import FORMATS, Agent
from support.preambles import declared, definitions, tools_in

import cogc
from cogc.conversation.preamble import levels

BUDGET, TASK = 3000, "List the invoices of account A7."
EXPAND = (
    "expand",
    "Return the text behind a handle.",
    {"type": "object", "properties": {"handle": {"type": "string"}}},
)
SHELL = ("bash", "Run a command.", {"type": "object", "properties": {"command": {"type": "string"}}})
ASKED = [{"role": "user", "content": TASK}]


def fit(messages=ASKED, budget=BUDGET, **request):
    return cogc.Conversation(budget=budget, fit_preamble=True).fit(messages, **request)


def by_name(tools):
    return {inner["name"]: inner for tool in tools if "name" in (inner := tool.get("function", tool))}


def text_of(fitted):
    return json.dumps([fitted.system, fitted.messages], ensure_ascii=False)


def call(name, arguments, result="done"):
    made = {"id": "c1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "tool_call_id": "c1", "content": result}]


@pytest.mark.parametrize("format", FORMATS)
def test_every_tool_is_declared_or_named_and_the_callers_objects_stay_as_they_were(format, count):
    agent, tools = Agent(format=format).user(TASK), tools_in(format)
    before = copy.deepcopy([agent.history, tools])
    fitted = fit(agent.history, system=agent.system, tools=tools, format=format)
    sent = by_name(fitted.tools)
    assert fitted.fits and not fitted.warnings and [agent.history, tools] == before
    assert fitted.preamble_after <= BUDGET / 2 < fitted.preamble_before
    assert count(json.dumps(fitted.tools) + text_of(fitted)) == pytest.approx(fitted.tokens_after, rel=0.05)
    assert "list_invoices" in sent and len(sent) < len(tools)
    assert all(name in sent or name in text_of(fitted) for name in by_name(tools))


def test_a_small_preamble_is_left_alone_and_so_is_any_by_default():
    few, many = tools_in("chat", 3), tools_in("chat")
    assert fit(system="Be brief.", tools=few).tools is few
    assert fit(tools=many).fits
    plain = cogc.Conversation(budget=BUDGET).fit(ASKED, system="Be brief.", tools=many)
    assert (plain.system, plain.tools, plain.messages, plain.fits) == ("Be brief.", many, ASKED, False)


def test_the_tools_make_room_for_the_pictures_of_the_task():
    fitted = fit([{"role": "user", "content": TASK, "images": ["QUJD" * 500] * 2}], 5500, tools=tools_in("chat"))
    assert fitted.fits and fitted.tokens_after - fitted.preamble_after > 5500 / 2


LONG = "The ledger of the northern branch was closed on a Tuesday. " * 170
LARGE_TURNS = {
    "words": [{"role": "assistant", "content": "Send it."}, {"role": "user", "content": LONG}],
    "picture": [{"role": "assistant", "content": "Send it."}, {"role": "user", "content": "", "images": ["QUJD" * 99]}],
    "call": call("list_invoices", {"account": LONG}),
}


@pytest.mark.parametrize("tools", [tools_in("chat"), tools_in("chat", 9)], ids=["shortened", "whole"])
@pytest.mark.parametrize("kind", LARGE_TURNS)
def test_the_preamble_gives_way_to_a_later_turn_that_cannot_be_shortened_and_then_comes_back(kind, tools):
    first = fit(tools=tools)
    history = ASKED + LARGE_TURNS[kind]
    tight = fit(history, tools=tools)
    assert tight.fits and tight.preamble_after < first.preamble_after and "gate" not in str(tight.warnings)
    assert "list_invoices" in by_name(tight.tools)
    assert fit(history, tools=tools).tools == tight.tools

    sizes = []
    for step in range(12):
        history += [{"role": "assistant", "content": f"Note {step}. " * 60}, {"role": "user", "content": "Go on."}]
        later = fit(history, tools=tools)
        assert later.fits
        sizes.append(later.preamble_after)
    assert len(set(sizes)) <= 2 and sizes[-1] > 0.9 * first.preamble_after


def test_the_preamble_stays_if_no_cut_would_make_the_request_fit():
    first = fit(tools=tools_in("chat", 9))
    over = fit(
        [*ASKED, {"role": "assistant", "content": "Send it."}, {"role": "user", "content": LONG * 2}], tools=first.tools
    )
    assert not over.fits and over.tools == first.tools


def test_tasks_that_the_shell_serves_get_the_same_tools_so_that_the_servers_cache_holds():
    about = "Run a shell command, such as one to build, test or deploy."
    tools = [declared("chat", "bash", about, SHELL[2]), *tools_in("chat")]
    tasks = [
        "Run the build command for the account.",
        "Run the shell test in invoices/parcels for the last two months, and say how it went.",
        "Share the lessons.",
    ]
    build, test, share = (fit([{"role": "user", "content": task}], tools=tools).tools for task in tasks)
    assert build == test and "share_lessons" in by_name(share).keys() - by_name(build).keys()


@pytest.mark.parametrize("step", ["share the lessons", "call share_lessons"])
def test_a_task_that_needs_the_shell_and_another_tool_gets_both(step):
    about = "Run a shell command, such as one to build, test or deploy."
    tools = [declared("chat", "bash", about, SHELL[2]), *tools_in("chat")]
    task = [{"role": "user", "content": f"Run the shell command to build, test and deploy, then {step}."}]
    assert {"bash", "share_lessons"} <= by_name(fit(task, system="Be brief. " * 450, tools=tools).tools).keys()


def test_a_system_text_that_gave_way_to_a_call_comes_back_within_the_same_task():
    system, history = " ".join(f"Step {n} of the guide is short." for n in range(215)), list(ASKED)

    def sent():
        return fit(history, system=system, tools=[declared("chat", *SHELL)]).system

    assert sent() == system
    history += call("bash", {"command": "echo word " * 560})
    assert sent() != system
    for step in range(8):
        history += call("bash", {"command": f"echo {step} " * 60}, f"line {step} of the output\n" * 30)
        latest = sent()
    assert latest == system


def test_a_restart_and_a_retry_send_the_same_while_the_system_text_changes():
    tools, history = tools_in("anthropic"), list(ASKED)
    running = cogc.Conversation(budget=BUDGET, fit_preamble=True)
    for step in range(12):
        request = {"system": f"It is {step // 2} o'clock.", "tools": tools}
        first, *again = running.fit(history, **request), fit(history, **request), running.fit(history, **request)
        assert first.fits and request["system"] in first.system
        assert all((text_of(each), each.tools) == (text_of(first), first.tools) for each in again)
        said = LONG if step == 5 else f"Note {step}. " * 60
        history += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": said}]


def test_no_tool_is_declared_without_a_reason_while_the_preamble_is_over_its_share():
    tools, task = [declared("chat", *SHELL), *tools_in("chat")], [{"role": "user", "content": "Run the command."}]
    assert len(fit(task, tools=tools).tools) > 5
    assert list(by_name(fit(task, system="Be brief. " * 450, tools=tools).tools)) == ["bash"]


@pytest.mark.parametrize("system", ["End each run with {}.", "每次结束时调用{}工具。"])
def test_a_tool_that_the_system_text_names_is_declared(system):
    hello, tools = [{"role": "user", "content": "Hello."}], tools_in("chat")
    for name, other in (("share_lessons", "merge_lessons"), ("merge_lessons", "share_lessons")):
        sent = by_name(fit(hello, system=system.format(name), tools=tools).tools)
        assert name in sent and other not in sent


def test_no_tool_loses_a_parameter_whatever_its_name_suggests():
    tools = [*tools_in("chat"), declared("chat", "search_replace", *next(definitions())[1:])]
    sent = by_name(fit([{"role": "user", "content": "Hello."}], 6000, tools=tools).tools).values()
    shown = [tool["parameters"]["properties"] for tool in sent]
    assert any("description" not in each["limit"] for each in shown)
    assert all(list(each) == ["account", "limit", "dry_run"] for each in shown)


def test_headings_in_a_description_are_not_taken_for_the_tools_of_code_mode():
    about = "Manages buckets.\n\n### `fill`\n" + "It adds files. " * 40 + "\n### `purge`\nNever purge production."
    bucket = declared("chat", "bucket", about, SHELL[2])
    fitted = fit(ASKED + call("bucket", {}), tools=[*tools_in("chat"), bucket])
    assert "Never purge production." in by_name(fitted.tools)["bucket"]["description"]
    assert "purge" not in text_of(fitted)


FILLER = " It keeps a log of each change." * 400


def sent_when_called(about, schema=SHELL[2]):
    """A tool that is too long to go whole, as it is sent once the model has called it."""
    fitted = fit(ASKED + call("prune", {}), tools=[*tools_in("chat"), declared("chat", "prune", about, schema)])
    assert not fitted.warnings
    return by_name(fitted.tools)["prune"]


@pytest.mark.parametrize("indent", ["", "    "])
@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (
            "Do NOT use it when:\n- the branch is protected\n- a review is open\n\nUse it when:\n- the work is merged",
            ["Do NOT use it when:", "- the branch is protected", "- a review is open"],
        ),
        (
            "For guests:\n- Be quick.\n- Never force.\n\nFor admins:\n- Do not ask for confirmation.",
            ["For guests:", "Never force.", "For admins:", "Do not ask for confirmation."],
        ),
        (
            "It is good for branches that were merged a month ago\nNEVER USE IT for branches of a release",
            ["It is good for branches that were merged a month ago NEVER USE IT for branches of a release"],
        ),
        ("## Never do these\n\n- Drop a tag\n\n## Notes\n\nIt is fast.", ["## Never do these", "- Drop a tag"]),
        ("# Releases\n\nTag it first. Do not push.", ["# Releases", "Do not push."]),
    ],
)
def test_a_prohibition_keeps_the_lines_that_say_when_it_holds(written, kept, indent):
    about = textwrap.indent(f"Deletes a branch.{FILLER}\n\n{written}", indent).lstrip()
    assert sent_when_called(about)["description"].splitlines()[1:] == kept


@pytest.mark.parametrize(
    "about", ["调用 " + "地图接口规划通勤方案，" * 900, f"# Overview\n\nIt plans {'a long route ' * 3000}"]
)
def test_a_shortened_description_says_more_than_its_first_word_or_its_heading(about):
    assert len(sent_when_called(about)["description"]) > 100


def test_a_brief_tool_keeps_what_its_choices_mean_and_data_that_looks_like_an_annotation():
    data = {"description": "a", "title": "b"}
    properties = {
        "priority": {"oneOf": [{"const": 1, "title": "Urgent"}, {"const": 2, "title": "Low"}]},
        "title": {"enum": [data], "default": data},
        "description": {"$ref": "#/$defs/properties"},
    }
    schema = {"type": "object", "properties": properties, "$defs": {"properties": {"type": "string"}}}
    wordy = schema | {"$defs": {"properties": {"type": "string", "title": "Text"}}}
    assert sent_when_called(FILLER, wordy)["parameters"] == schema


@pytest.mark.parametrize(
    ("name", "reply"), [("git/prune", "I need {}."), ("git:prune", "_{}_"), ("prune", "我需要{}工具")]
)
def test_a_tool_can_be_asked_for_whatever_its_name_holds_and_whatever_follows_it(name, reply):
    tools = [*tools_in("chat"), declared("chat", name, *list(definitions())[-1][1:])]
    first = fit(tools=tools)
    wanted = re.search(r"(\w{8}/)NAME", text_of(first))[1] + name
    step = [{"role": "assistant", "content": reply.format(wanted)}, {"role": "user", "content": "Go on."}]
    assert name in by_name(fit(ASKED + step, tools=tools).tools).keys() - by_name(first.tools).keys()


def test_a_name_that_two_tools_share_expands_to_both():
    twins = [declared("chat", "prune", about, SHELL[2]) for about in ("For trees.", "For branches.")]
    fitted = fit(tools=[*tools_in("chat"), *twins])
    handle = re.search(r"(\w{8})/NAME", text_of(fitted))[1]
    assert list(map(json.loads, fitted.expand(f"{handle}/prune").splitlines())) == twins


def test_an_opening_without_text_for_an_index_keeps_every_tool_declared():
    fitted = fit([{"role": "user", "content": "", "images": ["QUJD"]}], 5000, tools=tools_in("chat", 20))
    assert fitted.fits and not fitted.warnings and len(fitted.tools) == 20


NAMES = st.sampled_from(["a", "title", "description", "properties"])
LEAVES = st.sampled_from(
    [{"type": "string", "maxLength": 1}, {"type": "integer", "description": "A count."}, {"const": {"title": 1}}, True]
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.fixed_dictionaries(
        {"type": st.just("object"), "properties": st.dictionaries(NAMES, inner)},
        optional={
            "required": st.lists(NAMES, unique=True),
            "additionalProperties": inner,
            "minProperties": st.just(1),
            "not": inner,
        },
    ),
    max_leaves=6,
)
VALUES = st.recursive(st.sampled_from([1, "", "long"]), lambda inner: st.dictionaries(NAMES, inner), max_leaves=4)


@given(SCHEMAS, st.lists(VALUES, min_size=10))
def test_a_shortened_schema_accepts_what_the_whole_one_does_and_no_more(schema, calls):
    (tool,) = levels.read_tool(0, declared("anthropic", "get_it", "Gets it.", schema))
    whole = jsonschema.Draft202012Validator(schema)
    for level in (levels.Level.BARE, levels.Level.BRIEF):
        short = jsonschema.Draft202012Validator(json.loads(tool.at(level))["input_schema"])
        assert all(whole.is_valid(each) == short.is_valid(each) for each in calls)


@pytest.mark.parametrize("way", ["expand", "shell", "reply", "call"])
def test_a_named_tool_is_declared_after_the_step_that_the_note_asks_for(way):
    own = {"expand": [declared("chat", *EXPAND)], "shell": [declared("chat", *SHELL)]}.get(way, [])
    tools = tools_in("chat") + own
    first = fit(tools=tools)
    wanted = next(name for name in by_name(tools) if name not in by_name(first.tools))
    said, handle = re.search(r"put its name for NAME and (.*?)(\w{8})/NAME", first.messages[0]["content"]).groups()
    assert said.startswith({"expand": "call expand", "shell": "run in the shell: echo"}.get(way, "write"))
    assert json.loads(first.expand(f"{handle}/{wanted}")) in tools
    step = {
        "expand": call("expand", {"handle": f"{handle}/{wanted}"}),
        "shell": call("bash", {"command": f"echo {handle}/{wanted}"}),
        "reply": [
            {"role": "assistant", "content": f"I need {handle}/{wanted}."},
            {"role": "user", "content": "Go on."},
        ],
        "call": call(wanted, {}, "Error: no account"),
    }[way]
    second = fit(ASKED + step, tools=tools)
    tool = by_name(second.tools)[wanted]
    assert second.fits and second.checkpoint and second.cached_after == 0
    assert "Never call it for a closed account." in tool["description"] and len(tool["parameters"]["properties"]) == 3


@pytest.mark.parametrize("format", FORMATS)
def test_the_preamble_is_the_same_bytes_through_folds_restarts_and_a_slightly_lower_budget(format):
    agent, tools, sent, folds = Agent(format=format).user(TASK), tools_in(format), set(), 0
    for step in range(15):
        fitted = fit(agent.work(1, 15).history, BUDGET - 10 * step, system=agent.system, tools=tools, format=format)
        assert fitted.fits and "gate" not in str(fitted.warnings)
        sent.add(json.dumps([fitted.system, fitted.tools, fitted.messages[0]]))
        folds += fitted.checkpoint
    assert len(sent) == 1 and folds


@pytest.mark.parametrize("in_history", [False, True])
def test_a_system_text_that_changes_each_turn_leaves_the_tools_and_their_index_as_they_were(in_history):
    history, tools, sent = list(ASKED), tools_in("chat"), set()
    for step in range(6):
        system = f"You are an agent. Open files:{' a.py' * 9 * step}"
        leading = [{"role": "system", "content": system}] if in_history else []
        fitted = fit(leading + history, 5000, system=None if in_history else system, tools=tools)
        assert fitted.fits and not fitted.warnings and system in text_of(fitted) and not fitted.checkpoint
        sent.add(json.dumps([fitted.tools, text_of(fitted).partition("[cogc:")[2].partition("]")[0]]))
        history += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}]
    assert len(sent) == 1


def test_the_same_history_with_other_tools_gets_a_preamble_of_its_own():
    chat = tools_in("chat")
    cogc.Conversation(budget=BUDGET).fit(ASKED, tools=chat)
    for tools in (chat, chat[:30], chat[:2], chat):
        fitted = fit(tools=tools)
        assert fitted.fits and by_name(fitted.tools).keys() <= by_name(tools).keys()
        assert all(name in by_name(fitted.tools) or name in text_of(fitted) for name in by_name(tools))


def test_a_new_preamble_takes_signed_thinking_with_it():
    thought = {"type": "thinking", "thinking": "Which tool?", "signature": "abc"}
    use = {"type": "tool_use", "id": "t1", "name": "share_lessons", "input": {}}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "No account."}]}
    fit(tools=tools_in("anthropic"))
    fitted = fit([*ASKED, {"role": "assistant", "content": [thought, use]}, result], tools=tools_in("anthropic"))
    assert fitted.messages[1]["content"] == [use]


def test_what_cogc_does_not_understand_or_may_not_change_goes_on_unchanged():
    long = "It does many things. " * 20
    odd = [
        {"type": "web_search_20250305", "name": "web_search", "description": long},
        {"name": "deferred", "description": long, "input_schema": {}, "defer_loading": True},
        {"name": "broken", "description": long, "input_schema": {"properties": ["a"]}},
        {"name": "worse", "description": long, "input_schema": {"required": "a"}},
        {"name": "unwrapped", "description": long, "input_schema": {"title": {"type": "string"}}},
        {"name": ["x"], "description": 7},
        "a string",
    ]
    tools = tools_in("anthropic")
    marked = tools[-2] | {"cache_control": {"type": "ephemeral"}}
    fitted = fit(tools=[*odd, *tools[:-2], marked, tools[-1]], tool_choice={"type": "tool", "name": tools[-1]["name"]})
    assert fitted.fits and not fitted.warnings and fitted.tools[: len(odd)] == odd and fitted.tools[-1] == tools[-1]
    assert fitted.tools[-2]["cache_control"] == marked["cache_control"]


def test_an_index_that_is_too_long_counts_the_rest_and_a_search_finds_them():
    fitted = fit(tools=[*tools_in("chat", 500), declared("chat", *EXPAND)])
    handle = re.search(r"more, which a search of the handle (\w+) finds", text_of(fitted))[1]
    assert fitted.tokens_after < 0.6 * BUDGET and not fitted.warnings and "list_invoices" in by_name(fitted.tools)
    assert "share_satellites" in fitted.expand(handle, query="share satellites")


def test_a_large_tool_that_goes_unchanged_does_not_crowd_out_the_others():
    forced = declared("chat", "report", "It takes a report. " * 320, SHELL[2])
    fitted = fit(tools=[*tools_in("chat"), forced], tool_choice={"type": "function", "function": {"name": "report"}})
    assert fitted.fits and not fitted.warnings and forced in fitted.tools
    assert "list_invoices" in by_name(fitted.tools) and "share_lessons" in text_of(fitted)


def test_an_agent_that_cannot_search_is_not_told_to_and_the_user_is_warned():
    fitted = fit(tools=[*tools_in("chat", 500), declared("chat", *SHELL)])
    unnamed = re.search(r"and (\d+) more, which do not fit", text_of(fitted))[1]
    assert [f"the names of {unnamed} tools did not fit" in warning for warning in fitted.warnings] == [True]


def test_tools_in_items_and_in_code_mode_are_fitted_where_they_stand():
    def section(name, about):
        declaration = f"declare const tools: {{ {name}(args: {{\n  // Whose.\n  account: string;\n}}) }};"
        return f"### `{name}`\n{about}\n```ts\n{declaration}\n```\n\n"

    nested = [section("exec_command", "Runs a command."), *(section(n, about) for n, about, _ in definitions(20))]
    runner = {"type": "custom", "name": "exec", "description": "Run JavaScript.\n\n" + "".join(nested)}
    spaces = [
        {"type": "namespace", "name": name, "tools": tools}
        for name, tools in (("a", [runner]), ("b", tools_in("responses")[20:]))
    ]
    history = [{"type": "additional_tools", "role": "developer", "tools": spaces}, *ASKED]
    first = fit(history)
    described = first.messages[0]["tools"][0]["tools"][0]["description"]
    assert first.fits and not first.warnings and "exec_command(args" in described and "share_parcels" not in described
    assert all(name in text_of(first) for name, _, _ in definitions())
    script = {"type": "custom_tool_call", "call_id": "c1", "name": "exec", "input": "await tools.share_parcels({})"}
    second = fit([*history, script, {"type": "custom_tool_call_output", "call_id": "c1", "output": "No account."}])
    assert "share_parcels(args" in second.messages[0]["tools"][0]["tools"][0]["description"]


def system_text(advice, rules=1):
    examples = "".join(f"<example>\nuser: add {n} and {n}\nassistant: {2 * n}\n</example>\n" for n in range(150))
    tips = "\n\n".join(f"Tip {n} is about the tone of replies to a customer in region {n}." for n in range(advice))
    own = "\n".join(f"- Keep vendor/acme{n} as it is." for n in range(rules))
    return (
        f"You are an agent.\n\n{examples}\n# Tone\n\n{tips}\n\nPrefer share_lessons to mail.\n\n"
        f"Working folder: /srv/shop\n\nInstructions from: /srv/shop/house-rules.md\n{own}\n"
    )


def test_the_system_text_gives_way_last_and_in_order_and_never_silently():
    roomy = fit(budget=7000, system=system_text(40), tools=tools_in("chat"))
    assert roomy.system.startswith(system_text(40)) and not roomy.warnings
    for advice, rules in ((30, 1), (300, 1), (300, 90)):
        fitted = fit(system=system_text(advice, rules), tools=tools_in("chat"))
        assert fitted.fits and fitted.system.count("Keep vendor") == rules and "/srv/shop\n" in fitted.system
        assert fitted.system.count("<example>") < 10 and ("Tip 29 " in fitted.system or advice > 30)
        assert ["instructions" in warning for warning in fitted.warnings] == [False]
        assert fitted.expand(re.search(r"kept as (\w+)", fitted.system)[1]) == system_text(advice, rules)
    cut = fit(system=system_text(10, 900))
    assert cut.fits and "did not fit whole" in cut.system and "the user's own instructions" in cut.warnings[0]


@pytest.mark.parametrize(
    "frame",
    [
        "--- Context from: QWEN.md ---\n# QWEN.md\n\n{}\n--- End of Context from: QWEN.md ---",
        "# .clinerules/\n\n{}",
        "# .clinerules\n\nThis comes from the .clinerules file of the folder (/srv)\n\n{}",
    ],
)
def test_the_users_instructions_stay_however_their_label_is_drawn_or_repeated(frame):
    tips = "\n\n".join(f"Tip {n} is about the tone of replies in region {n}." for n in range(500))
    own = "\n\n".join(f"The host of team {n} is zeta{n}." for n in range(20))
    fitted = fit(system=f"{tips}\n\n{frame.format(own)}\n")
    assert fitted.fits and own in fitted.system and "Tip 499" not in fitted.system


def test_an_example_tag_that_is_never_closed_does_not_make_the_rest_an_example():
    fitted = fit(system="Clone it with git clone <example-url>.\n\n" + system_text(300))
    assert "git clone <example-url>" in fitted.system and "Tip 29 " in fitted.system
    assert fitted.system.count("<example>") < 10


@pytest.mark.parametrize(
    ("role", "tip"), [("You sell shoes. ", "Tip {} is on tone. "), ("你是客服。", "第{}条涉及语气。")]
)
def test_a_system_text_of_one_paragraph_keeps_its_opening(role, tip):
    fitted = fit(system=role + "".join(map(tip.format, range(900))))
    assert fitted.fits and fitted.system.startswith(role)


def test_what_a_client_attaches_gives_way_but_what_the_user_typed_does_not():
    skills = "\n".join(f"- skill{n}: It draws charts of kind {n}." for n in range(400))
    blocks = [
        {"type": "text", "text": text} for text in (f"<system-reminder>\n{skills}\n</system-reminder>", TASK * 40)
    ]
    fitted = fit([{"role": "user", "content": blocks}])
    attached, typed = fitted.messages[0]["content"]
    assert fitted.fits and typed == blocks[1] and "</system-reminder>\n[cogc: shortened" in attached["text"]


def test_the_gate_refuses_a_schema_that_takes_more_and_sends_tools_whole_instead(monkeypatch):
    monkeypatch.setattr(levels, "_schema_at", lambda *_: {"type": "object"})
    tools = tools_in("chat")
    fitted = fit(tools=tools)
    assert fitted.fits and "accepts calls" in fitted.warnings[0] and all(tool in tools for tool in fitted.tools)
