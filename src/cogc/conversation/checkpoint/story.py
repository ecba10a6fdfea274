"""The story in a checkpoint: what the user typed and what the agent concluded, in the order in which it was said.

Each sentence gets a rank, which decides what goes first when not all fit. Structure sets most of it: who spoke, whether
the user was addressed, and how lately.
"""

import bisect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from cogc.compiler.pack import Section
from cogc.conversation.checkpoint.quotations import Entry, Quotation, Voice, entries, quotation_of
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Span
from cogc.conversation.history.tools import unwrapped
from cogc.conversation.state.state import State
from cogc.language.statements import requests
from cogc.readers.markdown import Piece
from cogc.text.strings import one_line, single_spaced, to_bytes
from cogc.text.words import terms

EARLIER, CURRENT = "CONVERSATION SO FAR", "CURRENT WORK"


class _UserRanks(NamedTuple):
    # A standing rule, or the words that withdrew one. These may take more than the user's share of the budget.
    rule: float = 10
    latest: float = 6
    fact: float = 5
    typed: float = 2
    # Short text of an unknown author. Much of it is what the user typed while a tool ran.
    unknown: float = 1.5
    # The middle of a long message.
    pasted: float = 1
    overruled: float = 0.1


class _AgentRanks(NamedTuple):
    # The option that the user picked, or the question that they answered.
    picked: float = 3.2
    # A reply's first statement, the others that sum it up, and the rest of it.
    opening: float = 3
    gist: float = 1.5
    reply: float = 1
    # A statement that gives a choice or a reason, and any other that the agent made between calls.
    finding: float = 1.2
    remark: float = 0.6
    # Factors: for what another agent wrote, for code, and for a sentence that repeats better ones.
    report: float = 0.5
    code: float = 0.15
    repeated: float = 0.2


USER, AGENT = _UserRanks(), _AgentRanks()
# In bytes. A shorter sentence is usually an exclamation. A message of the last size is likely to hold a paste.
_FULL_SENTENCE, _GIST, _LONG_MESSAGE = 40, 240, 1200
# A rank halves once this many sentences stand before it under its title, or this many requests have followed it.
_SENTENCES, _REQUESTS = 8, 6
# The agent's last few messages say where the work stands.
_LAST_REMARKS = 3
_CHOICE = re.compile(r"\b(?:[A-Z]\d{1,2}|[A-H1-9])\b")
_OPTION = re.compile(rf"[-*#| ]{{0,7}}(\w{{1,10}} )?({_CHOICE.pattern})(?:[.):]|\*\*| \|)")
_VOICES: dict[str, Voice] = {"user": "user", "agent": "assistant", "unknown": "other"}


def sections(history: History, told: Sequence[int], spans: Mapping[int, Sequence[Span]], latest: int) -> list[Section]:
    """The assistant's prose in the messages `told`, and each run of `spans` with one author, in order.

    The current work starts at the `latest` request. If that is only a "yes", it starts one request before.
    """
    quotations = [each for index in told for each in _quotations(history, index, spans.get(index, ())) if each.units]
    before = [each for each in quotations if each.index < latest]
    if before and _size(history.messages[latest].own_words) < _FULL_SENTENCE and _questions(before[-1]):
        latest = next((each.index for each in reversed(before) if each.voice == "user"), latest)
    return [each.section(CURRENT if each.index >= latest else EARLIER) for each in quotations]


def _quotations(history: History, index: int, spans: Sequence[Span]) -> Iterator[Quotation]:
    if history.messages[index].role == "assistant":
        yield Quotation(index, "assistant", "assistant", history.messages[index].prose)
    for place, ((author, title), run) in enumerate(groupby(spans, partial(_speaker, history, index))):
        text = "\n".join(span.text for span in run)
        quotation = Quotation(index, _VOICES[author], title, unwrapped(text).text if author == "agent" else text)
        quotation.place = place
        yield quotation


def _speaker(history: History, index: int, span: Span) -> tuple[str, str]:
    """A span's author and its label. An answer's label has its question, so that it is never shown without it."""
    origin, part = one_line(span.origin), history.messages[index].parts[span.place]
    if span.author == "agent":
        label = origin if origin.startswith(("report ", "the client")) else f"report from {origin}"
    elif span.author != "user":
        label = f"author unknown ({origin})"
    elif part.kind != "result":
        label = "user"
    elif asked := " ".join(question for question in part.use.questions if question not in span.text):
        label = f'user, {origin.split()[0]} "{one_line(single_spaced(asked), 2 * _GIST)}"'
    else:
        label = one_line(" ".join([f"user, {origin}", *(path.rpartition("/")[2] for path in part.use.written[:1])]))
    return span.author, label


