"""A checkpoint: earlier turns as one text from which an agent can carry on.

The parts claim the room in this order, each up to a share of what is left: the user's words, the changed files, the
agent's conclusions, what is in force, the commands, and the text being edited. Whatever remains goes to the lines
that are worth most, which includes tool output that holds exact values.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from cogc.compiler.handles import Keep, Original
from cogc.compiler.pack import Kept, Section, pack
from cogc.compiler.plugins import Engine
from cogc.compiler.sources import Source
from cogc.conversation.checkpoint import ledger, story
from cogc.conversation.checkpoint.quotations import (
    Claim,
    Entries,
    Quotation,
    QuotationLayout,
    add_lead_ins,
    matches,
    quotation_of,
    step_quotations,
    value_worths,
)
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import CHECKPOINT_CLOSES, CHECKPOINT_OPENS
from cogc.conversation.history.steps import Step, turn_text
from cogc.conversation.plan.journal import Archive
from cogc.conversation.state.state import State
from cogc.text.strings import single_spaced
from cogc.text.tokens import Tokenizer

EXCERPTS = "EXCERPTS"

# For each part: the share that it may claim of the room that is left, the least rank that may claim, and what a token
# of rank 1 is worth beyond the share, on the scale of `quotations.value_worths`.
_PARTS = {
    "user": (0.5, 0.0, 0.03),
    "changed": (0.3, 0.0, 0.02),
    "agent": (0.6, 0.15, 0.2),
    "force": (0.5, 0.0, 0.01),
    "calls": (0.3, 0.3, 0.02),
    "read": (0.3, 0.0, 0.03),
    "working": (0.5, 0.2, 0.12),
}
# In less room than this the agent's words and calls get less, since an id is harder to work out again.
_FULL_STORY = 2000
# Beside turns that stay, a line must be worth this much for each character, since every later request pays for it.
_WORTH_SENDING = 0.004
# A share counts as spent once this many small units have not fitted.
_MOST_MISSES = 6
# What a claimed token is worth: more than any line that only competes.
_CLAIMED = 1000.0
# For each token of its size, a checkpoint reads this many messages, and this many characters of prose and of output.
_MESSAGES, _PROSE, _OUTPUT = 1, 40, 150
_FEWEST_MESSAGES = 400
# Calls of these kinds are read however old they are.
_LASTING = ("ask", "plan", "todo", "skill")
# Only lines that could fill the room this many times over compete, and only this many that hold the same values.
_SHORTLIST, _CHARACTERS_A_TOKEN, _SAME_VALUES = 6, 4, 3
# What a line of output is worth for matching the talk.
_MATCH = 0.1
# The output of a command or a search keeps this share of its worth once this many steps have followed it.
_ACTED_ON, _FRESH_STEPS = 0.05, 8
# A definition in a file is listed if someone typed its name, in prose or in this many of the latest calls.
_NAME, _NAMING_STEPS = re.compile(r"\w{4,}"), 100


@dataclass(frozen=True)
class Scope:
    """The messages that a checkpoint stands for, and what the model sees beside it."""

    folded: range
    archives: Sequence[Archive] = ()
    # The user message that follows the checkpoint although it lies among the folded ones.
    carried: int | None = None
    # The text of the messages that stay, whose values need not be repeated.
    in_view: str = ""
    # Whether to quote what neither the user nor the agent wrote: output, files, skills and a client's summary.
    quotes_output: bool = True


@dataclass(frozen=True)
class Written:
    text: str
    warnings: tuple[str, ...]


def write_checkpoint(history: History, state: State, scope: Scope, room: int, engine: Engine) -> Written:
    """The checkpoint of some messages in at most `room` tokens, unless even its two markers take more."""
    recent = max(scope.folded.start, scope.folded.stop - max(_FEWEST_MESSAGES, _MESSAGES * room))
    steps = _steps(history, scope.folded, recent)
    files = ledger.Files([step for step in steps if step.index >= recent], state, scope.folded)
    latest = next((index for index in range(len(history) - 1, -1, -1) if history.messages[index].own_words), -1)
    parts = _parts(history, state, scope, steps, files, _told(history, state, scope, recent, room), latest)
    # The task may stand before the folded messages, and may be the plan.
    seen = range(recent if recent > scope.folded.start else 0, len(history))
    ledger.add_progress(parts["force"], history, steps, seen, scope.folded)

    layout = _Layout(history, scope, latest, parts["user"].claims)
    offered = _grant(parts, room - engine.tokenizer.count(layout.render({})), engine.tokenizer)
    sections = [section for part in parts.values() for section in part.sections]
    output = _output(steps if scope.quotes_output else [], files, scope.folded, room)
    sections += _weigh_values(history, scope, sections, output, files, engine)
    _offer_the_best(sections, offered, room, _WORTH_SENDING * (scope.folded.stop < len(history)))
    packed = pack(sections, layout, room, engine.tokenizer, offered={each: sorted(offered[each]) for each in offered})
    count = layout.rules_left_out(packed.kept)
    return Written(packed.text, (f"{count} standing rules did not fit in the checkpoint",) * bool(count))


def _steps(history: History, folded: range, recent: int) -> list[Step]:
    """The steps from `recent` on that are not outdated, and the older ones that may hold the user's word or a plan."""
    steps = [s for s in history.activity.steps if s.index >= recent or s.refusal or s.use.action in _LASTING]
    outdated = ledger.outdated(steps)
    return [step for step in steps if step not in outdated]


