"""What a conversation remembers of itself: the state, how turns add to it, and the forget gate that bounds it.

Only the user's own words make a rule, a request or an answer.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from cogc.compiler.plugins import Ranker
from cogc.conversation.history.activity import updated_todos
from cogc.conversation.history.messages import Message
from cogc.conversation.history.steps import Step, label, read_step
from cogc.conversation.history.tools import Toolbox, Use
from cogc.language.statements import BULLET, Statement, lasting_statements, own_sentences, requests
from cogc.language.statements.relations import relation
from cogc.text.secrets import redact
from cogc.text.sentences import sentences
from cogc.text.strings import one_line, single_spaced
from cogc.text.values import exact_values, is_number
from cogc.text.words import terms

# A mention is a sentence of the user's that holds an exact value, and may or may not last.
Kind = Literal[
    "rule", "preference", "file", "value", "call", "request", "question", "todo", "decision", "fact", "mention"
]

# The gate weighs relevance to the task, from 0 to 1, against recency, which halves over this many turns.
_HALF_LIFE = 20
# What is still open, or costly to find out again, outlasts what is merely recent.
_BONUS_BY_STATUS = {"current": 3, "unanswered": 3, "open": 1.5, "edited": 1.5, "failed": 0.5, "withdrawn": 1}
_BONUS_BY_KIND = {"rule": 1, "file": 1, "decision": 1, "fact": 1}
_BONUS_IF_LASTING = 1
# A task's first lines say what it is about, and ranking against all of a long one is slow.
_LONGEST_QUERY = 600

_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SLASH_COMMAND = re.compile(r"/[\w:-]+")
_LONGEST_SENTENCE, _LONGEST_TASK = 400, 2000
# A message's values are taken from this much of its start, and this many at most.
_VALUE_REACH, _MOST_VALUES = 1500, 12
_MOST_FACTS = 6
# The middle of a long message is pasted material. It is read for rules, but it requests and withdraws nothing.
_EDGE_SENTENCES = 40
# A question further than this from the end of a reply was not left for the user to answer.
_CLOSING_SENTENCES = 5
# A sentence is compared with this many of the latest rules, and as many that share its rarest terms.
_RULES_COMPARED = 12
# A long history passes the forget gate this many messages at a time, so the notes never grow far past their bounds.
_STRIDE = 100
# Nearly every step adds values and a call. Once they pass a large bound this share is freed, so few steps rank them.
_SPARE, _LARGE_BOUND = 0.2, 20


class Item(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something said or done, word for word, with the turn that it comes from (counted from 1).

    Attributes:
        kind: What it is, such as `rule`, `request`, `file` or `call`.
        text: The words, the path or the call.
        turn: The place of its message in the history.
        status: What is known of it, such as `live`, `withdrawn`, `current`, `answered`, `edited` or `failed`.
        detail: A value's line, a call's outcome, the start of the reply to a request or question, the words that took
            it back, or who stated a fact or decision if the user did not.
        until: The turn that withdrew or corrected it, or 0.
    """

    kind: Kind
    text: str
    turn: int
    status: str = ""
    detail: str = ""
    until: int = 0

    @property
    def lasts(self) -> bool:
        """Whether it is a fact or decision of the user's own that still holds. No tool can find those out again."""
        return self.kind in ("fact", "decision") and not self.status and not self.detail


class Bounds(msgspec.Struct, frozen=True):
    constraints: int = 10
    entities: int = 50
    actions: int = 30
    context: int = 20


