"""How turns add to a state. Files, calls and to-dos come from the `Activity`, and the rest from what was said.

Only the user's own words make a rule, a request or an answer.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from cogc.compiler.plugins import Ranker
from cogc.conversation.history.activity import Activity
from cogc.conversation.history.messages import Message
from cogc.conversation.history.steps import Step, label
from cogc.conversation.state.state import Bounds, Item, Kind, State, bounded, without
from cogc.language.statements import BULLET, Statement, forgetting, lasting_statements, own_sentences, requests
from cogc.language.statements.relations import relation
from cogc.text.markers import GAP
from cogc.text.secrets import has_secret, redact
from cogc.text.sentences import sentences
from cogc.text.strings import one_line, single_spaced
from cogc.text.values import exact_values, is_number
from cogc.text.words import terms

OFF_THE_RECORD = "[off the record]"
# Lengths in characters. Exact values are taken only from outputs no longer than `_SHORT_OUTPUT`.
_LONGEST_SENTENCE, _LONGEST_TASK, _SHORT_OUTPUT = 400, 2000, 1500
# A message gives at most this many values, and a sentence is compared with at most twice this many rules.
_FEW = 12
# The middle of a long message is probably pasted, so only this many sentences at each end can request or withdraw.
_EDGE_SENTENCES = 40
# A question further than this from the end of a reply was not left for the user to answer.
_CLOSING_SENTENCES = 5
# A long history is bounded after every batch of this many turns, so `_Notes` never grows far past the bounds.
_STRIDE = 100


class Turn(msgspec.Struct, omit_defaults=True):
    """What the state takes from one message, with secrets redacted."""

    number: int
    # `words` is what the user typed, and `answer` what they said through a tool.
    words: str = ""
    answer: str = ""
    # The assistant's prose, and whether calls follow it.
    said: str = ""
    is_working: bool = False
    # The message's calls and files, and any items that a model found in it.
    items: tuple[Item, ...] = ()
    # The whole to-do list, if the message changed it.
    todos: tuple[Item, ...] | None = None
    output: str = ""
    # The sentences in which the user asks to forget something, and whether they take back their previous message.
    forgets: tuple[str, ...] = ()
    takes_back: bool = False

    def numbered(self, number: int) -> "Turn":
        items = tuple(replace(item, turn=number) for item in self.items)
        todos = self.todos and tuple(replace(item, turn=number) for item in self.todos)
        return replace(self, number=number, items=items, todos=todos)


def read_turns(messages: Sequence[Message], activity: Activity, state: State, start: int) -> list[Turn]:
    """The messages from `start` on as the turns that follow a state, without what is off the record."""
    steps = defaultdict(list)
    for step in activity.steps[bisect.bisect_left(activity.steps, start, key=lambda step: step.index) :]:
        steps[step.index].append(step)
    turns = [_turn(messages[index], index + 1, steps[index], activity) for index in range(start, len(messages))]
    is_private = any(item.text == OFF_THE_RECORD and item.turn == state.spoken for item in state.context)
    for turn in turns:
        if turn.words:
            _screen(turn)
            is_private = turn.words == OFF_THE_RECORD
        if is_private:
            # The assistant's reply and calls could repeat what is off the record, so only the files are kept.
            turn.answer, turn.said, turn.output, turn.todos = "", "", "", None
            turn.items = tuple(item for item in turn.items if item.kind == "file")
    return turns


def _turn(message: Message, number: int, steps: Sequence[Step], activity: Activity) -> Turn:
    turn = Turn(number, message.own_words, is_working=bool(message.calls))
    turn.said = message.prose if message.role == "assistant" else ""
    items = [Item("call", label(call.use), number, "pending") for call in message.calls if call.use.action != "todo"]
    for step in steps:
        if step.use.action == "todo":
            turn.todos = tuple(_todo(key, *entry, number) for key, entry in activity.todos.items())
        elif step.use.tool:
            status = "failed" if step.failed else "unconfirmed" if step.is_unconfirmed else "ok"
            items.append(Item("call", step.label, number, status, step.verdict))
        paths = (*step.use.read, *step.use.written, *map(activity.known_path, step.use.removed))
        items += [Item("file", path, number, effect) for path in paths if (effect := step.effect_on(path))]
    turn.items, turn.answer = tuple(items), "".join(step.answer for step in steps)
    turn.output = "\n".join(step.output for step in steps if len(step.output) <= _SHORT_OUTPUT)
    # Few turns have a secret, and one search of all their text is cheaper than one of each.
    texts = [turn.words, turn.answer, turn.said, turn.output]
    if has_secret("\n".join([*texts, *(f"{item.text}\n{item.detail}" for item in items)])):
        turn.words, turn.answer, turn.said, turn.output = map(redact, texts)
        turn.items = tuple(replace(item, text=redact(item.text), detail=redact(item.detail)) for item in items)
    return turn


def _todo(key: str, text: str, status: str, turn: int) -> Item:
    return Item("todo", redact(text), turn, "done" if status == "completed" else "open", "" if key == text else key)


def _screen(turn: Turn) -> None:
    """Take out the user's requests to forget, and all their words if they ask that these not be saved."""
    own = _own_sentences(turn.words)
    turn.forgets = tuple(filter(forgetting.asks_to_forget, own))
    for sentence in turn.forgets:
        turn.words = turn.words.replace(sentence, "").strip()
    private = [sentence for sentence in own if forgetting.asks_not_to_save(sentence)]
    turn.takes_back = bool(private) and private[0] == own[0] and forgetting.only_asks(own[0])
    if private or (turn.forgets and requests.is_small_talk(turn.words)):
        turn.words = OFF_THE_RECORD


