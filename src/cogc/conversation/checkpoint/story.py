"""The story in a checkpoint: what the user typed and what the agent concluded, in the order in which it was said.

Each sentence gets a rank, and the highest are kept when not all fit. The rank comes mostly from structure: who spoke,
whether the user was addressed, and how recently.
"""

import bisect
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from cogc.compiler.pack import Section
from cogc.conversation.checkpoint.quotations import Entry, Quotation, Voice, entries, quotation_of
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Span
from cogc.conversation.history.tools import unwrapped
from cogc.conversation.state.state import State
from cogc.language.statements import requests
from cogc.readers.markdown import Piece
from cogc.text.strings import one_line, single_spaced, to_bytes

EARLIER, CURRENT = "CONVERSATION SO FAR", "CURRENT WORK"


class _UserRanks(NamedTuple):
    # A standing rule, or the words that withdrew one. These may take more than the user's share of the budget.
    rule: float = 10
    latest: float = 6
    fact: float = 5
    typed: float = 2
    # Short text of an unknown author. Much of it is what the user typed while a tool ran.
    unknown: float = 1.5
    overruled: float = 0.1
    # The factor for the middle of a long message.
    pasted: float = 0.5


class _AgentRanks(NamedTuple):
    # The option that the user picked, or the question that they answered.
    picked: float = 3.2
    # `opening` is for a reply's first statement, `gist` for the others that sum it up, and `reply` for the rest.
    opening: float = 3
    gist: float = 1.5
    reply: float = 1
    # `finding` is for a statement that gives a choice or a reason, and `remark` for any other made between calls.
    finding: float = 1.2
    remark: float = 0.6
    # A statement in another agent's report.
    report: float = 0.3
    # The factor for code.
    code: float = 0.15


USER, AGENT = _UserRanks(), _AgentRanks()
# Sizes of text. A sentence under `_FULL_SENTENCE` is a mere exclamation, the first `_GIST` of a reply sums it up, and a
# message over `_LONG_MESSAGE` probably holds pasted text.
_FULL_SENTENCE, _GIST, _LONG_MESSAGE = 40, 240, 1200
# A sentence's rank halves once `_SENTENCES` precede it under its title, or `_REQUESTS` of the user's have followed.
_SENTENCES, _REQUESTS = 8, 6
# The agent's last few messages say where the work stands.
_LAST_REMARKS = 3
_CHOICE = re.compile(r"\b(?:[A-Z]\d{1,2}|[A-H1-9])\b")
_OPTION = re.compile(rf"[-*#| ]{{0,7}}(\w{{1,10}} )?({_CHOICE.pattern})(?:[.):]|\*\*| \|)")
_VOICES: dict[str, Voice] = {"user": "user", "agent": "assistant", "unknown": "other"}


def sections(history: History, told: Sequence[int], spans: Mapping[int, Sequence[Span]], latest: int) -> list[Section]:
    """The assistant's prose in the messages `told`, and each run of `spans` with one author, in order."""
    quotations = [each for index in told for each in _quotations(history, index, spans.get(index, ())) if each.units]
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
    """A span's author and its label. An answer's label has its question, so that the two are never apart."""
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
    """Rank what the user said, and text of unknown author. Later text ranks higher, since it may be a correction.

    A long text of unknown author ranks very low unless its message is among the `possible` requests.
    """
    noted, quotations = _noted(state), list(map(quotation_of, story))
    last_said = {each.index: each.place for each in quotations if each.voice == "user"}
    for section, quotation in zip(story, quotations, strict=True):
        typed = USER.latest if quotation.index >= latest else USER.typed
        if quotation.voice == "user":
            ranks = ranks_by_position(quotation, typed)
            _rank_noted(quotation, ranks, noted.get(quotation.index, {}))
        elif quotation.voice == "other":
            may_be_typed = len(quotation.text) <= _LONG_MESSAGE or quotation.index in possible
            ranks = ranks_by_position(quotation, USER.unknown if may_be_typed else USER.overruled)
            if 0 < quotation.place < last_said.get(quotation.index, 0):
                # It sits inside the user's message, so keep its start, or the text around it would read as continuous.
                ranks[0] = typed
        else:
            continue
        yield from entries(section, (rank * (1 + quotation.index / now / 4) for rank in ranks))


