"""State from turns, with no model. Only the user's own words make a rule, a request or an answer."""

import functools
import re
from collections.abc import Iterable

from msgspec.structs import replace

from cogc.conversation import calls, progress
from cogc.conversation.messages import Call, Message, Result
from cogc.conversation.state import Item, Kind, State
from cogc.language.relations import relation, withdraws
from cogc.language.statements import BULLET, Statement, lasting_statements, own_sentences
from cogc.text.secrets import redact
from cogc.text.sentences import sentences
from cogc.text.values import exact_values, is_number
from cogc.text.words import terms

_CORRECTS = re.compile(
    r"\b(?:actually|correction|instead|i meant|sorry|wrong|is now|are now|changed?|moved|make (?:it|that)|, not)\b"
    r"|改成|更正",
    re.IGNORECASE,
)
_DECIDES = re.compile(
    r"\b(?:(?:i|we)(?: have|'ve)? (?:decided|chose|settled on)|(?:i|we)(?:'ll| will) (?:go with|use)|decision:"
    r"|root cause|the (?:bug|problem|issue|fix) is)",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"\b(?:this|these|those) (\w+)", re.IGNORECASE)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# A fact that limits what will do ("I only eat kosher", "we prefix all names") binds later work as a preference does.
_LIMITS = re.compile(
    r"\b(?:only|exclusively|never|always|strictly|avoid\w*|prefer\w*|allerg\w+|intoleran\w+|vegan|vegetarian|diet"
    r"|conventions?|(?:do not|don['’]t|cannot|can['’]t) (?!have|know|remember|see|find)|we \w+ (?:all|every) )\b",
    re.IGNORECASE,
)
_LONGEST_SENTENCE, _LONGEST_TASK = 400, 2000
# A message's values are taken from this much of its start, and this many at most: state is no index of everything.
_VALUE_REACH, _MOST_VALUES = 1500, 12
_MOST_FACTS = 6
# The middle of a long message is pasted material. It is read for rules, but asks for and takes back nothing.
_EDGE_SENTENCES = 40
# A question further than this from the end of a reply was not left for the user to answer.
_CLOSING_SENTENCES = 5