def advanced(state: State, turns: Sequence[Turn], bounds: Bounds, ranker: Ranker, task: str = "") -> State:
    """The state after more turns, within its bounds."""
    for start in range(0, len(turns), _STRIDE):
        notes = _Notes(state)
        for turn in turns[start : start + _STRIDE]:
            if turn.forgets or turn.takes_back:
                notes = _Notes(_erased(notes.state(), turn))
            notes.read(turn)
        state = bounded(notes.state(task), bounds, ranker)
    return state


def _erased(state: State, turn: Turn) -> State:
    """The state without what a turn asks to have forgotten."""
    unwanted = [what for sentence in turn.forgets for what in forgetting.asks_to_forget(sentence)]
    state = without(state, lambda text: any(what.covers(each) for each in _sentences(text) for what in unwanted))
    if not turn.takes_back:
        return state
    items = [item for item in (*state.context, *state.constraints) if item.turn >= state.spoken]
    is_task = any(item.kind == "request" for item in items)
    taken_back = {state.task if is_task else "", state.narrative}
    return without(state, taken_back.__contains__, since=state.spoken)


class _Notes:
    """A state while turns are being added to it."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.constraints = [*state.constraints, *state.overflow]
        self.entities = {item.text: item for item in state.entities}
        self.actions = list(state.actions)
        self.context = list(state.context)
        self._live = {rule.text for rule in self.constraints if rule.status == "live"}
        # For each term, the indices of the rules that contain it. Only the first `_indexed` rules are covered.
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._indexed = 0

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

    def read(self, turn: Turn) -> None:
        self._state = replace(self._state, turns=turn.number, spoken=turn.number if turn.words else self._state.spoken)
        if turn.todos is not None:
            self.context = [*(item for item in self.context if item.kind != "todo"), *turn.todos]
        if turn.answer:
            self._answer(turn.answer)
        if turn.words == OFF_THE_RECORD:
            self._request(OFF_THE_RECORD, turn.number)
        # A slash command alone asks for nothing that could be noted.
        elif turn.words and not (turn.words.startswith("/") and len(turn.words.split()) == turn.words.count("/") == 1):
            self._user(turn.words, turn.number)
        self._assistant(turn)
        for item in turn.items:
            self._add(item)
        calls = [item.text for item in turn.items if item.status == "pending"]
        self._values([*calls, *turn.output.splitlines()], turn.number)

    def _add(self, item: Item) -> None:
        """Note an item, in place of any older item with the same text. A call that failed stays on record."""
        if item.kind == "call":
            self.actions = [*(old for old in self.actions if old.text != item.text or old.status == "failed"), item]
        elif item.kind == "file":
            was_edited = item.text in self.entities and self.entities[item.text].status == "edited"
            self.entities[item.text] = replace(item, status="edited") if was_edited and item.status == "read" else item
        elif item.status == "live":
            if item.text not in self._live and not _is_noted(item, self.constraints[-_FEW:]):
                self.constraints.append(item)
                self._live.add(item.text)
        elif not _is_noted(item, [old for old in self.context if old.kind == item.kind]):
            self.context = [*(old for old in self.context if (old.kind, old.text) != (item.kind, item.text)), item]

    def _user(self, words: str, turn: int) -> None:
        said = _edges(_sentences("".join(words.split("```")[::2])))
        # What the user only quotes or pastes withdraws nothing.
        retracting = [sentence for sentence in _own_sentences(words) if self._retract(sentence, turn)]
        lasting = list(_lasting(words, turn))
        for item in lasting:
            self._add(item)
        rest = [s for s in said if not any(BULLET.sub("", s) in item.text for item in lasting)]
        asked = [s for s in rest if BULLET.sub("", s) not in retracting and not requests.is_small_talk(s)]
        asked = [s for s in asked if not (lasting and s.endswith(":"))]
        is_answer = self._answer(words) and bool(self._state.task)
        if asked and (not is_answer or requests.moves_on(asked)):
            self._request(one_line(single_spaced(" ".join(asked[:4])), _LONGEST_SENTENCE // 2), turn)
            task = words[:_LONGEST_TASK]
            self._state = replace(self._state, task=task, goal=self._state.goal or task)
        for sentence in [s for s in rest if exact_values(s) and not s.endswith("?")][: _FEW // 2]:
            self._add(Item("mention", sentence, turn))
        self._values(said, turn)

    def _retract(self, sentence: str, turn: int) -> bool:
        """Mark the rules that a sentence withdraws and the facts that it corrects. Returns whether there were any."""
        found = False
        for place in self._rules_near(sentence):
            rule = self.constraints[place]
            if rule.status == "live" and rule.turn < turn and relation(rule.text, sentence) == "update":
                self.constraints[place], found = replace(rule, status="withdrawn", detail=sentence, until=turn), True
                self._live.discard(rule.text)
        for place, item in enumerate(self.context):
            is_standing = item.kind in ("fact", "decision", "mention") and not item.status and item.turn < turn
            if is_standing and relation(item.text, sentence) == "update":
                self.context[place], found = replace(item, status="corrected", detail=sentence, until=turn), True
                for value in exact_values(item.text):
                    if value in self.entities and value not in sentence:
                        self.entities[value] = replace(self.entities[value], status="corrected", detail=sentence)
        return found

    def _rules_near(self, sentence: str) -> list[int]:
        """The indices of the rules that a sentence may be about. Their number is capped, to avoid quadratic time."""
        count = len(self.constraints)
        if count <= 2 * _FEW:
            return list(range(count))
        for place in range(self._indexed, count):
            for term in set(terms(self.constraints[place].text)):
                self._holders[term].append(place)
        self._indexed = count
        held = sorted((self._holders[term] for term in dict.fromkeys(terms(sentence))), key=len)
        near = list(dict.fromkeys(place for places in held for place in places[: -_FEW - 1 : -1]))
        return sorted({*near[:_FEW], *range(count - _FEW, count)})

    def _answer(self, words: str) -> bool:
        waiting = [place for place, item in enumerate(self.context) if item.status == "unanswered"]
        for place in waiting:
            self.context[place] = replace(self.context[place], status="replied", detail=one_line(words))
        return bool(waiting)

    def _request(self, text: str, turn: int) -> None:
        """A new request. The one before it is answered if a reply followed it; nothing says whether it was done."""
        for place, item in enumerate(self.context):
            if item.status == "current":
                self.context[place] = replace(item, status="answered" if item.detail else "")
        self._add(Item("request", text, turn, "current"))

    def _assistant(self, turn: Turn) -> None:
        """Note the assistant's decisions, its closing question, and the start of its reply to the current request."""
        said = _sentences(turn.said)
        for sentence in [s for s in said if requests.decides(s)][-2:]:
            self._add(Item("decision", sentence, turn.number, detail="assistant"))
        closing = said[-1:] if turn.is_working else said[-_CLOSING_SENTENCES:]
        for question in [s for s in closing if requests.awaits_answer(s)][-1:]:
            self._add(Item("question", question, turn.number, "unanswered"))
        if turn.is_working or (said and not self._only_acknowledges()):
            reply = "" if turn.is_working else one_line(single_spaced(" ".join(said[:2])))
            self.context = [replace(item, detail=reply) if item.status == "current" else item for item in self.context]

    def _only_acknowledges(self) -> bool:
        """Whether the user only stated a rule or a fact. A reply to that may repeat it, so it is not noted."""
        kinds = {
            item.kind for item in (*self.constraints, *self.context, *self.actions) if item.turn >= self._state.spoken
        }
        return bool(kinds & {"rule", "preference", "fact"}) and not kinds & {"request", "call"}

    def _values(self, lines: Iterable[str], turn: int) -> None:
        found = [(value, line) for line in lines for value in exact_values(line)]
        for value, line in [pair for pair in found if len(pair[0]) > 2 or not is_number(pair[0])][:_FEW]:
            old = self.entities.get(value)
            if old is None or (old.kind == "value" and not old.status):
                self.entities[value] = Item("value", value, turn, detail=_around(value, line))


def _is_noted(item: Item, noted: Sequence[Item]) -> bool:
    """Whether an item from the same turn already contains this text, which a model may have selected again."""
    return any(old.turn == item.turn and item.text in old.text for old in noted)


def _lasting(words: str, turn: int) -> Iterator[Item]:
    taken = 0
    for each in lasting_statements(words):
        kind: Kind = "preference" if each.kind == "fact" and requests.limits_work(each.text) else each.kind
        start = _start_with_antecedent(words, each, after=taken)
        yield Item(kind, words[start : each.end], turn, "live" if kind in ("rule", "preference") else "")
        taken = each.end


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


def _own_sentences(words: str) -> list[str]:
    return _edges(
        [words[each.start : each.end] for each in own_sentences(words) if each.end - each.start <= _LONGEST_SENTENCE]
    )


def _around(value: str, line: str) -> str:
    """A value with the words on either side of it, which say what it is."""
    words = line.split()
    at = next((number for number, word in enumerate(words) if value.split()[0] in word), 0)
    start, end = max(0, at - _FEW // 2), at + _FEW
    shown = [GAP if start else "", *words[start:end], GAP if end < len(words) else ""]
    return one_line(" ".join(filter(None, shown)), _LONGEST_SENTENCE // 2)
