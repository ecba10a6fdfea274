"""The first step of a plan: shortening a preamble that leaves too little of the budget for the work.

A change to the preamble makes the server read the whole request again, so one that was sent stays as it is for as long
as it can.
"""

import dataclasses
import re
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from cogc.compiler.handles import Original
from cogc.compiler.sources import Source
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Call, Text
from cogc.conversation.plan.journal import Plan
from cogc.conversation.plan.outgoing import Outgoing
from cogc.conversation.plan.turn import SMALL_EXCERPT, Policy, Turn
from cogc.conversation.preamble.choice import Choice, matches_for, relevance
from cogc.conversation.preamble.levels import Level, Tool, read_tool, tool_names, with_nested
from cogc.conversation.preamble.preamble import Preamble, Shortened, digest_of
from cogc.conversation.preamble.system import INSTRUCTIONS_SHARE, instructions_in, shorten_texts


class Shares(NamedTuple):
    """Fractions of the budget."""

    # A preamble larger than this is shortened, and this is its target size.
    usual: float = 0.5
    # If the preamble is still larger than this once the tools are shortened, the system text is shortened too.
    most: float = 0.75
    # The minimum for tools beyond the essential ones. A smaller change of size is not worth choosing the tools again.
    least_choice: float = 0.08
    # The minimum for the system text.
    least_text: float = 0.2


_SHARES = Shares()
# An agent can do nothing without these, whatever the task's words are. The most needed comes first.
_BASIC_ACTIONS = ("expand", "wrap", "run", "read", "write", "search")
# This many of the most recently used tools get `Level.BRIEF` before the budget goes to less essential ones.
_LATEST_USED = 5
_LONGEST_TASK = 4000
_WORD = re.compile(r"[\w.-]*\w")


def fit_preamble(turn: Turn, plan: Plan) -> Plan:
    """The plan with the preamble that was sent last, or with a new one if that is due."""
    given = turn.request.given
    if given is None or turn.policy.server_held:
        return replace(plan, preamble=None)
    if not is_due(turn.request, turn.policy, plan, turn.new):
        return plan
    last = turn.request.shortened(plan)
    keeps_tools = not turn.policy.is_plain and not _needs_new_tools(turn.request, turn.policy, plan, turn.new)
    new, warnings = _shortened(turn, given, plan.preamble if keeps_tools else None)
    if last and new and (last.tools, last.texts) == (new.tools, new.texts):
        return plan
    return replace(plan, preamble=new, warnings=plan.warnings + warnings)


def is_due(request: Outgoing, policy: Policy, plan: Plan, new: range) -> bool:
    """Whether the plan's preamble must be fitted anew, now that the `new` messages have come.

    One that went out whole stays until the request is over its budget. A shortened one stays until the client changes
    it, or its tools must be chosen again.
    """
    if request.given is None or policy.server_held:
        return False
    if plan.preamble is None:
        may_change = not new.start or request.size(plan) > policy.budget
        return may_change and _is_too_large(request.given, policy.budget)
    return request.shortened(plan) is None or _needs_new_tools(request, policy, plan, new)


def _is_too_large(given: Preamble, budget: int) -> bool:
    return given.tokens > _SHARES.usual * budget or _crowds_out(given, given.tokens, budget)


def _crowds_out(given: Preamble, size: int, budget: int) -> bool:
    """Whether the text that cannot be shortened fits beside a smaller preamble, but not beside one of this size."""
    return _SHARES.least_text * budget <= budget - given.protected_tokens < size + SMALL_EXCERPT


def _available(given: Preamble, budget: int) -> int:
    """The budget less the text that cannot be shortened, or `_SHARES.usual` of the budget if almost nothing is left.

    It is rounded, so that short tasks all get the same preamble, which the server may still have in its cache.
    """
    left = budget - given.protected_tokens // SMALL_EXCERPT * SMALL_EXCERPT
    return left if left >= _SHARES.least_text * budget else int(_SHARES.usual * budget)


def _needs_new_tools(request: Outgoing, policy: Policy, plan: Plan, new: range) -> bool:
    """Whether the tools must be chosen again. A small change to the system text, such as the time, is no reason."""
    history, budget, given, last = request.history, policy.budget, request.given, plan.preamble
    if given is None or last is None:
        return True
    size, has_changed = given.tokens - last.saved, last.source != given.digest
    # The client has changed the tools, or its text has grown or shrunk much.
    if has_changed and last.tools_source != given.tools_digest:
        return True
    if has_changed and abs(given.text_tokens - last.text_tokens) > _SHARES.least_choice * budget:
        return True
    # The budget has doubled, or what it leaves for the turns has halved.
    if budget != last.budget and (budget - size < (last.budget - size) / 2 or budget > 2 * last.budget):
        return True
    if _asked_for(history, new, last.waiting, last.handle):
        return True
    # The other reasons wait until a fold is due, since that is a rewrite anyway. If the client's preamble has changed,
    # `request.size` counts it whole, so the last saving is subtracted here.
    if request.size(plan) - (last.saved if has_changed else 0) <= budget:
        return False
    available = _available(given, budget)
    if available < last.available and _crowds_out(given, size, budget):
        return True
    # Choose again if much of the space reserved for protected text is free again, or the user has set another task.
    has_regained = last.reserved - (budget - available) > _SHARES.least_choice * budget
    return has_regained or last.task != digest_of(history.task)