def _parts(
    history: History, state: State, scope: Scope, steps: list[Step], files: ledger.Files, told: list[int], latest: int
) -> dict[str, Entries]:
    """The parts in the order in which they are shown. The user's part has all the sections of the story."""
    folded, now = scope.folded, len(history)
    heard = [step for step in steps if step.index in folded and (scope.quotes_output or step.answer)]
    user, agent = story.tell(history, told, heard, state, latest, scope.carried)
    last = story.add_last_steps(history, user, agent, steps, files.root) if folded.stop == now else []
    changed, read = files.ledger(now, _named(history, told, steps))
    parts = {
        "user": user,
        "agent": agent,
        "force": ledger.in_force(history, steps, state, folded),
        "changed": changed,
        "read": read,
        "calls": ledger.calls_made(steps, folded, now, files, last),
        "working": files.working_set(latest) if scope.quotes_output else Entries(),
    }
    return parts if scope.quotes_output else {name: part.without("result") for name, part in parts.items()}


def _named(history: History, told: Sequence[int], steps: Sequence[Step]) -> set[str]:
    """The words that the user and the agent have typed lately, in prose or in calls."""
    texts = [history.messages[index].own_words or history.messages[index].prose for index in told]
    texts += [call.text for step in steps[-_NAMING_STEPS:] for call in history.messages[step.called].calls]
    return {word for text in set(texts) for word in _NAME.findall(text)}


class _Layout(QuotationLayout):
    def __init__(self, history: History, scope: Scope, latest: int, users: Sequence[Claim]) -> None:
        folded, archives = scope.folded, scope.archives
        request = f"; the latest request is turn {latest + 1}" * (latest >= 0)
        handles = ", ".join(
            f"{each.handle}/TURN" + f" up to {each.end}" * (each is not archives[-1]) for each in archives
        )
        expand = f"; expand {handles}" * bool(archives)
        follows = "" if scope.carried is None else f". The user's turn {scope.carried + 1} follows"
        super().__init__(
            f"{CHECKPOINT_OPENS} of turns {folded.start + 1}-{folded.stop}, for reference{request}]",
            f"{CHECKPOINT_CLOSES}{expand}{follows}]",
        )
        self._typed = {index for index in folded if history.messages[index].own_words} - {scope.carried}
        self._messages = {section: quotation_of(section).index for _, section, _ in users}
        self._rules = [(section, number) for rank, section, number in users if rank >= story.RULE]

    def rules_left_out(self, kept: Kept) -> int:
        return sum(number not in kept.get(section, ()) for section, number in self._rules)

    def footnotes(self, kept: Kept) -> list[str]:
        if rules := self.rules_left_out(kept):
            return [f"[… {rules} more of the user's rules did not fit]"]
        missing = len(self._typed.difference(self._messages[each] for each in kept if each in self._messages))
        return [f"[… {missing} of the user's messages did not fit]"] * bool(missing)