class Notes:
    """A state while it is being added to."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.constraints = [*state.constraints, *state.overflow]
        self.entities = {item.text: item for item in state.entities}
        self.actions = list(state.actions)
        self.context = list(state.context)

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
        for part in message.parts:
            if part.kind == "call":
                self._call(part, turn)
            elif part.kind == "result":
                self._result(part, turn)
        if message.role == "assistant":
            self._assistant(message, turn)
        elif words := message.own_words:
            self._user(redact(words), turn)

    def add(self, items: Iterable[Item]) -> None:
        """Items that a model found. One that is already noted keeps its status."""
        for item in items:
            known = self.constraints if item.kind == "rule" else (*self.constraints, *self.context)
            if not any(item.text in old.text and item.turn == old.turn for old in known):
                self._add(item)

    def _user(self, words: str, turn: int) -> None:
        said = _edges(_sentences(_FENCED.sub("", words)))
        # What the user only quotes or pastes takes nothing back.
        own = _edges([words[start:end] for start, end, _ in own_sentences(words) if end - start <= _LONGEST_SENTENCE])
        retracting = [sentence for sentence in own if self._retract(sentence, turn)]
        lasting = _lasting(words, turn)
        for item in lasting:
            self._add(item)
        rest = [s for s in said if not any(BULLET.sub("", s) in item.text for item in lasting)]
        asked = [order for sentence in retracting for order in progress.asked_instead(sentence)]
        asked += [s for s in rest if BULLET.sub("", s) not in retracting and progress.says_something(s)]
        asked = [s for s in asked if not (lasting and s.endswith(":"))]
        is_answer = self._answer(words) and self._open_request() is not None
        if asked and (not is_answer or progress.moves_on(asked)):
            self._request(asked, turn)
            self._state = replace(
                self._state, task=words[:_LONGEST_TASK], goal=self._state.goal or words[:_LONGEST_TASK]
            )
        for sentence in [s for s in rest if exact_values(s) and not s.endswith("?")][:_MOST_FACTS]:
            self._add(Item("mention", sentence, turn))
        self._values(said, turn)

    def _add(self, item: Item) -> None:
        if item.status != "live":
            self.context = [old for old in self.context if (old.kind, old.text) != (item.kind, item.text)] + [item]
        elif not any(old.status == "live" and old.text == item.text for old in self.constraints):
            self.constraints.append(item)

    def _retract(self, sentence: str, turn: int) -> bool:
        """Mark what a sentence withdraws, corrects or cancels. Returns whether there was any such thing."""
        before = (*self.constraints, *self.context)
        for place, rule in enumerate(self.constraints):
            if rule.status == "live" and rule.turn < turn and rule.text != sentence and withdraws(sentence, rule.text):
                self.constraints[place] = replace(rule, status="withdrawn", detail=sentence)
        for place, item in enumerate(self.context):
            is_standing = item.kind in ("fact", "decision", "mention") and not item.status and item.turn < turn
            if is_standing and _corrects(sentence, item.text):
                self.context[place] = replace(item, status="corrected", detail=sentence)
                self._correct_values(item.text, sentence)
        if (request := self._cancelled_by(sentence)) is not None:
            self.context[request] = replace(self.context[request], status="cancelled")
        return before != (*self.constraints, *self.context) or progress.calls_off_the_last(sentence)

    def _correct_values(self, was: str, now: str) -> None:
        for value in exact_values(was):
            if value in self.entities and value not in now:
                self.entities[value] = replace(self.entities[value], status="corrected", detail=now)

    def _cancelled_by(self, sentence: str) -> int | None:
        if any(item.status == "unanswered" and progress.approves(sentence, item.text) for item in self.context):
            return None
        for age, place in enumerate(reversed(self._requests())):
            request = self.context[place]
            # Work that was reported finished has happened, whatever the user now wishes.
            if not request.detail and progress.calls_off(sentence, request.text, is_last=age == 0):
                return place
        return None

    def _requests(self) -> list[int]:
        return [place for place, item in enumerate(self.context) if item.kind == "request"]

    def _answer(self, words: str) -> bool:
        waiting = [place for place, item in enumerate(self.context) if item.status == "unanswered"]
        for place in waiting:
            self.context[place] = replace(self.context[place], status="replied", detail=calls.one_line(words))
        return bool(waiting)

    def _open_request(self) -> int | None:
        return next((place for place, item in enumerate(self.context) if item.status == "current"), None)

    def _request(self, asked: list[str], turn: int) -> None:
        for place in self._requests()[-1:]:
            last = self.context[place]
            if last.status == "current" or (last.status == "done" and progress.is_complaint(asked[0])):
                self.context[place] = replace(last, status="not finished", detail="")
        self._add(Item("request", calls.one_line(" ".join(" ".join(asked[:4]).split()), 200), turn, "current"))

    def _assistant(self, message: Message, turn: int) -> None:
        if not (prose := redact(message.prose)):
            return
        said = _sentences(prose)
        if _DECIDES.search(prose):
            for sentence in [s for s in said if _DECIDES.search(s)][-2:]:
                self._add(Item("decision", sentence, turn, detail="assistant"))
        is_working = bool(message.calls)
        questions = [s for s in said[-1 if is_working else -_CLOSING_SENTENCES :] if progress.awaits_answer(s)]
        for question in questions[-1:]:
            self._add(Item("question", question, turn, "unanswered"))
        if not is_working and (place := self._open_request()) is not None:
            request = self.context[place]
            if (report := progress.finish(request.text, said, asks=bool(questions))) is not None:
                self.context[place] = replace(request, status="done", detail=calls.one_line(report))

    def _call(self, call: Call, turn: int) -> None:
        if (plan := calls.todos(call)) is not None:
            self.context = [item for item in self.context if item.kind != "todo"]
            self.context += [Item("todo", redact(text), turn, "done" if done else "open") for text, done in plan]
            return
        label = redact(calls.label(call))
        self.actions = [old for old in self.actions if old.text != label or old.status == "failed"]
        self.actions.append(Item("call", label, turn, "pending"))
        self._values([label], turn)

    def _result(self, result: Result, turn: int) -> None:
        if result.call is None:
            return
        failed, line = calls.outcome(result)
        label = redact(calls.label(result.call))
        for place, action in enumerate(self.actions):
            if action.status == "pending" and action.text == label:
                self.actions[place] = replace(action, status="failed" if failed else "ok", detail=redact(line))
                break
        for path, use in () if failed else calls.files(result.call):
            was_edited = path in self.entities and self.entities[path].status == "edited"
            self.entities[path] = Item("file", path, turn, "edited" if was_edited else use)
        if len(result.text) <= _VALUE_REACH:
            self._values(redact(result.text).splitlines(), turn)

    def _values(self, lines: Iterable[str], turn: int) -> None:
        found = [(value, line) for line in lines for value in exact_values(line[:_VALUE_REACH])]
        for value, line in [pair for pair in found if len(pair[0]) > 2 or not is_number(pair[0])][:_MOST_VALUES]:
            old = self.entities.get(value)
            if old is None or (old.kind == "value" and not old.status):
                self.entities[value] = Item("value", value, turn, detail=_around(value, line))


def _lasting(words: str, turn: int) -> list[Item]:
    items, taken = [], 0
    for each in lasting_statements(words):
        kind: Kind = "preference" if each.kind == "fact" and _LIMITS.search(each.text) else each.kind
        start = _start_with_antecedent(words, each, after=taken)
        items.append(Item(kind, words[start : each.end], turn, "live" if kind in ("rule", "preference") else ""))
        taken = each.end
    return items


def _start_with_antecedent(words: str, statement: Statement, *, after: int) -> int:
    """A rule about "this decorator" means nothing without the sentence before it, which names the decorator."""
    if not (pointed_at := set(terms(" ".join(_POINTS_BACK.findall(statement.text))))):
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


def _corrects(later: str, earlier: str) -> bool:
    """Whether a sentence gives another value for what an earlier one stated."""
    if later == earlier:
        return False
    if _CORRECTS.search(later) and (now := set(exact_values(later))) and (was := set(exact_values(earlier))):
        subject = set(terms(earlier)) - set(terms(" ".join(was)))
        shared = subject & set(terms(later))
        if now - was and 2 * len(shared) + 2 * len(now & was) >= max(1, min(len(subject), 4)):
            return True
    return _is_lasting(earlier) and relation(earlier, later) == "update"


@functools.lru_cache(maxsize=1024)
def _is_lasting(sentence: str) -> bool:
    return bool(lasting_statements(sentence))


def _around(value: str, line: str, reach: int = 60) -> str:
    """The whole words on either side of a value, which say what it is."""
    at = line.find(value)
    start = line.find(" ", at - reach, at) + 1 if at > reach else 0
    end = (
        line.rfind(" ", at + len(value), at + len(value) + reach) if len(line) > at + len(value) + reach else len(line)
    )
    start, end = start or (at if at > reach else 0), max(end, at + len(value))
    return f"{'[…] ' * bool(start)}{line[start:end].strip()}{' […]' * (end < len(line))}"
