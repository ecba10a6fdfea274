"""The story in a checkpoint: what the user typed and what the agent concluded, in the order in which it was said.

Each sentence gets a rank, which decides what goes first when not all fit. Structure sets most of it: who spoke, whether
a reply ended the agent's turn, and how lately.
"""

import bisect
import re
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby, takewhile
from typing import NamedTuple

from cogc.conversation.checkpoint.quotations import Entries, Quotation, note, quotation_of
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Span
from cogc.conversation.history.steps import Step, defined, label
from cogc.conversation.history.tools import unwrapped
from cogc.conversation.state.state import State
from cogc.language.statements import requests
from cogc.readers.markdown import Piece
from cogc.text.markers import GAP
from cogc.text.strings import one_line, single_spaced
from cogc.text.terminal import without_codes
from cogc.text.values import exact_values
from cogc.text.words import terms

EARLIER, CURRENT = "CONVERSATION SO FAR", "CURRENT WORK"

# The user's sentences. One with the first rank may take more than the user's share of the room.
RULE, _LATEST, _FACT, _TYPED, _LONG, _OVERRULED = 10.0, 6.0, 5.0, 2.0, 1.0, 0.1
# A factor for text whose author is not known.
_UNKNOWN = 0.7
# A message of more characters than this is likely to hold a paste or a document. So is one with more rules than this.
_LONGEST_TYPED, _MOST_RULES = 1200, 8
# The agent's sentences: an option that the user picked, the first statement of a reply, those that sum it up, its
# others, and remarks between calls.
_PICKED, _OPENING, _GIST, _REPLY, _FINDING, _REMARK, _ANNOUNCEMENT = 3.2, 3.0, 1.5, 1.0, 0.9, 0.5, 0.05
# Factors for code, a table's row, a sentence that says little, and a remark or report that a reply has since summed up.
_CODE, _TABLE_ROW, _SLIGHT, _SUMMED_UP = 0.15, 0.7, 0.3, 0.35
# A rank falls with the sentences that go before it, and towards a floor with the requests that have come since.
_SENTENCES, _REQUESTS, _OLD = 8, 3, 1 / 3
# In bytes. A shorter sentence is usually an exclamation or a title, and a shorter text only introduces what follows.
_FULL_SENTENCE, _INTRODUCTION, _LONGEST_GIST = 40, 130, 240
# A list is kept unbroken for this many pieces.
_LONGEST_LIST = 24
_LONGEST_QUESTION = 400
# The agent's last few messages and calls say where the work stands.
_LAST_REMARKS, _LAST_STEPS, _LAST_TURNS = 3, 4, 60
_LONGEST_OUTCOME, _OUTCOME_LINES, _LINE_BREAK = 100, 3, " | "
_LABEL = r"[A-Z]\d{1,2}|[A-H1-9]"
_CHOICE, _NUMBERED_ANSWER = re.compile(rf"\b(?:{_LABEL})\b"), re.compile(r"^ {0,3}([1-9])[.):]", re.MULTILINE)
_OPTION = re.compile(rf"[-*#| ]{{0,7}}(\w{{1,10}} )?({_LABEL})(?:[.):]|\*\*| \|)")


def tell(
    history: History, told: Sequence[int], spans: Mapping[int, Sequence[Span]], state: State, latest: int
) -> tuple[Entries, Entries]:
    """The user's part of the messages `told`, which has every section in order, and the agent's claims on those.

    `latest` is the index of the user's latest request, which may not be among them.
    """
    user, agent, noted, now = Entries(), Entries(), _noted(state), len(history)
    quotations = sorted(_quotations(history, told, spans), key=lambda quotation: quotation.index)
    asked = [quotation for quotation in quotations if quotation.voice == "user"]
    answered, current = 0, _start_of_current_work(quotations, latest)
    for quotation, place in zip(quotations, _places(history, quotations, latest), strict=True):
        index = quotation.index
        section = quotation.section(CURRENT if index >= current else EARLIER)
        if quotation.voice == "user":
            user.add(section, *_user_ranks(quotation, noted.get(index, {}), now, is_latest=index >= latest))
            answered += 1
            continue
        if quotation.voice == "unknown":
            ranks = _user_ranks(quotation, {}, now, is_latest=False)
            user.add(section, *(_UNKNOWN * rank for rank in ranks))
            continue
        ranks = _agent_ranks(quotation, place, [each.text[:_LONGEST_TYPED] for each in asked[answered : answered + 2]])
        # The current work counts double, and so does the reply that the latest request takes up.
        if not place.is_report and (index > current or place.is_taken_up):
            ranks = [max(rank, min(2 * rank, _OPENING)) for rank in ranks]
        # Later sentences go first. As requests follow, a reply's opening keeps its rank and its gist fades slowly.
        lately, nearness = 1 - (1 - _OLD) * (1 - _halved(len(asked) - answered, _REQUESTS)), (1 + index / now) / 2
        fading = [1 if rank >= _OPENING else lately**0.5 if rank > _REPLY else lately for rank in ranks]
        user.sections.append(section)
        # What an answer refers to is part of the answer, so it may also take from the user's share.
        referred = _FACT if index == latest - 1 else _LONG * (1 + nearness / 2)
        user.claims += [(referred, section, n) for n, rank in enumerate(ranks) if rank >= _PICKED]
        agent.claims += [(rank * fading[n] * nearness, section, n) for n, rank in enumerate(ranks)]
    return user, agent