def _shortened(turn: Turn, given: Preamble, last: Shortened | None) -> tuple[Shortened | None, tuple[str, ...]]:
    """This request's preamble and warnings, with the tools of `last` if it is given. None if it stays whole."""
    history, count, budget = turn.history, given.meter.text, turn.policy.budget
    if not (last or _is_too_large(given, budget)):
        return None, ()
    warnings: tuple[str, ...] = ()
    if last:
        new = replace(last, source=given.digest, since=len(history), texts={})
    else:
        reserved = budget - _available(given, budget)
        new = Shortened(given.digest, digest_of(history.task), budget, len(history), reserved=reserved)
        new = replace(new, tools_source=given.tools_digest, text_tokens=given.text_tokens)
        new, warnings = _fit_tools(turn, given, new)

    tool_tokens = given.tool_tokens - given.saved_by(new) + count(new.note)
    texts: dict[int, str] = {}
    if given.text_tokens + tool_tokens > _SHARES.most * new.available:
        texts, on_texts = _fit_texts(turn, given, new.available, tool_tokens, new.absent)
        warnings += on_texts
    if new.note and given.texts:
        # The index of tools follows the system text. Without one, it follows the task.
        holder = max(range(len(given.texts)), key=lambda n: (given.texts[n].kind == "system", n))
        texts[holder] = f"{texts.get(holder, given.texts[holder].text)}\n\n{new.note}"
    new = replace(new, texts=texts)
    saved = given.saved_by(new)
    return (replace(new, saved=saved), warnings) if saved > 0 else (None, ())


def _fit_tools(turn: Turn, given: Preamble, new: Shortened) -> tuple[Shortened, tuple[str, ...]]:
    """The preamble with its tools shortened and the note that says so, and its warnings."""
    history, count = turn.history, given.meter.text
    read = (read_tool(place, each) for place, each in enumerate(given.tools))
    tools = [tool for some in read if some and some[0].name not in given.forced for tool in some]
    if not tools:
        return new, ()
    if not given.texts:
        # A request that opens with only a picture has no text to hold the index, so every tool stays declared.
        tools = [dataclasses.replace(tool, least=max(tool.least, Level.BARE)) for tool in tools]
    wholes = [tool.at(Level.WHOLE) for tool in tools]
    if turn.policy.is_plain:
        tools = [tool.only_whole() for tool in tools]
    # Tools of two namespaces may share a name. Asking for it shows and declares both.
    by_name: dict[str, list[str]] = {}
    for tool, whole in zip(tools, wholes, strict=True):
        by_name.setdefault(tool.name, []).append(whole)
    sources = tuple(Source(name, "\n".join(namesakes)) for name, namesakes in by_name.items())
    handle = turn.engine.keep(Original(sources, "the client's tools"))

    used = _asked_for(history, range(len(history)), by_name, handle)
    actions = {tool.name: history.tools.entry(tool.name).action for tool in tools}
    actions |= {turn.request.declared.expand_tool: "expand"}
    basic = [name for action in _BASIC_ACTIONS for name in actions if actions[name] == action]
    first = dict.fromkeys([*used[:1], *basic, *used[:_LATEST_USED]])
    task = _task(history)
    likely = {*first, *used, *turn.request.declared.working, *tool_names(task)}
    general = basic if "run" in actions.values() else []
    matches = matches_for(task, tools, turn.engine.ranker, general)
    scores = relevance(tools, matches, likely=likely, mentioned=given.mentioned)
    choice = Choice(tools, list(first), scores, count)

    unchanged = max(0, given.tool_tokens - sum(map(count, wholes)))
    fixed = unchanged + count(_note(turn, handle, ["NAME"], 1))
    essential = fixed + choice.essential_tokens + _SHARES.least_choice * new.available
    usual = _SHARES.usual * new.available
    # What goes unchanged, such as a reply's schema, may exceed the usual share, or it would crowd out the other tools.
    beside_text = _SHARES.most * new.available - min(given.text_tokens, _SHARES.least_text * new.available)
    most = min(usual + unchanged, beside_text)
    if given.tool_tokens <= (quota := int(max(usual - given.text_tokens, min(most, essential)))):
        return new, ()
    # If the agent has a shell and the preamble is over its usual share, spare tokens do not go to irrelevant tools.
    fills = not general or given.text_tokens + quota <= usual
    levels = list(zip(tools, choice.levels(quota - fixed, fills=fills), strict=True))
    named = [tool.name for tool, level in levels if level is Level.NAMED]
    absent = tuple(tool.name for tool, level in levels if not level)
    waiting = tuple(tool.name for tool, level in levels if not level or level < Level.BRIEF)
    unnamed = len(absent) - len(named)
    note = _note(turn, handle, list(dict.fromkeys(named)), unnamed)
    new = replace(new, tools=_definitions(levels), handle=handle, waiting=waiting, note=note, absent=absent)
    if unnamed and not _can_expand(turn):
        return new, (f"the names of {unnamed:,} tools did not fit, and the agent has no expand tool to find them with",)
    return new, ()


