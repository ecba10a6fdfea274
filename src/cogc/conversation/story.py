"""The story in a checkpoint: what the user typed and what the agent concluded, in the order in which it was said.

Each sentence gets a rank, which decides what goes first when not all fit. Structure sets most of it: who spoke, whether
a reply ended the agent's turn, and how lately.
"""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from cogc.conversation.history import History
from cogc.conversation.messages import after_checkpoint
from cogc.conversation.passages import Entries, Passage, note, passage_of
from cogc.conversation.state import State
from cogc.conversation.turns import Step, label
from cogc.language import requests
from cogc.language.statements import own_sentences
from cogc.text.markers import GAP
from cogc.text.strings import one_line, single_spaced
from cogc.text.terminal import without_codes
from cogc.text.words import terms

EARLIER, CURRENT = "CONVERSATION SO FAR", "CURRENT WORK"

# The user's sentences. One with the first rank may take more than the user's share of the room.
RULE, _LATEST, _FACT, _TYPED, _LONG, _PASTED, _OVERRULED = 10.0, 6.0, 5.0, 2.0, 1.0, 0.3, 0.1
# A message of more characters than this is likely to hold a paste or a document.
_LONGEST_TYPED = 1200
# The agent's sentences: the first of each reply, a reply's others, and what it says between calls.
_OPENING, _REPLY, _FINDING, _REMARK, _ANNOUNCEMENT = 3.0, 1.0, 0.9, 0.5, 0.05
# Factors for code, a table's row and another agent's earlier report.
_CODE, _TABLE_ROW, _REPORT = 0.1, 0.6, 0.5
# A rank falls with the sentences that go before it, and towards a floor with the requests that have come since.
_SENTENCES, _REQUESTS, _OLD = 8, 3, 1 / 3
# In characters. A shorter sentence is usually an exclamation or a title.
_FULL_SENTENCE = 40
# The agent's last few messages and calls say where the work stands.
_LAST_REMARKS, _LAST_STEPS, _LAST_TURNS = 3, 4, 60
_LONGEST_OUTCOME = 100
_ITEM = re.compile(r"[-*+•]\s|\||\d+[.)]\s")
_CHOICE, _OPTION = re.compile(r"\b[A-H1-9]\b"), re.compile(r"[-*# ]{0,6}(?:\w{1,10} )?([A-H1-9])[.):]")


def tell(
    history: History, told: Sequence[int], steps: Sequence[Step], state: State, latest: int, carried: int | None
) -> tuple[Entries, Entries]:
    """The user's part of the messages `told`, which has every section in order, and the agent's claims on those.

    `latest` is the index of the user's latest request, which may not be among them.
    """
    user, agent, noted, now = Entries(), Entries(), _noted(state), len(history)
    passages = sorted(_passages(history, told, steps, carried), key=lambda passage: passage.index)
    asked = [passage for passage in passages if passage.voice == "user"]
    last = [passage for passage in passages if history.messages[passage.index].role == "assistant"][-_LAST_REMARKS:]
    answered, current = 0, _start_of_current_work(passages, latest)
    for passage in passages:
        index = passage.index
        section = passage.section(CURRENT if index >= current else EARLIER)
        if passage.voice == "user":
            user.add(section, *_user_ranks(passage, noted.get(index, {}), now, is_latest=index >= latest))
            answered += 1
            continue
        is_report = history.messages[index].role == "tool"
        ranks = _agent_ranks(
            passage,
            [each.text[:_LONGEST_TYPED] for each in asked[answered : answered + 2]],
            is_reply=is_report or _ends_turn(history, index),
            is_last=passage in last and index > max(latest, now - _LAST_TURNS),
        )
        if current < index < latest:
            ranks = [max(rank, min(2 * rank, _OPENING)) for rank in ranks]
        if is_report:
            ranks = [min(rank, _REPLY) * (1 if index > latest else _REPORT) for rank in ranks]
        # Later sentences go first. Only a reply's opening keeps its rank however many requests have followed.
        lately, nearness = 1 - (1 - _OLD) * (1 - _halved(len(asked) - answered, _REQUESTS)), (1 + index / now) / 2
        user.sections.append(section)
        agent.claims += [
            (rank * (lately if rank < _OPENING else 1) * nearness, section, n) for n, rank in enumerate(ranks)
        ]
    return user, agent


def _start_of_current_work(passages: Sequence[Passage], latest: int) -> int:
    """The latest request. If that only answers the agent's question, as "yes" does, it is the request before."""
    before = [passage for passage in passages if passage.index < latest]
    answer = next((each.text for each in passages if each.index == latest and each.voice == "user"), "")
    if before and 0 < len(answer) < _FULL_SENTENCE and any(map(requests.awaits_answer, before[-1].lines[-3:])):
        return next((passage.index for passage in reversed(before) if passage.voice == "user"), latest)
    return latest