class _Place(NamedTuple):
    """Where one of the agent's messages stands between two of the user's."""

    # It ended the agent's turn or put a question to the user, or is another agent's report.
    is_reply: bool = False
    is_report: bool = False
    # A reply to the same request follows it.
    is_summed_up: bool = False
    # It comes straight after the user's words, or among the last of the whole history.
    is_first: bool = False
    is_last: bool = False
    # It is the reply that the latest request takes up.
    is_taken_up: bool = False


def _places(history: History, quotations: Sequence[Quotation], latest: int) -> list[_Place]:
    places, is_summed_up, later = [], False, 0
    for number in reversed(range(len(quotations))):
        index = quotations[number].index
        if quotations[number].voice != "assistant":
            places.append(_Place())
            is_summed_up = is_summed_up and quotations[number].voice != "user"
            continue
        is_report = bool(quotations[number].spans)
        is_reply = _ends_turn(history, index) or any(call.use.action == "ask" for call in history.messages[index].calls)
        is_first = number > 0 and quotations[number - 1].voice == "user"
        is_last = later < _LAST_REMARKS and index > max(latest, len(history) - _LAST_TURNS)
        is_over = is_summed_up and not is_reply
        is_last, is_taken_up = is_last and not (is_over or is_report), is_reply and index == latest - 1
        places.append(_Place(is_reply or is_report, is_report, is_over, is_first, is_last, is_taken_up))
        is_summed_up, later = is_summed_up or is_reply, later + (not is_report)
    return places[::-1]


def _start_of_current_work(quotations: Sequence[Quotation], latest: int) -> int:
    """The latest request. If that only answers the agent's question, as "yes" does, it is the request before."""
    before = [quotation for quotation in quotations if quotation.index < latest]
    answer = next((each.text for each in quotations if each.index == latest and each.voice == "user"), "")
    if before and 0 < len(answer) < _FULL_SENTENCE and any(map(requests.awaits_answer, before[-1].lines[-3:])):
        return next((quotation.index for quotation in reversed(before) if quotation.voice == "user"), latest)
    return latest


def _halved(distance: float, at: float) -> float:
    """A factor that falls from 1, and is a half at the given distance."""
    return at / (at + distance)


def add_last_steps(history: History, story: Entries, agent: Entries, steps: Sequence[Step], root: str) -> list[Step]:
    """Put the calls of an unfinished turn among its last words, for a reader who has no later turns. Returns them."""
    turns = range(len(history) - 1, -1, -1)
    messages = history.messages
    began = next(
        (n for n in turns if messages[n].own_words or (messages[n].role == "assistant" and _ends_turn(history, n))), -1
    )
    last = [step for step in steps if step.index > began and step.use.action not in ("todo", "delegate")]
    last = [step for step in last if step.use.tool and not step.answer]
    for step in last[-_LAST_STEPS:]:
        story.sections.append(section := note(step.index, step_line(step, root), CURRENT))
        agent.claims.append((_OPENING, section, 0))
    story.sections.sort(key=lambda section: quotation_of(section).index)
    return last[-_LAST_STEPS:]


def step_line(step: Step, root: str) -> str:
    """A call and the evidence of how it went, if its result has any. Paths lose the root that the ledger gives."""
    outcome = _outcome(step)
    return f"({step.index + 1}) {label(step.use, root)}{' → ' * bool(outcome)}{outcome}"