def users_words(
    story: Sequence[Section], state: State, latest: int, now: int, possible: Collection[int]
) -> Iterator[Entry]:
    """What the user said, and text whose author is unknown. The later goes first, as it may be a correction.

    A long text of an unknown author counts only if its message is among the `possible` requests.
    """
    noted, quotations = _noted(state), list(map(quotation_of, story))
    last_said = {each.index: each.place for each in quotations if each.voice == "user"}
    for section, quotation in zip(story, quotations, strict=True):
        typed = USER.latest if quotation.index >= latest else USER.typed
        if quotation.voice == "user":
            ranks = _ranks_by_position(quotation, typed)
            _rank_noted(quotation, ranks, noted.get(quotation.index, {}))
        elif quotation.voice == "other":
            may_be_typed = len(quotation.text) <= _LONG_MESSAGE or quotation.index in possible
            ranks = _ranks_by_position(quotation, USER.unknown if may_be_typed else 0)
            if 0 < quotation.place < last_said.get(quotation.index, 0):
                # It stands inside the user's message, whose halves must not seem to join.
                ranks[0] = typed
        else:
            continue
        yield from entries(section, (rank * (1 + quotation.index / now / 4) for rank in ranks))


def _noted(state: State) -> dict[int, dict[str, float]]:
    """For a message's index, the rank of each text in it that the state has as a rule, a fact or taken back."""
    noted: dict[int, dict[str, float]] = {}
    for item in (*state.context, *state.constraints, *state.overflow):
        if item.status in ("withdrawn", "corrected"):
            noted.setdefault(item.turn - 1, {})[item.text] = USER.overruled
            noted.setdefault(item.until - 1, {})[item.detail] = USER.rule
        elif item.status == "live" or item.lasts:
            noted.setdefault(item.turn - 1, {}).setdefault(item.text, USER.rule if item.status else USER.fact)
    return noted


def _ranks_by_position(quotation: Quotation, typed: float) -> list[float]:
    """A short message has one rank. A long one keeps its ends, and then what stands first under each title."""
    length, ranks = len(quotation.text), []
    if length <= _LONG_MESSAGE:
        return [typed] * len(quotation.units)
    _add_context(quotation)
    for piece in quotation.prose:
        distance = min(piece.start, 4 * (length - piece.end))
        middle = max(typed, USER.overruled) * USER.pasted / USER.typed * _halved(piece.depth, _SENTENCES)
        if piece.shape == "code":
            ranks.append(middle * AGENT.code)
        elif distance < (_LONG_MESSAGE if typed == USER.latest else _GIST):
            ranks.append(max(middle, typed * _halved(distance, _SENTENCES * _LONG_MESSAGE)))
        else:
            ranks.append(min(middle, USER.typed))
    return ranks


def _rank_noted(quotation: Quotation, ranks: list[float], noted: Mapping[str, float]) -> None:
    """Give the state's sentences their ranks. A long message with many rules is a document, and those are its facts."""
    text, starts = quotation.text, [piece.start for piece in quotation.prose]
    is_document = len(text) > _LONG_MESSAGE and len(noted) > _SENTENCES
    for said, rank in noted.items():
        # The state has a secret redacted, so a text with one is found by its start.
        if (start := text.find(said.partition("[")[0] or said)) >= 0:
            for number in range(
                max(0, bisect.bisect(starts, start) - 1), bisect.bisect_left(starts, start + len(said))
            ):
                ranks[number] = max(USER.fact, ranks[number]) if is_document and rank == USER.rule else rank