def _told(history: History, state: State, scope: Scope, recent: int, room: int) -> list[int]:
    """The messages that the story is drawn from: the latest of each speaker, and any in which the state has a rule."""
    noted = (*state.constraints, *state.overflow, *(item for item in state.context if item.lasts or item.until))
    told = {turn - 1 for item in noted for turn in (item.turn, item.until)}
    users = agents = _PROSE * room
    for index in reversed(scope.folded):
        message = history.messages[index]
        if message.own_words and users > 0:
            # The reply before it says what it answers, and how the request before it ended.
            told |= {index, index - 1} if history.messages[index - 1].role == "assistant" else {index}
            users -= min(len(message.own_words), room) + (index < recent) * len(history.messages[index - 1].prose)
        elif index >= recent and agents > 0 and (message.role == "assistant" or scope.quotes_output):
            told.add(index)
            agents -= len(message.prose) * (message.role == "assistant")
    return sorted(index for index in told if index in scope.folded)


def _output(steps: Sequence[Step], files: ledger.Files, folded: range, room: int) -> dict[Quotation, float]:
    """The latest calls and outputs, each with a factor for its worth. One with 0 only adds to the worth of values."""
    found, characters = {}, _OUTPUT * room
    for age, step in enumerate(reversed(steps)):
        if characters <= 0:
            break
        if step.answer or step.use.action in (*_LASTING, "delegate"):
            continue
        # A file can be read again, and scraps of it mislead. The ledger has each command, and how a test went.
        is_left = step.is_test or step.use.action in ("read", "write") or (step.failed and step.use.action == "search")
        # The same goes for a diff. Errors from before an edit may be gone.
        is_left |= step.output.startswith("diff --git ") or (step.failed and step.index < files.last_edit)
        # An agent acts on a search or a command at once, whereas a record may be needed much later.
        factor = _ACTED_ON if step.use.action in ("run", "search") and age >= _FRESH_STEPS else 1.0
        for quotation in reversed(list(step_quotations(step, files.root))):
            is_listed = quotation.voice == "call" and (step.use.command or len(quotation.text) <= len(step.label))
            found[quotation] = factor * (not (is_left or is_listed) and step.index in folded)
            characters -= len(quotation.text) * (step.index in folded)
    return dict(reversed(found.items()))


def _grant(parts: Mapping[str, Entries], room: int, tokenizer: Tokenizer) -> dict[Section, set[int]]:
    """Give every ranked unit its worth, and return those that fall within their part's share."""
    granted: dict[Section, set[int]] = {}
    headings: set[str] = set()
    in_small_room = min(1.0, max(1, room) / _FULL_STORY) ** 0.7
    for place, (part, (share, least, beyond)) in enumerate(_PARTS.items()):
        scale = in_small_room if part in ("agent", "calls") else 1
        left, misses = share * room * (scale if part == "agent" else 1), 0
        least, beyond = min(least / scale, 0.9), beyond * scale**2
        for rank, section, number in sorted(parts[part].claims, key=lambda claim: -claim[0]):
            size = len(quotation_of(section).lines[number]) / _CHARACTERS_A_TOKEN
            section.worths[number] = section.worths[number] or beyond * min(rank, 2) * size
            if rank <= least or (misses > _MOST_MISSES and rank < story.RULE):
                continue
            new = [each for each in section.with_needs([number]) if each not in granted.get(section, ())]
            titles = [section.label] * (section not in granted) + [section.heading] * (section.heading not in headings)
            cost = sum(tokenizer.count(text) + 1 for text in (*titles, *map(section.show, new)) if text)
            if cost > (room if rank >= story.RULE else left):
                misses += size < room / 10
                continue
            left, room = left - cost, room - cost
            granted.setdefault(section, set()).update(new)
            headings.add(section.heading)
            section.worths[number] = _CLAIMED * (len(_PARTS) - place + rank / story.RULE) * (cost + 4)
    return granted