def _outcome(step: Step) -> str:
    if step.refusal is not None:
        return "the user stopped this call"
    if step.failed:
        names = [one_line(line, _LONGEST_OUTCOME) for line in step.failed_tests if line not in step.verdict]
        shown = [step.verdict, *names[:_OUTCOME_LINES], *[GAP] * (len(names) > _OUTCOME_LINES)]
        return f"failed: {_LINE_BREAK.join(shown)}".rstrip(": ")
    if step.job:
        return "still running when last seen"
    if step.use.file_shown and 0 < len(names := list(defined(step.file_text))) <= _OUTCOME_LINES:
        return f"has the start of {', '.join(names)}"
    if step.verdict or step.use.action not in ("run", "other"):
        return step.verdict
    lines = [single_spaced(line) for line in without_codes(step.output[-400:]).splitlines() if line.strip()]
    if len(step.output) < 400 and len(lines) <= _OUTCOME_LINES:
        return one_line(_LINE_BREAK.join(lines), _LONGEST_OUTCOME) or "no output"
    if step.use.action == "other" or step.use.command.startswith("git "):
        return ""
    # A line that is repeated reports progress, and a bracket alone reports nothing.
    last = list(takewhile(lambda line: lines.count(line) == 1 and any(map(str.isalnum, line)), reversed(lines)))
    ends = (_LINE_BREAK.join(reversed(last[:count])) for count in range(_OUTCOME_LINES, 0, -1))
    return next((f"{GAP} {end}" for end in ends if 0 < len(end) <= _LONGEST_OUTCOME), "")


def _quotations(history: History, told: Sequence[int], spans: Mapping[int, Sequence[Span]]) -> Iterator[Quotation]:
    """The assistant's prose, and a quotation for each run of spans with one author, in order."""
    for index in told:
        message = history.messages[index]
        if message.role == "assistant" and message.prose.strip():
            yield Quotation(index, "assistant", "assistant", message.prose)
        for title, group in groupby(spans.get(index, ()), partial(_title, history, index)):
            run = list(group)
            text = "\n".join(span.text for span in run)
            if run[0].author == "agent":
                quotation = Quotation(index, "assistant", title, unwrapped(text).text)
            else:
                quotation = Quotation(index, "user" if run[0].author == "user" else "unknown", title, text)
            quotation.spans = run
            if quotation.units:
                yield quotation


def _title(history: History, index: int, span: Span) -> str:
    """Who wrote a span. An answer's title has its question, so that it is never shown without it."""
    origin = one_line(span.origin)
    if span.author == "agent":
        return origin if origin.startswith(("report ", "the client")) else f"report from {origin}"
    if span.author != "user":
        return f"author unknown ({origin})"
    part = history.messages[index].parts[span.place]
    if part.kind != "result":
        return "user"
    if asked := " ".join(question for question in part.use.questions if question not in span.text):
        return f'user, {origin.split()[0]} "{one_line(single_spaced(asked), _LONGEST_QUESTION)}"'
    return one_line(" ".join([f"user, {origin}", *(path.rpartition("/")[2] for path in part.use.written[:1])]))


def _ends_turn(history: History, index: int) -> bool:
    """Whether the agent stopped after a message, as against going on to a call or getting output back."""
    if history.messages[index].calls or history.messages[index].role == "tool":
        return False
    following = next((each for each in history.messages[index + 1 : index + 4] if each.role != "system"), None)
    if following is None or history.messages[index].role == "user":
        return True
    if following.role != "user" or not following.is_output(0):
        return following.role == "user"
    return not history.tools.use_behind(following.prose, history.messages[index].prose).command


def _noted(state: State) -> dict[int, dict[str, float]]:
    """For a message's index, the rank of each text in it that the state has as a rule, a fact or taken back."""
    noted: dict[int, dict[str, float]] = {}
    for item in (*state.context, *state.constraints, *state.overflow):
        if item.status in ("withdrawn", "corrected"):
            noted.setdefault(item.turn - 1, {})[item.text] = _OVERRULED
            noted.setdefault(item.until - 1, {})[item.detail] = RULE
        elif item.status == "live" or item.lasts:
            noted.setdefault(item.turn - 1, {}).setdefault(item.text, RULE if item.status else _FACT)
    return noted


def _user_ranks(quotation: Quotation, noted: dict[str, float], now: int, *, is_latest: bool) -> list[float]:
    """Short messages go first and the later before the earlier, so a correction outlasts what it corrects."""
    text, is_long = quotation.text, len(quotation.text) > _LONGEST_TYPED
    typed = _LATEST if is_latest else _TYPED + 0.5 * requests.may_take_back(text[:_LONGEST_TYPED])
    ranks = [_rank_in_long(piece, quotation, typed) if is_long else typed for piece in quotation.prose]
    if is_long:
        _add_context(quotation)
    starts = [piece.start for piece in quotation.prose]
    for said, rank in noted.items():
        # The state has a secret redacted, so a text with one is found by its start.
        if (start := text.find(said.partition("[")[0] or said)) >= 0:
            first = max(0, bisect.bisect(starts, start) - 1)
            for number in range(first, bisect.bisect_left(starts, start + len(said))):
                is_document = is_long and len(noted) > _MOST_RULES and rank == RULE
                ranks[number] = max(_FACT, ranks[number]) if is_document else rank
    return [rank * (1 + 0.3 * quotation.index / now) for rank in ranks]


