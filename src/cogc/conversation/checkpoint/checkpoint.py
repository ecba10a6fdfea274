"""A checkpoint: earlier turns as one text from which an agent can carry on.

The parts claim the room in this order, each up to a share of what is left: the user's words, the changed files, the
agent's conclusions, what is in force, the commands, and the text being edited. Whatever remains goes to the lines
that are worth most, which includes tool output that holds exact values.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

from cogc.compiler.handles import Keep, Original
from cogc.compiler.pack import Kept, Section, Share, pack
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
from cogc.conversation.history.messages import (
    CHECKPOINT_CLOSES,
    CHECKPOINT_OPENS,
    Span,
    left_out_note,
    split_checkpoint,
)
from cogc.conversation.history.steps import Step, turn_text
from cogc.conversation.plan.journal import Archive
from cogc.conversation.state.state import State
from cogc.readers.units import Unit
from cogc.text.strings import one_line, single_spaced
from cogc.text.tokens import Tokenizer

EXCERPTS, INSTRUCTIONS = "EXCERPTS", "INSTRUCTIONS IN FORCE"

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
    # Folded messages that are sent whole after the checkpoint, such as a call that is still running.
    held: Sequence[int] = ()
    # Whether to show nothing but the user's words and the instructions.
    is_plain: bool = False
    # The most of the budget that instructions take before the user's words. `fit` adds their size to the budget.
    instruction_share: float = 0.9


@dataclass(frozen=True)
class Written:
    text: str
    warnings: tuple[str, ...]


def write_checkpoint(history: History, state: State, scope: Scope, budget: int, engine: Engine) -> Written:
    """The checkpoint of some messages in at most `budget` tokens, unless even its markers take more."""
    recent = max(scope.folded.start, scope.folded.stop - max(_FEWEST_MESSAGES, _MESSAGES * budget))
    steps = [] if scope.is_plain else _steps(history, scope.folded, recent)
    files = ledger.Files([step for step in steps if step.index >= recent], state, scope.folded)
    latest = next((index for index in range(len(history) - 1, -1, -1) if history.messages[index].own_words), -1)
    spans = _spans(history, scope)
    told = _told(history, state, scope, recent, budget)
    parts = _parts(history, state, scope, steps, files, told, spans, latest)
    instructions = _instructions(history, scope)
    owed = [(index, span) for index, some in spans.items() for span in some if span.author == "user"]
    layout = _Layout(scope, latest, owed, instructions, parts["user"].claims)
    layout.is_terse = engine.tokenizer.count(layout.render({})) > budget // 4

    shares = _shares(parts, instructions, int(scope.instruction_share * budget), budget, engine.tokenizer)
    sections = [*instructions, *(section for part in parts.values() for section in part.sections)]
    if not scope.is_plain:
        output = _output(steps if scope.quotes_output else [], files, scope.folded, budget)
        sections += _weigh_values(history, scope, sections, output, files, engine)
    offered: dict[Section, set[int]] = {}
    _offer_the_best(sections, offered, budget, _WORTH_SENDING if scope.folded.stop < len(history) else 0)
    listed = {each: sorted(offered[each]) for each in offered}
    packed = pack(sections, layout, budget, engine.tokenizer, offered=listed, shares=shares)
    return Written(packed.text, layout.warnings(packed.kept))


def _is_sent(history: History, scope: Scope, index: int, span: Span) -> bool:
    """Whether a folded span follows the checkpoint. An earlier checkpoint that the caller fed back does not."""
    part = history.messages[index].parts[span.place]
    if index != scope.carried:
        return index in scope.held
    return part.kind == "text" and span.text in split_checkpoint(part.text)[1]


def _spans(history: History, scope: Scope) -> dict[int, list[Span]]:
    """For each folded message, the spans that the story quotes. Text of an unknown author is quoted only once."""
    authors = ("user",) if scope.is_plain or not scope.quotes_output else ("user", "agent", "unknown")
    found: dict[int, list[Span]] = {}
    seen = set()
    for index in reversed(scope.folded):
        for span in history.messages[index].spans:
            if span.author in authors and span.text not in seen and not _is_sent(history, scope, index, span):
                found.setdefault(index, []).append(span)
                if span.author == "unknown":
                    seen.add(span.text)
    return found


def _instructions(history: History, scope: Scope) -> list[Section]:
    """The latest copy of each set of instructions, as two units: its origin, and all of its text."""
    sections = []
    for index, span in history.instructions(scope.folded) if scope.quotes_output else ():
        if not _is_sent(history, scope, index, span):
            name = one_line(span.origin)
            text = f"{name}\n{span.text}"
            units = [Unit(0, len(name)), Unit(len(name), len(text), needs=(0,))]
            sections.append(Quotation(index, "instructions", "instructions", text, units).section(INSTRUCTIONS))
    return sections


def _steps(history: History, folded: range, recent: int) -> list[Step]:
    """The steps from `recent` on that are not outdated, and the older ones that may hold the user's word or a plan."""
    steps = [s for s in history.activity.steps if s.index >= recent or s.refusal or s.use.action in _LASTING]
    outdated = ledger.outdated(steps)
    return [step for step in steps if step not in outdated]