def _task(history: History) -> str:
    """The user's latest and opening requests. Both are used, since the latest may be a line that a client added."""
    said = (history.task, *(message.own_words for message in history.messages[: history.opening]))
    return "\n".join(text[:_LONGEST_TASK] for text in dict.fromkeys(said))


def _definitions(levels: Sequence[tuple[Tool, Level | None]]) -> dict[int, str]:
    """What `Shortened.tools` holds."""
    changed: dict[int, str] = {}
    for place, group in groupby(levels, key=lambda each: each[0].place):
        (tool, level), *nested = group
        if nested:
            sections = [each.at(its_level) for each, its_level in nested if its_level]
            changed[place] = with_nested(tool.at(level or Level.BRIEF), sections)
        elif level is not Level.WHOLE:
            changed[place] = tool.at(level) if level else ""
    return changed


def _asked_for(history: History, indices: range, names: Collection[str], handle: str) -> list[str]:
    """Those of the tools that the model calls or expands in these messages, the latest first.

    A call or a reply that contains the handle counts as asking for every tool that it names.
    """
    asked: list[str] = []
    for message in (history.messages[index] for index in reversed(indices)):
        for part in message.parts if message.role == "assistant" else ():
            if isinstance(part, Call):
                asked += [part.name, part.name.rpartition(".")[2], part.use.tool]
            is_expansion = isinstance(part, Call) and part.use.is_expansion
            if isinstance(part, Call | Text) and (is_expansion or handle in part.text):
                pieces = part.text.split(f"{handle}/")
                # A name may hold a slash, and in Chinese no space ends it, so take the longest after the handle.
                asked += [max(filter(piece.startswith, names), key=len, default="") for piece in pieces[1:]]
                asked += _WORD.findall(" ".join(pieces))
    known = set(names)
    return [name for name in dict.fromkeys(asked) if name in known]


def _note(turn: Turn, handle: str, named: Sequence[str], unnamed: int) -> str:
    """The note that lists the undeclared tools, and tells this agent how to get one declared.

    Some servers allow calls only to declared tools, so the agent is never told to call an undeclared one.
    """
    declared, command, wanted = turn.request.declared, turn.policy.expand_command, f"{handle}/NAME"
    if declared.expand_tool:
        way = f'call {declared.expand_tool} with the handle "{wanted}"'
    elif declared.can_run:
        way = f"run in the shell: {command or 'echo'} {wanted}"
    else:
        way = f"write {wanted} in your reply, or as an argument of any call"
    if not (named or unnamed):
        return f"[cogc: the tools are described in short{f'. For all about one, {way}' if _can_expand(turn) else ''}]"
    rest = "do not fit in this list, and which you cannot search for"
    if _can_expand(turn):
        rest = f"a search of the handle {handle} finds"
    more = [f"and {unnamed} more, which {rest}"] if unnamed else []
    return (
        f"[cogc: these further tools are not declared yet: {', '.join([*named, *more])}. "
        f"To have one declared for your next step, put its name for NAME and {way}]"
    )


def _can_expand(turn: Turn) -> bool:
    declared = turn.request.declared
    return bool(declared.expand_tool or (declared.can_run and turn.policy.expand_command))


def _fit_texts(
    turn: Turn, given: Preamble, budget: int, tool_tokens: int, absent: Collection[str]
) -> tuple[dict[int, str], tuple[str, ...]]:
    """The shortened texts and their warning. The user's instructions get more than the usual share if they need it."""
    history, count = turn.history, given.meter.text
    own = sum(
        count(each.text[start:end]) for each in given.texts for start, end in instructions_in(each, history.tools)
    )
    least = _SHARES.least_text * budget
    for_instructions = min(own / INSTRUCTIONS_SHARE + least, _SHARES.most * budget - tool_tokens)
    quota = int(max(_SHARES.usual * budget - tool_tokens, least, for_instructions))
    cut = shorten_texts(given.texts, quota, turn.engine, history.tools, task=_task(history), absent=set(absent))
    if not cut.texts:
        return {}, ()
    warning = (
        f"the system text takes {given.text_tokens:,} tokens of a budget of {turn.policy.budget:,}, so it was shortened"
    )
    if not cut.has_all_instructions:
        warning += ", and the user's own instructions did not fit whole"
    return {number: turn.offer.worded(text) for number, text in cut.texts.items()}, (warning,)