def _noted(state: State) -> dict[int, dict[str, float]]:
    """By message index, the rank of each text that the state holds as a rule, a fact or a retraction."""
    noted: dict[int, dict[str, float]] = {}
    for item in (*state.context, *state.constraints, *state.overflow):
        if item.status in ("withdrawn", "corrected"):
            noted.setdefault(item.turn - 1, {})[item.text] = USER.overruled
            noted.setdefault(item.until - 1, {})[item.detail] = USER.rule
        elif item.status == "live" or item.lasts:
            noted.setdefault(item.turn - 1, {}).setdefault(item.text, USER.rule if item.status else USER.fact)
    return noted


def ranks_by_position(quotation: Quotation, typed: float) -> list[float]:
    """Rank a text's units. In a short text all are equal. A long one favours its ends, then each section's start."""
    length, ranks = len(quotation.text), []
    if length <= _LONG_MESSAGE:
        return [typed] * len(quotation.units)
    _add_context(quotation)
    for piece in quotation.prose:
        distance = min(piece.start, 4 * (length - piece.end))
        rank = min(typed, USER.typed) * USER.pasted * _halved(piece.depth, _SENTENCES)
        if piece.shape == "code":
            rank *= AGENT.code
        elif distance < (_LONG_MESSAGE if typed == USER.latest else _GIST):
            rank = typed * _halved(distance, _SENTENCES * _LONG_MESSAGE)
        ranks.append(rank)
    return ranks


def _rank_noted(quotation: Quotation, ranks: list[float], noted: Mapping[str, float]) -> None:
    """Rank the sentences that the state holds. A long message full of rules is a document, so they rank as facts."""
    text, starts = quotation.text, [piece.start for piece in quotation.prose]
    is_document = len(text) > _LONG_MESSAGE and len(noted) > _SENTENCES
    for said, rank in noted.items():
        # The state replaces a secret with a bracketed marker. Such a sentence is found by its text before the bracket.
        if (start := text.find(said if said in text else said.partition("[")[0] or said)) >= 0:
            first = max(0, bisect.bisect(starts, start) - 1)
            for number in range(first, bisect.bisect_left(starts, start + len(said))):
                ranks[number] = max(USER.fact, ranks[number]) if is_document and rank == USER.rule else rank
            if rank == USER.rule and not is_document:
                # A rule needs its title, but not the sentences before it, for which a tight budget has no room.
                unit, after = quotation.units[first], quotation.prose[first].after
                quotation.units[first] = replace(unit, needs=tuple(n for n in unit.needs if n != after))


def agents_words(history: History, story: Sequence[Section], latest: int, end: int) -> list[Entry]:
    """The agent's replies and remarks, and other agents' reports, in the messages before `end`."""
    found: list[Entry] = []
    answers: list[str] = []
    # Count the unfolded assistant messages too, since they hold the agent's latest words.
    later_remarks = len([each for each in history.messages[end:] if each.role == "assistant"])
    for section in reversed(story):
        quotation = quotation_of(section)
        index, message = quotation.index, history.messages[quotation.index]
        if quotation.voice == "user":
            answers.insert(0, quotation.text[:_LONG_MESSAGE])
        if quotation.voice != "assistant":
            continue
        listener = _listener(history, index) if message.role == "assistant" else None
        if listener == "agent" and len(quotation.text) <= _GIST and later_remarks:
            # This short message only says that the agent awaits a report. The report has come, and work has gone on.
            continue
        options: Collection[int] = ()
        if listener is None:
            ranks = _statement_ranks(quotation, AGENT.report, opening=AGENT.gist)
        elif listener != "tool":
            ranks = _statement_ranks(quotation, AGENT.reply, opening=AGENT.opening, gist=AGENT.gist)
            options = _rank_answered(quotation, ranks, answers[:2], index == latest - 1)
            later_remarks = _LAST_REMARKS
        else:
            ranks = _statement_ranks(quotation, AGENT.remark)
            if index > latest and later_remarks < _LAST_REMARKS and end == len(history):
                # In the last remarks even an announcement counts, since it may be the agent's next step.
                ranks[:_SENTENCES] = [AGENT.opening] * len(ranks[:_SENTENCES])
            later_remarks += 1
        _add_context(quotation, ranks, options)
        # The more requests have followed, the lower everything ranks except a reply's opening.
        fading, nearness = _halved(len(answers), _REQUESTS), (2 + index / len(history)) / 3
        found += entries(section, (rank if rank >= AGENT.opening else rank * fading * nearness for rank in ranks))
    return found