def _weigh_values(
    history: History,
    scope: Scope,
    sections: Sequence[Section],
    output: Mapping[Quotation, float],
    files: ledger.Files,
    engine: Engine,
) -> list[Section]:
    """Let every unit cover its exact values, and return the sections of tool output."""
    now = len(history)
    staying = [(index, history.messages[index]) for index in range(scope.folded.stop, now)]
    spoken = [quotation for quotation in map(quotation_of, sections) if quotation.flowing]
    spoken += [Quotation(index, "assistant", "", each.own_words or each.prose) for index, each in staying]
    matched = matches(history.topic, [*spoken, *output], engine.ranker)
    values = {value: worth for value, worth in value_worths(matched, now).items() if value not in scope.in_view}
    excerpts, said = [], defaultdict[int, str](str)
    for section in sections:
        quotation = quotation_of(section)
        if quotation.voice in ("note", "result"):
            said[quotation.index] += single_spaced(" ".join(compress(quotation.lines, section.worths)))
        # A title is not shown for its values alone, nor is a part of a file or of a command's output.
        if quotation.voice not in ("result", "edit"):
            _cover(section, values, [bool(worth) or not quotation.flowing for worth in section.worths])
    for quotation in filter(output.get, output):
        add_lead_ins(quotation)
        excerpts.append(section := quotation.section(EXCERPTS))
        usable = [
            output[quotation]
            * bool(found and not files.is_stale(line) and single_spaced(line) not in said[quotation.index])
            for line, found in zip(quotation.lines, quotation.values, strict=True)
        ]
        section.worths = [_MATCH * match**2 * each for match, each in zip(matched[quotation], usable, strict=True)]
        _cover(section, values, usable)
    return excerpts


def _cover(section: Section, worths: Mapping[str, float], factors: Sequence[float]) -> None:
    section.covers = {
        number: covered
        for number, (found, factor) in enumerate(zip(quotation_of(section).values, factors, strict=True))
        if factor and (covered := tuple((v, factor * worths[v]) for v in dict.fromkeys(found) if v in worths))
    }


def _offer_the_best(sections: Iterable[Section], offered: dict[Section, set[int]], room: int, least: float) -> None:
    """Add the units that stand a chance in what the claims leave of the room."""
    rated = []
    for section in sections:
        for number, line in enumerate(quotation_of(section).lines):
            promise = section.worths[number] + sum([worth for _, worth in section.covers.get(number, ())])
            if promise > least * (len(line) + 30) and number not in offered.get(section, ()):
                rated.append((promise / (len(line) + 30), quotation_of(section).index, section, number))
    characters, seen, times = _SHORTLIST * _CHARACTERS_A_TOKEN * room, set(), dict[object, int]()
    for _, _, section, number in sorted(rated, key=lambda each: (-each[0], -each[1])):
        line, values = quotation_of(section).lines[number], [value for value, _ in section.covers.get(number, ())]
        is_spent = values and all(times.get(value, 0) >= _SAME_VALUES for value in values)
        if section.heading == EXCERPTS and (line in seen or is_spent):
            continue
        seen.add(line)
        times.update({value: times.get(value, 0) + 1 for value in values if section.heading == EXCERPTS})
        offered.setdefault(section, set()).add(number)
        if (characters := characters - len(line)) <= 0:
            break


def archive(history: History, earlier: Sequence[Archive], folded: range, keep: Keep) -> tuple[Archive, ...]:
    """The archives once the newly folded turns are stored, a source for each turn.

    An archive absorbs the one before it unless that is larger. So after n checkpoints there are at most log n handles,
    and no turn has been stored more than log n times.
    """
    archives = list(earlier)
    start = archives[-1].end if archives else folded.start
    if start == folded.stop and archives:
        return tuple(archives)
    size = sum(len(part.text) for message in history.messages[start : folded.stop] for part in message.parts)
    while archives and archives[-1].characters <= 1.5 * size:
        absorbed = archives.pop()
        start, size = absorbed.start, size + absorbed.characters
    return (*archives, Archive(start, folded.stop, size, keep(turns_as_original(history, range(start, folded.stop)))))


def turns_as_original(history: History, indices: range) -> Original:
    return Original(tuple(Source(str(index + 1), turn_text(history.messages[index])) for index in indices))