def agents_words(history: History, story: Sequence[Section], latest: int, end: int) -> list[Entry]:
    """The agent's replies and remarks, and other agents' reports, in the messages before `end`."""
    found: list[Entry] = []
    answers: list[str] = []
    # The turns that stay have the agent's latest words, if there are any.
    later_remarks = len([each for each in history.messages[end:] if each.role == "assistant"])
    for section in reversed(story):
        quotation = quotation_of(section)
        index, message = quotation.index, history.messages[quotation.index]
        if quotation.voice == "user":
            answers.insert(0, quotation.text[:_LONG_MESSAGE])
        if quotation.voice != "assistant":
            continue
        if message.role != "assistant":
            ranks = _report_ranks(quotation, is_summed_up=bool(answers))
        elif (listener := _listener(history, index)) == "agent" and len(quotation.text) <= _GIST and later_remarks:
            # It only says what the agent is waiting for. That has come, and the agent has gone on.
            continue
        elif listener != "tool":
            ranks = _reply_ranks(quotation, answers[:2], is_latest=index == latest - 1)
            later_remarks = _LAST_REMARKS
        else:
            is_last = index > latest and later_remarks < _LAST_REMARKS and end == len(history)
            ranks = _remark_ranks(quotation, is_last=is_last)
            later_remarks += 1
        # As requests follow, all but a reply's opening fades.
        fading, nearness = _halved(len(answers), _REQUESTS), (2 + index / len(history)) / 3
        found += entries(section, (rank if rank >= AGENT.opening else rank * fading * nearness for rank in ranks))
    return list(_without_repeats(found))


def _listener(history: History, index: int) -> str:
    """Who has the turn after one of the assistant's messages: `tool`, `user`, or `agent` if a report woke it."""
    if calls := history.messages[index].calls:
        return "user" if any(call.use.action == "ask" for call in calls) else "tool"
    following = next((each for each in history.messages[index + 1 : index + 4] if each.role != "system"), None)
    if following is None or following.own_words:
        return "user"
    if following.role != "user":
        return "tool"
    if following.is_output(0) and history.tools.use_behind(following.prose, history.messages[index].prose).command:
        return "tool"
    return "agent" if any(span.author == "agent" for span in following.spans) else "user"


def _report_ranks(quotation: Quotation, *, is_summed_up: bool) -> list[float]:
    """A report keeps its first statement. The rest counts for less, above all once the user has spoken again."""
    ranks = _statement_ranks(quotation, AGENT.reply)
    factor = AGENT.report**2 if is_summed_up else AGENT.report
    first = next((number for number, rank in enumerate(ranks) if rank > AGENT.code), len(ranks) - 1)
    is_short = len(quotation.text) <= _GIST
    for number, piece in enumerate(quotation.prose):
        is_main = piece.shape not in ("heading", "line") if is_short else number == first
        ranks[number] = AGENT.gist if is_main else factor * ranks[number]
    _add_context(quotation, ranks)
    return ranks


def _remark_ranks(quotation: Quotation, *, is_last: bool) -> list[float]:
    """What the agent said between calls. An announcement counts only as the latest step, or if it gives a reason."""
    ranks = _statement_ranks(quotation, AGENT.remark)
    if is_last:
        for number, piece in enumerate(quotation.prose[:_SENTENCES]):
            if piece.shape == "sentence" or number == len(ranks) - 1:
                ranks[number] = AGENT.opening if number in (0, len(ranks) - 1) else AGENT.gist
    _add_context(quotation, ranks)
    return ranks


def _statement_ranks(quotation: Quotation, rank: float) -> list[float]:
    """The rank of each piece that states something, falling with its depth. Titles and announcements have none."""
    ranks = []
    for line, piece in zip(quotation.lines, quotation.prose, strict=True):
        position = _halved(min(piece.topic / 2, _SENTENCES) + piece.depth, _SENTENCES)
        if piece.shape == "code":
            ranks.append(rank * position * AGENT.code)
        elif piece.shape in ("sentence", "lead-in") and requests.explains(line) and _size(line) >= _FULL_SENTENCE:
            ranks.append(AGENT.finding * position**0.5)
        else:
            ranks.append(rank * position if _is_statement(line, piece) else 0)
    return ranks


def _is_statement(line: str, piece: Piece) -> bool:
    if piece.shape == "row" or (piece.is_item and piece.shape in ("sentence", "lead-in")):
        return True
    if piece.shape not in ("sentence", "lead-in") or requests.announces(line) or requests.signs_off(line):
        return False
    return _size(line) >= (2 * _FULL_SENTENCE if piece.shape == "lead-in" else _FULL_SENTENCE)