def _halved(distance: float, at: float) -> float:
    """A factor that falls from 1, and is a half at the given distance."""
    return at / (at + distance)


def add_last_steps(story: Entries, agent: Entries, steps: Sequence[Step], latest: int, root: str) -> list[Step]:
    """Put the last calls among the agent's last words, for a reader who has no later turns. Returns them."""
    last = [step for step in steps if step.index > latest and step.use.action not in ("todo", "delegate")]
    for step in last[-_LAST_STEPS:]:
        story.sections.append(section := note(step.index, step_line(step, root), CURRENT))
        agent.claims.append((_OPENING, section, 0))
    story.sections.sort(key=lambda section: passage_of(section).index)
    return last[-_LAST_STEPS:]


def step_line(step: Step, root: str) -> str:
    """A call and the evidence of how it went, if its result has any. Paths lose the root that the ledger gives."""
    outcome = step.verdict
    if step.refusal is not None:
        outcome = "refused by the user"
    elif step.failed:
        outcome = f"failed: {step.verdict}".rstrip(": ")
    elif not outcome and step.use.action in ("run", "other") and (output := without_codes(step.output[-400:]).strip()):
        last = output.splitlines()[-1].strip()
        if len(step.output) < 400 and output.count("\n") < 3:
            outcome = one_line(single_spaced(output), _LONGEST_OUTCOME)
        elif step.use.action == "run" and len(last) <= _LONGEST_OUTCOME and not step.use.command.startswith("git "):
            outcome = f"{GAP} {last}"
    return f"({step.index + 1}) {label(step.use, root)}{' → ' * bool(outcome)}{outcome}"


def _passages(history: History, told: Sequence[int], steps: Iterable[Step], carried: int | None) -> Iterator[Passage]:
    for step in steps:
        if step.answer:
            how = "answering" if step.refusal is None else "refusing"
            yield Passage(step.index, "user", f"user, {how} {one_line(step.use.tool)}", step.answer)
        elif step.use.action == "delegate" and not step.failed and step.output.count("\n") > 3:
            yield Passage(step.index, "assistant", one_line(f"report from {step.use.tool}"), step.output)
    for index in told:
        message = history.messages[index]
        if message.role == "assistant" and message.prose.strip():
            yield Passage(index, "assistant", "assistant", message.prose)
        elif message.role == "user" and history.tools.is_summary(message.prose):
            yield Passage(index, "assistant", "the client's summary of earlier turns", message.prose)
        words = message.own_words
        if index == carried:
            # It follows the checkpoint, but without any earlier checkpoint that the caller fed back in it.
            rest = after_checkpoint(message.prose)
            words = words.removesuffix(history.tools.typed(rest).strip()).strip() if rest != message.prose else ""
        if words:
            yield Passage(index, "user", "user", words)


def _ends_turn(history: History, index: int) -> bool:
    """Whether the agent stopped after a message, as against going on to a call or getting output back."""
    if history.messages[index].calls:
        return False
    following = next((each for each in history.messages[index + 1 : index + 4] if each.role != "system"), None)
    if following is None or history.messages[index].role == "user":
        return True
    return following.role == "user" and not history.tools.is_output(following.prose)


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


def _user_ranks(passage: Passage, noted: dict[str, float], now: int, *, is_latest: bool) -> list[float]:
    """Short messages go first and the later before the earlier, so a correction outlasts what it corrects."""
    text, count = passage.text, len(passage.units)
    if len(text) <= _LONGEST_TYPED:
        ranks = [_LATEST if is_latest else _TYPED + 0.5 * requests.may_take_back(text)] * count
    else:
        own = {start for start, _, _ in own_sentences(text[:30_000])}
        ranks = []
        for number, (unit, depth) in enumerate(zip(passage.units, _depths(passage), strict=True)):
            from_end = min(number, count - 1 - number)
            rank = _LONG if unit.start in own or passage.lines[number].startswith("#") else _PASTED
            ranks.append(_TYPED if from_end < 2 else rank * (1 + is_latest) * _halved(min(depth, from_end), _SENTENCES))
        _add_context(passage)
    ranks = [rank * (1 + 0.3 * passage.index / now) for rank in ranks]
    starts = [unit.start for unit in passage.units]
    for said, rank in noted.items():
        # The state has a secret redacted, so a text with one is found by its start.
        if (start := text.find(said.partition("[")[0] or said)) >= 0:
            first = max(0, bisect.bisect(starts, start) - 1)
            for number in range(first, bisect.bisect_left(starts, start + len(said))):
                ranks[number] = rank * (1 + 0.3 * passage.index / now)
    return ranks