def _rank_in_long(piece: Piece, quotation: Quotation, typed: float) -> float:
    """A long message keeps its start and its end as a short one would, and then what stands first under each title."""
    from_start, from_end = piece.start, len(quotation.text) - piece.end
    nearest = min(from_start, 4 * from_end)
    if nearest < _LONGEST_TYPED and piece.shape != "code":
        return typed * (1 - 0.15 * nearest / _LONGEST_TYPED) * (1 if typed == _LATEST or nearest < 300 else 0.6)
    if piece.shape in ("heading", "lead-in", "header", "line"):
        return _OVERRULED
    place = _halved(min(piece.depth, nearest / _FULL_SENTENCE), _SENTENCES)
    return _LONG * (1 + (typed == _LATEST)) * place * (_SLIGHT if piece.shape == "code" else 1)


def _agent_ranks(quotation: Quotation, place: _Place, answers: Sequence[str]) -> list[float]:
    """`answers` are what the user said next. The sentences that they take up are needed to understand them."""
    lines, pieces = quotation.lines, quotation.prose
    announced = {n for n, piece in enumerate(pieces) if _announces(lines[n], piece, is_final=n == len(lines) - 1)}
    statements = [n for n, piece in enumerate(pieces) if n not in announced and _is_statement(lines[n], piece)]
    taken_up = set(terms(answers[0])) if answers and place.is_reply else set()
    # A long remark is reasoning, where a short one usually only confirms a step.
    length = min(1.0, 0.4 + sum(_size(lines[n]) for n in statements) / (2 * _LONGEST_GIST))
    weight = _REPLY if place.is_reply or (place.is_first and not place.is_summed_up) else _REMARK * length
    ranks, stated = [], set(statements)
    for number, (line, piece) in enumerate(zip(lines, pieces, strict=True)):
        rank = weight * _halved(min(piece.topic / 2, _SENTENCES) + 2 * piece.depth, _SENTENCES)
        is_sentence = piece.shape == "sentence" and not requests.signs_off(line)
        if piece.shape == "code":
            rank *= _CODE * (not place.is_summed_up)
        elif number in announced:
            rank = _OPENING if place.is_last else rank * _SLIGHT if place.is_reply and is_sentence else _ANNOUNCEMENT
        elif place.is_last and number < _SENTENCES and is_sentence:
            rank = _GIST
        elif number not in stated:
            rank *= _SLIGHT * (is_sentence and not line.endswith("!") and (place.is_reply or " " in line))
        elif requests.decides(line):
            rank = max(rank, _FINDING)
        else:
            shared = len(taken_up.intersection(terms(line))) if taken_up else 0
            rank *= (1 + 0.2 * min(shared, 3)) * (_TABLE_ROW if piece.shape == "row" else 1)
        ranks.append(rank)
    picked = dict(_picked(quotation, answers)) if place.is_reply and pieces else {}
    for number, rank in (*_gist(quotation, statements), *picked.items()) if place.is_reply and pieces else ():
        ranks[number] = max(ranks[number], min(rank, _REPLY) if place.is_report else rank)
    for number in _proposal(quotation, picked) if place.is_taken_up else ():
        ranks[number] = max(ranks[number], _GIST)
    _keep_lists_unbroken(quotation, {number for number in picked if not requests.awaits_answer(lines[number])})
    _add_context(quotation, {n for n, line in enumerate(lines) if n in announced or _is_exclamation(line, pieces[n])})
    return [rank * _SUMMED_UP for rank in ranks] if place.is_summed_up else ranks


def _announces(line: str, piece: Piece, *, is_final: bool) -> bool:
    """Whether a piece only says which step comes next. In any language, one that ends its message in a colon does."""
    if piece.is_item or piece.shape not in ("sentence", "lead-in"):
        return False
    return requests.announces(line) or (is_final and line.endswith((":", "：")))


def _is_statement(line: str, piece: Piece) -> bool:
    if piece.shape == "lead-in":
        return _size(line) >= 2 * _FULL_SENTENCE
    is_full = piece.is_item or _size(line) >= _FULL_SENTENCE or requests.awaits_answer(line)
    return piece.shape == "row" or (piece.shape == "sentence" and is_full and not requests.signs_off(line))