class State(msgspec.Struct, frozen=True):
    """What a thread has established, within fixed bounds. Each collection is in the order of its turns.

    Attributes:
        turns: How many turns have been read.
        goal: What the thread set out to do.
        task: What is being worked on now.
        constraints: The user's rules and preferences.
        entities: Files and values.
        actions: Tool calls.
        context: Requests, questions, decisions and facts.
        overflow: Live rules past the bound on `constraints`. They still hold, so they are never forgotten.
        narrative: A model's account of the work so far, if a model was given.
        warnings: What went wrong in the latest update, and whether rules are past their bound.
    """

    turns: int = 0
    goal: str = ""
    task: str = ""
    constraints: tuple[Item, ...] = ()
    entities: tuple[Item, ...] = ()
    actions: tuple[Item, ...] = ()
    context: tuple[Item, ...] = ()
    overflow: tuple[Item, ...] = ()
    narrative: str = ""
    warnings: tuple[str, ...] = ()

    @property
    def rules(self) -> tuple[Item, ...]:
        """Every rule and preference that still stands, within the bound or past it."""
        live = (item for item in (*self.constraints, *self.overflow) if item.status == "live")
        return tuple(sorted(live, key=lambda item: item.turn))

    @property
    def files(self) -> tuple[Item, ...]:
        """The entities that are files."""
        return tuple(item for item in self.entities if item.kind == "file")

    def to_dict(self) -> dict[str, Any]:
        """The state as JSON data."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        return fields


def advanced(
    state: State,
    turns: Sequence[tuple[int, Message]],
    bounds: Bounds,
    ranker: Ranker,
    tools: Toolbox,
    *,
    found: Sequence[Item] = (),
    task: str = "",
) -> State:
    """The state after more turns, within its bounds. `found` holds the items that a model found in them."""
    for start in range(0, len(turns), _STRIDE):
        notes = _Notes(state, tools)
        for turn, message in turns[start : start + _STRIDE]:
            notes.read(message, turn)
            notes.add(item for item in found if item.turn == turn)
        state = _forget(notes.state(task), bounds, ranker)
    return state


def _forget(state: State, bounds: Bounds, ranker: Ranker) -> State:
    """The state within its bounds."""

    def split(items: Sequence[Item], bound: int, spare: float = 0) -> tuple[tuple[Item, ...], tuple[Item, ...]]:
        items = sorted(items, key=lambda item: item.turn)
        if len(items) <= bound:
            return tuple(items), ()
        scores = importance(items, state, ranker)
        kept = set(
            sorted(range(len(items)), key=lambda n: (-scores[n], -n))[
                : bound - int(spare * bound) * (bound >= _LARGE_BOUND)
            ]
        )
        return tuple(items[n] for n in sorted(kept)), tuple(item for n, item in enumerate(items) if n not in kept)

    # Live rules come first. A withdrawn one that finds no place goes on as context, or it would seem to stand again.
    rules = (*state.constraints, *state.overflow)
    live, overflow = split([rule for rule in rules if rule.status == "live"], bounds.constraints)
    withdrawn, past = split([rule for rule in rules if rule.status != "live"], bounds.constraints - len(live))
    return replace(
        state,
        constraints=tuple(sorted((*live, *withdrawn), key=lambda item: item.turn)),
        overflow=overflow,
        entities=split(state.entities, bounds.entities, _SPARE)[0],
        actions=split(state.actions, bounds.actions, _SPARE)[0],
        context=split((*state.context, *past), bounds.context)[0],
    )


def importance(items: Sequence[Item], state: State, ranker: Ranker) -> list[float]:
    relevance = ranker.rank(state.task[:_LONGEST_QUERY], [f"{item.text} {item.detail}" for item in items])
    return [
        match
        + 0.5 ** ((state.turns - item.turn) / _HALF_LIFE)
        + _BONUS_IF_LASTING * item.lasts
        + _BONUS_BY_STATUS.get(item.status, 0)
        + _BONUS_BY_KIND.get(item.kind, 0)
        for item, match in zip(items, relevance, strict=True)
    ]


class _Notes:
    """A state while turns are being added to it."""

    def __init__(self, state: State, tools: Toolbox) -> None:
        self._state, self._tools = state, tools
        self.constraints = [*state.constraints, *state.overflow]
        self.entities = {item.text: item for item in state.entities}
        self.actions = list(state.actions)
        self.context = list(state.context)
        self._live = {rule.text for rule in self.constraints if rule.status == "live"}
        # For a term, the places of the rules that have it. Only the first `_indexed` rules are in it.
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._indexed = 0
        self._withdrawn: list[Item] = []

    def state(self, task: str = "") -> State:
        """All that was noted, which the forget gate has yet to bound."""
        return replace(
            self._state,
            task=redact(task)[:_LONGEST_TASK] or self._state.task,
            constraints=tuple(self.constraints),
            overflow=(),
            entities=tuple(self.entities.values()),
            actions=tuple(self.actions),
            context=tuple(self.context),
        )

    def read(self, message: Message, turn: int) -> None:
        self._state = replace(self._state, turns=turn)
        for call in message.calls:
            self._call(call.use, turn)
        for result in message.results:
            if result.call is not None:
                self._result(read_step(result, turn - 1, self._tools), turn)
        if message.role == "assistant":
            self._assistant(message, turn)
        elif message.own_words and not _SLASH_COMMAND.fullmatch(message.own_words):
            self._user(redact(message.own_words), turn)

    def add(self, items: Iterable[Item]) -> None:
        """Items that a model found. One that is already noted keeps its status."""
        for item in items:
            known = self.constraints if item.kind == "rule" else (*self.constraints, *self.context)
            if not any(item.text in old.text and item.turn == old.turn for old in known):
                self._add(item)

    def _user(self, words: str, turn: int) -> None:
        said = _edges(_sentences(_FENCED.sub("", words)))
        # What the user only quotes or pastes withdraws nothing.
        for sentence in _edges([words[a:b] for a, b, _ in own_sentences(words) if b - a <= _LONGEST_SENTENCE]):
            self._retract(sentence, turn)
        retracting = {
            item.detail for item in (*self.context, *self._withdrawn[-_EDGE_SENTENCES:]) if item.until == turn
        }
        lasting = _lasting(words, turn)
        for item in lasting:
            self._add(item)
        rest = [s for s in said if not any(BULLET.sub("", s) in item.text for item in lasting)]
        asked = [s for s in rest if BULLET.sub("", s) not in retracting and not requests.is_small_talk(s)]
        asked = [s for s in asked if not (lasting and s.endswith(":"))]
        is_answer = self._answer(words) and bool(self._state.task)
        if asked and (not is_answer or requests.moves_on(asked)):
            self._request(words, asked, turn)
        for sentence in [s for s in rest if exact_values(s) and not s.endswith("?")][:_MOST_FACTS]:
            self._add(Item("mention", sentence, turn))
        self._values(said, turn)

    def _add(self, item: Item) -> None:
        if item.status != "live":
            self.context = [old for old in self.context if (old.kind, old.text) != (item.kind, item.text)] + [item]
        elif item.text not in self._live:
            self.constraints.append(item)
            self._live.add(item.text)

    def _retract(self, sentence: str, turn: int) -> None:
        """Mark the rules that a sentence withdraws and the facts that it corrects."""
        for place in self._rules_near(sentence):
            rule = self.constraints[place]
            if rule.status == "live" and rule.turn < turn and relation(rule.text, sentence) == "update":
                self.constraints[place] = replace(rule, status="withdrawn", detail=sentence, until=turn)
                self._withdrawn.append(self.constraints[place])
                self._live.discard(rule.text)
        for place, item in enumerate(self.context):
            is_standing = item.kind in ("fact", "decision", "mention") and not item.status and item.turn < turn
            if is_standing and relation(item.text, sentence) == "update":
                self.context[place] = replace(item, status="corrected", detail=sentence, until=turn)
                for value in exact_values(item.text):
                    if value in self.entities and value not in sentence:
                        self.entities[value] = replace(self.entities[value], status="corrected", detail=sentence)

    def _rules_near(self, sentence: str) -> list[int]:
        """The places of the rules that a sentence may be about. They are few, so the time is linear in the rules."""
        count = len(self.constraints)
        if count <= 2 * _RULES_COMPARED:
            return list(range(count))
        for place in range(self._indexed, count):
            for term in _terms(self.constraints[place].text):
                self._holders[term].append(place)
        self._indexed = count
        held = sorted((self._holders[term] for term in _terms(sentence)), key=len)
        near = list(dict.fromkeys(place for places in held for place in places[: -_RULES_COMPARED - 1 : -1]))
        return sorted({*near[:_RULES_COMPARED], *range(count - _RULES_COMPARED, count)})

    def _answer(self, words: str) -> bool:
        waiting = [place for place, item in enumerate(self.context) if item.status == "unanswered"]
        for place in waiting:
            self.context[place] = replace(self.context[place], status="replied", detail=one_line(words))
        return bool(waiting)

    def _request(self, words: str, asked: list[str], turn: int) -> None:
        """A new request. The one before it is answered if a reply followed it; nothing says whether it was done."""
        for place, item in enumerate(self.context):
            if item.status == "current":
                self.context[place] = replace(item, status="answered" if item.detail else "")
        self._add(Item("request", one_line(single_spaced(" ".join(asked[:4])), 200), turn, "current"))
        task = words[:_LONGEST_TASK]
        self._state = replace(self._state, task=task, goal=self._state.goal or task)

    def _assistant(self, message: Message, turn: int) -> None:
        prose = redact(message.prose)
        said, is_working = _sentences(prose), bool(message.calls)
        if requests.decides(prose):
            for sentence in [s for s in said if requests.decides(s)][-2:]:
                self._add(Item("decision", sentence, turn, detail="assistant"))
        for question in [s for s in said[-1 if is_working else -_CLOSING_SENTENCES :] if requests.awaits_answer(s)][
            -1:
        ]:
            self._add(Item("question", question, turn, "unanswered"))
        reply = "" if is_working else one_line(single_spaced(" ".join(said[:2])))
        for place, item in enumerate(self.context):
            if item.status == "current" and item.detail != reply and (reply or is_working):
                self.context[place] = replace(item, detail=reply)

    def _call(self, use: Use, turn: int) -> None:
        if use.action != "todo":
            line = redact(label(use))
            self.actions = [old for old in self.actions if old.text != line or old.status == "failed"]
            self.actions.append(Item("call", line, turn, "pending"))
            self._values([line], turn)

    def _result(self, step: Step, turn: int) -> None:
        if step.use.action == "todo":
            self._todos(step, turn)
        if step.answer:
            self._answer(redact(step.answer))
        line = redact(step.label)
        for place, action in enumerate(self.actions):
            if action.status == "pending" and action.text == line:
                status = "failed" if step.failed else "ok"
                self.actions[place] = replace(action, status=status, detail=redact(step.verdict))
                break
        for path in () if step.failed else (*step.use.read, *step.use.written):
            is_edited = path in step.use.written or (path in self.entities and self.entities[path].status == "edited")
            self.entities[path] = Item("file", path, turn, "edited" if is_edited else "read")
        if len(step.output) <= _VALUE_REACH:
            self._values(redact(step.output).splitlines(), turn)

    def _todos(self, step: Step, turn: int) -> None:
        known = [item for item in self.context if item.kind == "todo"]
        todos = {item.detail or item.text: (item.text, "completed" if item.status == "done" else "") for item in known}
        self.context = [item for item in self.context if item.kind != "todo"]
        for key, (text, status) in updated_todos(todos, step).items():
            self.context.append(
                Item("todo", redact(text), turn, "done" if status == "completed" else "open", key * (key != text))
            )

    def _values(self, lines: Iterable[str], turn: int) -> None:
        found = [(value, line) for line in lines for value in exact_values(line[:_VALUE_REACH])]
        for value, line in [pair for pair in found if len(pair[0]) > 2 or not is_number(pair[0])][:_MOST_VALUES]:
            old = self.entities.get(value)
            if old is None or (old.kind == "value" and not old.status):
                self.entities[value] = Item("value", value, turn, detail=_around(value, line))


@functools.lru_cache(maxsize=4096)
def _terms(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(terms(text)))


def _lasting(words: str, turn: int) -> list[Item]:
    items, taken = [], 0
    for each in lasting_statements(words):
        kind: Kind = "preference" if each.kind == "fact" and requests.limits_work(each.text) else each.kind
        start = _start_with_antecedent(words, each, after=taken)
        items.append(Item(kind, words[start : each.end], turn, "live" if kind in ("rule", "preference") else ""))
        taken = each.end
    return items


def _start_with_antecedent(words: str, statement: Statement, *, after: int) -> int:
    """A rule about "this decorator" means nothing without the sentence before it, which names the decorator."""
    if not (pointed_at := requests.pointed_at(statement.text)):
        return statement.start
    # Only within its own line, so that nothing pasted above it comes along.
    line = max(after, words.rfind("\n", after, statement.start) + 1)
    for start, end in list(sentences(words, line, statement.start))[-1:]:
        if end - start <= _LONGEST_SENTENCE and pointed_at.intersection(terms(words[start:end])):
            return start
    return statement.start


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences(text) if end - start <= _LONGEST_SENTENCE]


def _edges(said: list[str]) -> list[str]:
    return said[:_EDGE_SENTENCES] + said[_EDGE_SENTENCES:][-_EDGE_SENTENCES:]


def _around(value: str, line: str, reach: int = 60) -> str:
    """The whole words on either side of a value, which say what it is."""
    at = line.find(value)
    start = line.find(" ", at - reach, at) + 1 if at > reach else 0
    end = (
        line.rfind(" ", at + len(value), at + len(value) + reach) if len(line) > at + len(value) + reach else len(line)
    )
    start, end = start or (at if at > reach else 0), max(end, at + len(value))
    return f"{'[…] ' * bool(start)}{line[start:end].strip()}{' […]' * (end < len(line))}"