def _agent_ranks(passage: Passage, answers: Sequence[str], *, is_reply: bool, is_last: bool) -> list[float]:
    """`answers` are what the user said next. The sentences that they take up are needed to understand them."""
    lines, code = passage.lines, list(_in_code(passage))
    taken_up = set(terms(answers[0])) if answers and is_reply else set()
    ranks = []
    for number, (line, depth) in enumerate(zip(lines, _depths(passage), strict=True)):
        rank = (_REPLY if is_reply else _REMARK) * _halved(number / 2 + depth, _SENTENCES)
        if code[number]:
            rank *= _CODE
        elif line.startswith(("#", "---", "|-")) or requests.signs_off(line):
            rank = 0.0
        elif not is_reply and requests.announces(line):
            rank = _OPENING if is_last else _ANNOUNCEMENT
        elif is_last and number < _SENTENCES:
            rank = _OPENING / 2
        elif is_reply and number >= len(lines) - 3 and requests.awaits_answer(line):
            rank = _REPLY
        elif not _is_full(line) and not _ITEM.match(line):
            rank *= 0.3 * (not line.endswith((":", "!", "**")))
        elif requests.decides(line):
            rank = max(rank, _FINDING)
        else:
            shared = len(taken_up.intersection(terms(line))) if taken_up else 0
            rank *= (1 + 0.2 * min(shared, 3)) * (_TABLE_ROW if line.startswith("|") else 1)
        ranks.append(rank)
    if is_reply:
        for number in _picked(lines, answers):
            ranks[number] = _OPENING / 2
        prose = [n for n, line in enumerate(lines) if not (code[n] or line.startswith(("#", "|")))]
        # The first full statement, or failing that the first full line, or the first.
        for number in sorted(prose, key=lambda n: (not _is_full(lines[n]), _is_title(lines[n])))[:1]:
            ranks[number] = _OPENING
    _add_context(passage)
    return ranks


def _picked(lines: Sequence[str], answers: Sequence[str]) -> Iterator[int]:
    """The options that the user picks by number or letter, as in "do B". A title brings the line after it."""
    picked = {choice for answer in answers if len(answer) < _LONGEST_TYPED // 3 for choice in _CHOICE.findall(answer)}
    for number, line in enumerate(lines if picked else ()):
        if (option := _OPTION.match(line)) and option[1] in picked:
            yield from range(number, min(len(lines), number + 1 + _is_title(line)))


def _is_full(line: str) -> bool:
    return len(line.encode(errors="replace")) >= _FULL_SENTENCE


def _in_code(passage: Passage) -> Iterator[bool]:
    is_open = False
    for line in passage.lines:
        fences = line.count("```")
        yield is_open or fences > 0
        is_open ^= fences % 2 == 1


def _is_title(line: str) -> bool:
    return line.startswith("#") or line.rstrip("*").endswith((":", "：")) or (line[:2] == "**" == line[-2:])


def _depths(passage: Passage) -> Iterator[int]:
    """For each unit, how many have gone before it under the same title."""
    depth = 0
    for line in passage.lines:
        depth = 0 if _is_title(line) else depth + 1
        yield max(0, depth - 1)


def _add_context(passage: Passage) -> None:
    """A list's item needs the line that introduces it, and a table's row the header. Code stays in one piece."""
    lines, title, header = passage.lines, None, None
    for is_code, group in groupby(enumerate(_in_code(passage)), key=lambda pair: pair[1]):
        numbers = [number for number, _ in group]
        if is_code:
            for number in numbers[1:]:
                passage.need(number, number - 1)
            if len(numbers) > 1:
                passage.need(numbers[0], numbers[-1] if len(numbers) <= 2 * _SENTENCES else numbers[1])
            continue
        for number in numbers:
            line, unit = lines[number], passage.units[number]
            goes_on = number > 0 and "\n" not in passage.text[passage.units[number - 1].end : unit.start]
            header = (number if header is None else header) if line.startswith("|") else None
            if goes_on and len(lines[number - 1]) >= _FULL_SENTENCE // 2 and passage.voice == "user":
                passage.need(number, number - 1)
            elif header not in (None, number):
                passage.need(number, header)
            elif title is not None and (_ITEM.match(line) or title == number - 1) and not line.startswith("#"):
                passage.need(number, title)
            title = number if _is_title(line) else title if goes_on or _ITEM.match(line) else None