def _listener(history: History, index: int) -> str:
    """Who speaks after an assistant's message: `tool`, `user`, or `agent` if another agent's report follows."""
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


def _statement_ranks(quotation: Quotation, rank: float, *, opening: float = 0, gist: float = 0) -> list[float]:
    """The rank of each piece that states something, falling with its depth. Titles and announcements have none.

    The first statement ranks at least `opening`. The next few, and the closing paragraph, rank at least `gist`.
    """
    lines, pieces, ranks = quotation.lines, quotation.prose, []
    for line, piece in zip(lines, pieces, strict=True):
        position = _halved(min(piece.topic / 2, _SENTENCES) + piece.depth, _SENTENCES)
        if piece.shape == "code":
            ranks.append(rank * position * AGENT.code)
        elif piece.shape in ("sentence", "lead-in") and requests.explains(line) and _size(line) >= _FULL_SENTENCE:
            ranks.append(AGENT.finding * position**0.5)
        else:
            ranks.append(rank * position if _is_statement(line, piece) else 0)
    statements = [number for number, piece in enumerate(pieces) if ranks[number] and piece.shape != "code"]
    if not statements:
        statements = [max(range(len(lines)), key=lambda n: (pieces[n].shape == "sentence", len(lines[n])))]
    size = 0
    for number in statements:
        is_closing = pieces[number].paragraph == pieces[statements[-1]].paragraph and not pieces[number].is_item
        if size < _GIST or is_closing:
            ranks[number] = max(ranks[number], gist if size else opening)
        size += _size(lines[number])
    return ranks


def _is_statement(line: str, piece: Piece) -> bool:
    if piece.shape == "row" or (piece.is_item and piece.shape in ("sentence", "lead-in")):
        return True
    if piece.shape not in ("sentence", "lead-in") or requests.announces(line) or requests.signs_off(line):
        return False
    return _size(line) >= (2 * _FULL_SENTENCE if piece.shape == "lead-in" else _FULL_SENTENCE)


def _rank_answered(reply: Quotation, ranks: list[float], answers: Sequence[str], is_latest: bool) -> set[int]:
    """Raise the ranks of the parts of a reply that the user's answer refers to. Returns the picked options' units."""
    pieces, options = reply.prose, set(_options_picked(reply, answers))
    for number in options:
        ranks[number] = AGENT.picked
    # A list of options may follow a reply's closing question, so the last piece outside a list is tried too.
    last = max((number for number, piece in enumerate(pieces) if not piece.is_item), default=0)
    is_bare_answer = answers and _size(answers[0]) < _FULL_SENTENCE
    for question in {last, len(pieces) - 1}:
        if is_bare_answer and requests.awaits_answer(reply.lines[question]):
            if is_latest and not options:
                for number in _proposal(pieces, question):
                    ranks[number] = AGENT.opening
            ranks[question] = AGENT.picked
    return options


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


def _add_context(quotation: Quotation, ranks: Sequence[float] = (), picked: Collection[int] = ()) -> None:
    """Link each piece to the context that it needs: its title and the statement before it, or a title's first piece.

    `ranks` is given only for the agent's text, whose code is shown whole and whose lists start at their first item.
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
