"""What is attached to a new user turn: the folded or cut lines that it asks about, and entries of long-term memory."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from cogc.compiler.pack import Section, pack
from cogc.compiler.plugins import Engine, Ranker
from cogc.conversation.checkpoint.excerpts import add_lead_ins, matches, step_quotations, value_scores
from cogc.conversation.checkpoint.quotations import Quotation, QuotationLayout
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Edit, Readable
from cogc.language.statements import is_rule
from cogc.language.statements.requests import asks_back
from cogc.memory.entries import Observed
from cogc.memory.recall import SMALLEST_BUDGET, Recall
from cogc.text.bm25 import rarity
from cogc.text.words import terms

_LAYOUT = QuotationLayout("[cogc recall: lines of earlier turns, for reference only]", "[/cogc recall]")
_MOST_MESSAGES, _LONGEST_QUESTION = 12, 1000
# A term is "telling" if at most `_TELLING_SHARE` of the earlier messages have it, or at most `_TELLING_COUNT`.
_TELLING_SHARE, _TELLING_COUNT = 0.05, 8
# A line is asked about if it has this share of the question's terms, weighted by rarity, and a telling one among them.
_ASKED = 0.3
# A reply such as "Yes, that one" needs the id of what was just described. A line is attached if its ids score at
# least `_LIKELY` in `value_scores`. A line that matches a question perfectly scores `_ANSWER`.
_LIKELY, _ANSWER = 3.5, 10


class Finder:
    """An index of the messages before the user's newest, folded or not. It grows with the history."""

    def __init__(self, history: History, ranker: Ranker) -> None:
        self._history, self._ranker = history, ranker
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._indexed, self._digest = 0, history.digests[0]
        self._read: dict[int, list[Quotation]] = {}

    def asked_about(self, earlier: range, in_view: str) -> list[Section]:
        """The lines out of view that the newest message asks about, or that hold the ids of things it mentions."""
        self._index(earlier)
        history = self._history
        indices, is_asked = self._search(earlier)
        quotations = [quotation for index in indices for quotation in self._quoted(index, earlier)]
        matched = matches(history.topic, quotations, self._ranker)
        values = value_scores(matched, len(history), ids_only=True)
        is_question, sections = asks_back(history.task), []
        # Each search of `in_view` reads the whole request, so the answers are cached.
        is_in_view = functools.cache(in_view.__contains__)
        for quotation in quotations:
            section, covers = quotation.section(), {}
            lines = zip(quotation.lines, quotation.ids, matched[quotation], strict=True)
            for number, (line, named, match) in enumerate(lines):
                if not match or not (named or is_question):
                    continue
                is_answer = is_question and is_asked(line)
                if not is_answer and sum(values[v] for v in named) < _LIKELY:
                    continue
                ids = tuple((v, values[v]) for v in named if not is_in_view(v))
                written = quotation.text[quotation.units[number].start : quotation.units[number].end]
                answers = is_answer and line not in in_view and written not in in_view
                is_wanted = answers or sum(score for _, score in ids) >= _LIKELY
                # A rule may have been withdrawn since, so it is left to the checkpoint, which shows what followed.
                if is_wanted and not (quotation.voice == "user" and is_rule(line)):
                    section.scores[number], covers[number] = _ANSWER * match**2 if answers else 0, ids
            if covers:
                section.covers = covers
                sections.append(section)
        return sections

    def _quoted(self, index: int, earlier: range) -> list[Quotation]:
        """A message's quotations. The most recently used are cached, since a long output matches many questions."""
        found = self._read.pop(index, None) or list(_quotations(self._history, index, earlier))
        self._read[index] = found
        if len(self._read) > 4 * _MOST_MESSAGES:
            del self._read[next(iter(self._read))]
        return found

    def _search(self, earlier: range) -> tuple[list[int], Callable[[str], bool]]:
        """The messages with the most of the topic's telling terms, and a test of whether a line is asked about."""
        wanted = dict.fromkeys(terms(self._history.task[:_LONGEST_QUESTION]))
        holders = {term: self._holders.get(term, []) for term in dict.fromkeys(terms(self._history.topic))}
        texts = max(len(earlier), _TELLING_COUNT)
        weights = {term: rarity(max(_TELLING_COUNT, len(holders.get(term, ()))), texts) for term in wanted}
        most = max(_TELLING_COUNT, _TELLING_SHARE * len(earlier))
        telling = {term for term, held in holders.items() if len(held) <= most}
        # The question's own terms count twice.
        counted = [term for term in (*holders, *wanted) if term in telling]
        hits = Counter(index for term in counted for index in reversed(holders[term]))
        enough = _ASKED * math.fsum(weights.values())

        def is_asked(line: str) -> bool:
            shared = wanted.keys() & terms(line)
            return not telling.isdisjoint(shared) and math.fsum(weights[term] for term in shared) >= enough

        return sorted(index for index, _ in hits.most_common(_MOST_MESSAGES)), is_asked

    def _index(self, earlier: range) -> None:
        digests = self._history.digests
        if self._indexed > earlier.stop or digests[self._indexed] != self._digest:
            self._holders.clear()
            self._read.clear()
            self._indexed = 0
        for index in range(max(self._indexed, earlier.start), earlier.stop):
            parts = self._history.messages[index].parts
            for term in set(terms("\n".join(part.text for part in parts if isinstance(part, Readable)))):
                self._holders[term].append(index)
        self._indexed, self._digest = earlier.stop, digests[earlier.stop]