def _parts(
    history: History,
    state: State,
    scope: Scope,
    steps: list[Step],
    files: ledger.Files,
    told: list[int],
    spans: Mapping[int, Sequence[Span]],
    latest: int,
) -> dict[str, Entries]:
    """The parts in the order in which they are shown. The user's part has all the sections of the story."""
    folded, now = scope.folded, len(history)
    user, agent = story.tell(history, told, spans, state, latest)
    if scope.is_plain:
        return {"user": user.without("assistant")}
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
    ledger.add_plan_mode(parts["force"], history, steps, range(len(history)), folded)
    return parts if scope.quotes_output else {name: part.without("result") for name, part in parts.items()}


def _named(history: History, told: Sequence[int], steps: Sequence[Step]) -> set[str]:
    """The words that the user and the agent have typed lately, in prose or in calls."""
    texts = [history.messages[index].own_words or history.messages[index].prose for index in told]
    texts += [call.text for step in steps[-_NAMING_STEPS:] for call in history.messages[step.called].calls]
    return {word for text in set(texts) for word in _NAME.findall(text)}


class _Layout(QuotationLayout):
    """A checkpoint's frame. It names each message whose user's words or instructions are not shown whole."""

    def __init__(
        self,
        scope: Scope,
        latest: int,
        said: Sequence[tuple[int, Span]],
        instructions: Sequence[Section],
        users: Sequence[Claim],
    ) -> None:
        folded, archives = scope.folded, scope.archives
        request = f"; the latest request is turn {latest + 1}" if latest >= 0 else ""
        handles = [f"{each.handle}/TURN up to {each.end}" for each in archives[:-1]]
        expand = f"; expand {', '.join([*handles, archives[-1].handle])}/TURN" if archives else ""
        follows = "" if scope.carried is None else f". The user's turn {scope.carried + 1} follows"
        super().__init__(
            f"{CHECKPOINT_OPENS} of turns {folded.start + 1}-{folded.stop}, for reference{request}]",
            f"{CHECKPOINT_CLOSES}{expand}{follows}]",
        )
        self._said, self._instructions = Counter(index for index, _ in said), instructions
        self._rules = [(section, number) for rank, section, number in users if rank >= story.RULE]
        # In a very small budget, the note on what is left out gives only its first and last turn.
        self.is_terse = False

    def warnings(self, kept: Kept) -> tuple[str, ...]:
        rules = [section.show(number) for section, number in self._rules if number not in kept.get(section, ())]
        instructions = [each.lines[0] for each in self._instructions_left_out(kept)]
        return tuple(
            f"{what} did not fit in the checkpoint: {one_line('; '.join(names), 1000)}"
            for what, names in ((f"{len(rules)} standing rules", rules), ("instructions", instructions))
            if names
        )

    def footnotes(self, kept: Kept) -> list[str]:
        shown: Counter[int] = Counter()
        for section, numbers in kept.items():
            if (quotation := quotation_of(section)).voice == "user" and quotation.is_whole(numbers):
                shown[quotation.index] += len(quotation.spans)
        lacks_rules = any(number not in kept.get(section, ()) for section, number in self._rules)
        missing = {
            "the user's rules and other words" if lacks_rules else "the user's words": list(self._said - shown),
            "instructions": [each.index for each in self._instructions_left_out(kept)],
        }
        return [
            left_out_note(what, range(min(indices), max(indices) + 1) if self.is_terse else indices)
            for what, indices in missing.items()
            if indices
        ]

    def _instructions_left_out(self, kept: Kept) -> list[Quotation]:
        return [quotation_of(each) for each in self._instructions if 1 not in kept.get(each, ())]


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
        elif message.role != "assistant" and not message.own_words:
            told.add(index)
        elif index >= recent and agents > 0:
            told.add(index)
            agents -= len(message.prose) * (message.role == "assistant")
    return sorted(index for index in told if index in scope.folded and index not in scope.held)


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


def _shares(
    parts: Mapping[str, Entries], instructions: Sequence[Section], quota: int, budget: int, tokenizer: Tokenizer
) -> list[Share]:
    """Give every ranked unit its score, and return the shares: rules, instructions within `quota`, then each part."""
    whole = []
    for section in reversed(instructions):
        section.worths[1] = _WORTH_SENDING * len(section.show(1))
        if (tokens := tokenizer.count(section.show(1))) <= quota:
            whole.append((section, 1))
            quota -= tokens
    shares = [Share([(s, n) for rank, s, n in _best_first(parts["user"]) if rank >= story.RULE], 1), Share(whole, 1)]
    in_small_room = min(1.0, max(1, budget) / _FULL_STORY) ** 0.7
    for part, (share, least, beyond) in _PARTS.items():
        scale = in_small_room if part in ("agent", "calls") else 1
        least, beyond = min(least / scale, 0.9), beyond * scale**2
        ranked = _best_first(parts.get(part, Entries()))
        for rank, section, number in ranked:
            size = len(quotation_of(section).lines[number]) / _CHARACTERS_A_TOKEN
            section.worths[number] = section.worths[number] or beyond * min(rank, 2) * size
        units = [(section, number) for rank, section, number in ranked if rank > least]
        shares.append(Share(units, share * scale if part == "agent" else share))
        if part == "user":
            shares.append(Share([(section, 0) for section in reversed(instructions)], share))
    return shares


def _best_first(part: Entries) -> list[Claim]:
    return sorted(part.claims, key=lambda claim: -claim[0])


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
        if quotation.voice not in ("result", "edit", "instructions"):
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