def _reply_ranks(quotation: Quotation, answers: Sequence[str], *, is_latest: bool) -> list[float]:
    """A reply is summed up by its first statements and its close. `answers` are what the user said next."""
    lines, pieces = quotation.lines, quotation.prose
    ranks = _statement_ranks(quotation, AGENT.reply)
    statements = [number for number, piece in enumerate(pieces) if ranks[number] and piece.shape != "code"]
    if not statements:
        ranks[max(range(len(lines)), key=lambda n: (pieces[n].shape == "sentence", len(lines[n])))] = AGENT.opening
    size = 0
    for number in statements:
        if size < _GIST:
            ranks[number] = AGENT.gist if size else AGENT.opening
        elif pieces[number].paragraph == pieces[statements[-1]].paragraph and not pieces[number].is_item:
            ranks[number] = AGENT.gist
        size += _size(lines[number])
    options = set(_options_picked(quotation, answers))
    for number in options:
        ranks[number] = AGENT.picked
    # A bare answer means nothing without its question.
    if answers and _size(answers[0]) < _FULL_SENTENCE:
        for question in _questions(quotation):
            if is_latest and not options:
                for number in _proposal(pieces, question):
                    ranks[number] = max(ranks[number], AGENT.gist)
            ranks[question] = AGENT.picked
    _add_context(quotation, ranks, options)
    return ranks


def _options_picked(quotation: Quotation, answers: Sequence[str]) -> Iterator[int]:
    """The first two pieces of each option that a short answer names, as in "do B"."""
    lines, pieces = quotation.lines, quotation.prose
    named = {choice for answer in answers if len(answer) < 2 * _GIST for choice in _CHOICE.findall(answer)}
    options = [(bool(option[1]), n, option[2]) for n, line in enumerate(lines) if (option := _OPTION.match(line))]
    # Of several lists, the answer is to one that names its entries, as in "Option 2", or else to the last.
    for choice, number in {choice: number for _, number, choice in sorted(options)}.items():
        if choice in named:
            yield number
            if number + 1 < len(pieces) and pieces[number + 1].after == number:
                yield number + 1


def _proposal(pieces: Sequence[Piece], question: int) -> list[int]:
    """What a "yes" agrees to: all that stands between the question and its title, even code."""
    topic, start = pieces[question].topic, pieces[question].start - _LONG_MESSAGE
    found = [number for number, piece in enumerate(pieces) if piece.topic == topic and piece.start > start]
    return [number for number in found if pieces[number].shape not in ("heading", "lead-in")]


def _questions(quotation: Quotation) -> list[int]:
    """The question that closes a reply. Only the options to choose from may follow it."""
    last = [number for number, piece in enumerate(quotation.prose) if not piece.is_item][-1:]
    return [number for number in {*last, len(quotation.lines) - 1} if requests.awaits_answer(quotation.lines[number])]


def _without_repeats(found: Sequence[Entry]) -> Iterator[Entry]:
    """Lower each sentence by the share of its terms that better sentences have, so that side issues get their turn."""
    seen: set[str] = set()
    for entry in sorted(found, key=lambda entry: -entry.rank):
        own = set(terms(entry.section.show(entry.number))) if entry.rank else set()
        if own and entry.rank < AGENT.opening:
            novelty = len(own - seen) / len(own)
            entry = entry._replace(rank=entry.rank * (AGENT.repeated + (1 - AGENT.repeated) * novelty**0.5))
        seen |= own
        yield entry


def _add_context(quotation: Quotation, ranks: Sequence[float] = (), picked: Collection[int] = ()) -> None:
    """A piece needs its title and the statement before it, and a title needs the first piece under it.

    The agent's text comes with its `ranks`. Its code is shown whole, and its lists from the first item on.
    """
    pieces = quotation.prose
    for number, piece in enumerate(pieces):
        if piece.under is not None:
            quotation.need(number, piece.under)
        is_title = piece.shape in ("heading", "lead-in", "header", "line") and number + 1 < len(pieces)
        if is_title and (not ranks or (ranks[number] and pieces[number + 1].shape != "code")):
            quotation.need(number, number + 1)
        if piece.after is not None and piece.shape != "code" and (not ranks or ranks[piece.after] or piece.is_item):
            quotation.need(number, piece.after)
        if ranks and piece.after is not None and piece.shape == "code":
            quotation.need(number, piece.after)
            quotation.need(piece.after, number)
        if ranks and piece.sibling is not None and number not in picked and piece.depth <= 3 * _SENTENCES:
            quotation.need(number, piece.sibling)


def _halved(distance: float, at: float) -> float:
    """A factor that falls from 1, and is a half at the given distance."""
    return at / (at + distance)


def _size(text: str) -> int:
    return len(to_bytes(text))