def _quotations(history: History, index: int, earlier: range) -> Iterator[Quotation]:
    message = history.messages[index]
    if message.own_words:
        yield Quotation(index, "user", "user", message.own_words)
    elif message.role in ("assistant", "system"):
        yield Quotation(index, "assistant", message.role, message.prose)
    # A call is read with its result, which is in the next message or soon after.
    near = range(index, index + 1 + len(message.calls))
    for step in (step for step in history.activity.steps if step.index in near and step.index in earlier):
        for quotation in step_quotations(step):
            if quotation.index == index:
                add_lead_ins(quotation)
                yield quotation


def attachment(found: Sequence[Section], budget: int, engine: Engine) -> str:
    """The best of the lines within a budget, or an empty string."""
    packed = pack(found, _LAYOUT, budget, engine.tokenizer, offered={each: list(each.covers) for each in found})
    return packed.text if packed.kept else ""


class Remembers(Protocol):
    """The two calls of `cogc.Memory` that are needed here."""

    def observe(self, text: str, *, conversation: str = "", trace: str = "") -> object: ...

    def recall(self, query: str = "", *, budget: int | None = None, exclude: Iterable[str] = ()) -> Recall: ...


def capture(memory: Remembers, history: History, new: range, thread: str | None) -> tuple[str, ...]:
    """Show memory the user's new messages, and return what it has to tell the user."""
    conversation = thread or history.digests[history.opening].hex()[:16]
    observed = [
        memory.observe(words, conversation=conversation, trace=history.digests[index + 1].hex()[:16])
        for index in new
        if (words := history.messages[index].own_words)
    ]
    return tuple(each.notice for each in observed if isinstance(each, Observed) and each.notice)


def recalled(memory: Remembers, question: str, budget: int, edits: Iterable[Edit], in_view: str) -> Edit | None:
    """An edit that attaches memory entries to the user's turn, without those already attached or in view."""
    if budget < SMALLEST_BUDGET:
        return None
    shown = [entry for edit in edits for entry in edit.recalled]
    found = memory.recall(question, budget=budget, exclude=shown)
    if said := [entry.id for entry in found.entries if entry.text in in_view]:
        found = memory.recall(question, budget=budget, exclude=shown + said)
    return Edit(added=found.text, recalled=tuple(entry.id for entry in found.entries)) if found.text else None