def _is_exclamation(line: str, piece: Piece) -> bool:
    return not piece.is_item and piece.after is None and _size(line) < _FULL_SENTENCE // 2 and line.endswith("!")


def _gist(quotation: Quotation, statements: Sequence[int]) -> Iterator[tuple[int, float]]:
    """The ranks of the pieces that sum a reply up: its first statements, and its closing paragraphs."""
    lines, pieces = quotation.lines, quotation.prose
    headings = [number for number, piece in enumerate(pieces) if piece.shape == "heading"]
    body = pieces[headings[0]].start if headings else 0
    if body < _INTRODUCTION and not exact_values(quotation.text[:body]):
        statements = [number for number in statements if pieces[number].start >= body] or statements
    if not statements:
        yield max(range(len(lines)), key=lambda n: (pieces[n].shape not in ("code", "line"), len(lines[n]))), _OPENING
    size = 0
    for number in statements:
        if size < _LONGEST_GIST:
            yield number, _GIST if size else _OPENING
        elif pieces[number].paragraph >= pieces[-1].paragraph - 1 and pieces[number].shape != "row":
            yield number, _REPLY * (_TABLE_ROW if pieces[number].is_item else 1.2)
        size += _size(lines[number])
    # A document puts its verdict under its last heading.
    if len(headings) > 2:
        yield from [(number, _GIST * 1.5) for number in statements if number > headings[-1]][:1]


def _picked(quotation: Quotation, answers: Sequence[str]) -> Iterator[tuple[int, float]]:
    """The ranks of what the user answers: the options picked, as in "do B", and the question before a short answer."""
    lines, pieces = quotation.lines, quotation.prose
    # Only the options to choose from may follow the question, which may itself name one.
    last = max((number for number, piece in enumerate(pieces) if not piece.is_item), default=len(lines) - 1)
    asked = [number for number in {last, len(lines) - 1} if answers and requests.awaits_answer(lines[number])]
    picked = {
        choice
        for answer in (*answers, *(lines[number].removeprefix("A ") for number in asked))
        for choice in (_CHOICE if len(answer) < _LONGEST_TYPED // 3 else _NUMBERED_ANSWER).findall(answer)
    }
    found = [(bool(option[1]), n, option[2]) for n, line in enumerate(lines) if (option := _OPTION.match(line))]
    # Of several lists, the answer is to one that names its entries, as in "Option 2", or else to the last.
    for choice, number in {choice: number for _, number, choice in sorted(found)}.items():
        reach = pieces[number].paragraph + (pieces[number].shape in ("heading", "lead-in"))
        for n in range(number, min(len(pieces), number + 4) * (choice in picked)):
            if pieces[n].paragraph <= reach and pieces[n].shape != "code":
                yield n, _PICKED if n <= number + 1 else _GIST
    for number in asked if answers and _size(answers[0]) < _INTRODUCTION else ():
        yield number, _PICKED if _size(answers[0]) < _FULL_SENTENCE else _GIST


def _proposal(quotation: Quotation, picked: Mapping[int, float]) -> list[int]:
    """What a "yes" agrees to: all that stands between the closing question and its title, even code."""
    pieces = quotation.prose
    if picked.get(len(pieces) - 1) != _PICKED or not requests.awaits_answer(quotation.lines[-1]):
        return []
    topic, start = pieces[-1].topic, pieces[-1].start - _LONGEST_TYPED
    return [number for number, piece in enumerate(pieces) if piece.topic == topic and piece.start > start]


def _size(line: str) -> int:
    return len(line.encode(errors="replace"))


def _keep_lists_unbroken(quotation: Quotation, picked: Collection[int]) -> None:
    """A list is shown from its first item on, so a lead-in never stands alone. A picked option needs no other."""
    pieces = quotation.prose
    options = {pieces[number].under for number in picked}
    for number, piece in enumerate(pieces):
        if piece.sibling is not None and number not in picked and piece.depth <= _LONGEST_LIST:
            quotation.need(number, piece.sibling)
        is_led = piece.under == number - 1 and pieces[number - 1].shape == "lead-in" and piece.shape != "code"
        if is_led and piece.under not in options:
            quotation.need(number - 1, number)


def _add_context(quotation: Quotation, dispensable: Container[int] = ()) -> None:
    """A piece needs its title and the sentence before it. The agent's code is shown whole or not at all."""
    for number, piece in enumerate(quotation.prose):
        is_code = piece.shape == "code" and piece.after is not None
        if is_code and quotation.voice == "user":
            continue
        for other in (piece.under, piece.after):
            if other is not None and (other not in dispensable or other == piece.under):
                quotation.need(number, other)
        if is_code:
            quotation.need(number - 1, number)
