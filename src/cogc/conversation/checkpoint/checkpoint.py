"""A checkpoint: earlier turns as one text from which an agent can carry on.

The user's rules and the instructions come first. Then each part takes its best lines, within a share of what is left of
the budget. The rest goes to the lines with the highest score, which include tool output that holds exact values.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from cogc.compiler.handles import Keep, Original
from cogc.compiler.pack import CHARACTERS_A_TOKEN, Kept, Section, Share, pack, shortlist
from cogc.compiler.plugins import Engine
from cogc.compiler.sources import Source
from cogc.conversation.checkpoint import excerpts, story
from cogc.conversation.checkpoint.excerpts import EXCERPTS
from cogc.conversation.checkpoint.ledger import CALLS, EDITS, FACTS, FILES, IN_FORCE, NARRATIVE, Ledger
from cogc.conversation.checkpoint.quotations import Entry, Quotation, QuotationLayout, in_order, quotation_of, share
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import (
    CHECKPOINT_CLOSES,
    CHECKPOINT_OPENS,
    Span,
    left_out_note,
    split_checkpoint,
)
from cogc.conversation.history.steps import turn_text
from cogc.conversation.plan.journal import Archive
from cogc.conversation.state.state import State
from cogc.readers.units import Unit
from cogc.text.strings import one_line, single_spaced

INSTRUCTIONS = "INSTRUCTIONS IN FORCE"
_HEADINGS = (INSTRUCTIONS, story.EARLIER, story.CURRENT, IN_FORCE, FACTS, NARRATIVE, FILES, CALLS, EDITS, EXCERPTS)


class _Part(NamedTuple):
    # The fraction of the remaining budget that is reserved for its entries that rank above `least`.
    reserved: float
    # Entries that do not fit in the reserved share compete by score. This is the score per token at rank 1, on the
    # scale of `excerpts.value_scores`.
    score: float = 0.02
    least: float = 0


# The parts of a checkpoint, in the order in which they get their share of the budget.
_PARTS = {
    "user": _Part(reserved=0.5, score=0.08),
    "instructions": _Part(reserved=0.3),
    "changed": _Part(reserved=0.3, score=0.3),
    "last output": _Part(reserved=0.15),
    "agent": _Part(reserved=0.65, score=0.12, least=0.15),
    "in force": _Part(reserved=0.5),
    "calls": _Part(reserved=0.3, least=0.3),
    "read": _Part(reserved=0.3),
    "edits": _Part(reserved=0.5, score=0.1, least=0.2),
}
# Below this budget the agent's words and calls get less, which leaves more for ids that cannot be worked out again.
_FULL_STORY = 2000
# If some turns stay unfolded, a line must score this much per character, since every later request pays for it.
_LEAST_SCORE = 0.004
# To bound its time, a checkpoint reads, per token of its budget: `_PROSE` characters of each author's prose, `_OUTPUT`
# characters of tool output, and one message (but at least `_FEWEST_MESSAGES` in all).
_PROSE, _OUTPUT, _FEWEST_MESSAGES = 40, 150, 400
_LINE_OVERHEAD = 30


@dataclass(frozen=True)
class Scope:
    """The messages that a checkpoint stands for, and what the model sees beside it."""

    folded: range
    archives: Sequence[Archive] = ()
    # The user message that follows the checkpoint although it lies among the folded ones.
    carried: int | None = None
    # The text of the messages that stay, whose values need not be repeated.
    in_view: str = ""
    # Whether to quote what neither the user nor the agent wrote: output, files, instructions and reports.
    quotes_output: bool = True
    # Folded messages that are sent whole after the checkpoint, such as a call that is still running.
    held: Sequence[int] = ()
    # Whether to show nothing but the user's words and the instructions.
    is_plain: bool = False
    # The share of the budget that instructions get before the user's words. `fit` adds their size to the budget.
    instruction_share: float = 1


@dataclass(frozen=True)
class Written:
    text: str
    warnings: tuple[str, ...]


def write_checkpoint(history: History, state: State, scope: Scope, budget: int, engine: Engine) -> Written:
    """The checkpoint of some messages in at most `budget` tokens, unless even its markers take more.

    The user's words and the latest instructions are there whole, or a note gives their turns.
    """
    now, tokenizer = len(history), engine.tokenizer
    latest = next((index for index in reversed(range(now)) if history.messages[index].own_words), -1)
    possible = history.possible_requests
    first = max(scope.folded.start, scope.folded.stop - max(_FEWEST_MESSAGES, budget))
    spans = _spans(history, scope)
    told = story.sections(history, _messages_to_quote(history, state, scope, spans, first, budget), spans, latest)
    instructions = list(_instructions(history, scope))
    parts = {"user": list(story.users_words(told, state, latest, now, possible))}
    parts["instructions"] = [Entry(1, section, 0) for section in reversed(instructions)]
    ledger = None if scope.is_plain else Ledger(history, scope.folded, first)
    if ledger:
        parts["agent"] = story.agents_words(history, told, latest, scope.folded.stop)
        # A question or an option that the user answered is ranked with the user's words, which need it to make sense.
        for rank, section, number in parts["agent"]:
            if rank >= story.AGENT.picked:
                is_latest = quotation_of(section).index == latest - 1
                parts["user"].append(Entry(story.USER.fact if is_latest else story.USER.unknown, section, number))
        parts |= _ledger_parts(ledger, state, scope)
    rules = share((entry for entry in parts["user"] if entry.rank >= story.USER.rule), 1)
    whole = Share([(section, 1) for section in reversed(instructions)], scope.instruction_share)
    shares = [rules, whole, *_shares(parts, budget)]
    sections = [entry.section for part in parts.values() for entry in part]
    if ledger:
        sections += _score_values(history, scope, ledger, list(dict.fromkeys(sections)), budget, engine)

    layout = _Layout(scope, _request_note(latest, possible), spans, instructions, rules)
    layout.is_terse = tokenizer.count(layout.render({})) > budget // 4
    sections = in_order(sections, _HEADINGS)
    offered = _shortlist(sections, budget, _LEAST_SCORE if scope.folded.stop < now else 0)
    packed = pack(sections, layout, budget, tokenizer, offered=offered, shares=shares)
    return Written(packed.text, layout.warnings(packed.kept))


def _request_note(latest: int, possible: Sequence[int]) -> str:
    doubt = f", unless turn {possible[-1] + 1} is one" if possible and possible[-1] > latest else ""
    return f"; the latest request is turn {latest + 1}{doubt}" if latest >= 0 else ""


def _ledger_parts(ledger: Ledger, state: State, scope: Scope) -> dict[str, list[Entry]]:
    parts = {
        "changed": ledger.files(changed=True),
        "last output": ledger.last_output(),
        "in force": ledger.in_force(state),
        "calls": ledger.calls(),
        "read": ledger.files(changed=False),
        "edits": ledger.edits(),
    }
    hidden = () if scope.quotes_output else ("result", "block")
    return {
        name: [each for each in part if quotation_of(each.section).voice not in hidden] for name, part in parts.items()
    }


def _is_sent(history: History, scope: Scope, index: int, span: Span) -> bool:
    """Whether a folded span is still sent, after the checkpoint. An older checkpoint that was fed back is not."""
    part = history.messages[index].parts[span.place]
    if index != scope.carried:
        return index in scope.held
    return part.kind == "text" and span.text in split_checkpoint(part.text)[1]


def _spans(history: History, scope: Scope) -> dict[int, list[Span]]:
    """For each folded message, the spans that the story may quote. Repeated text of an unknown author counts once."""
    authors = ("user",) if scope.is_plain or not scope.quotes_output else ("user", "agent", "unknown")
    # The tool that fetches another agent's report may also fetch the output of a command.
    output = {(step.index, step.place) for step in history.activity.steps if step.use.command}
    found: dict[int, list[Span]] = {}
    seen = set()
    for index in reversed(scope.folded):
        for span in history.messages[index].spans:
            if span.author not in authors or not span.text.strip() or _is_sent(history, scope, index, span):
                continue
            is_output = span.author == "agent" and (index, span.place) in output
            if span.author == "user" or not (span.text in seen or is_output):
                found.setdefault(index, []).append(span)
                seen.add(span.text)
    return found


def _messages_to_quote(
    history: History, state: State, scope: Scope, spans: Mapping[int, Sequence[Span]], first: int, budget: int
) -> list[int]:
    """The messages that the story quotes: each author's latest, and any with a rule, a fact or a retraction."""
    noted = (*state.constraints, *state.overflow, *(item for item in state.context if item.lasts or item.until))
    told = {turn - 1 for item in noted for turn in (item.turn, item.until)}
    read: Counter[str] = Counter()
    for index in reversed(scope.folded):
        message = history.messages[index]
        texts: list[tuple[str, str]] = [(span.author, span.text) for span in spans.get(index, ())]
        # An old reply is still read if the user's words after it are, since it says what they answer.
        if message.role == "assistant" and not scope.is_plain and (index >= first or index + 1 in told):
            texts = [("assistant", message.prose)]
        for author, text in texts:
            if read[author] < _PROSE * budget:
                read[author] += min(len(text), budget) if author == "user" else len(text)
                told.add(index)
    return sorted(index for index in told if index in scope.folded and index not in scope.held)


def _instructions(history: History, scope: Scope) -> Iterator[Section]:
    """The latest copy of each set of instructions, as two units: an empty one that names it, and all its text."""
    for index, span in history.instructions(scope.folded):
        if scope.quotes_output and not _is_sent(history, scope, index, span):
            units = [Unit(0, 0), Unit(0, len(span.text), needs=(0,))]
            title = f"instructions from {one_line(span.origin)}"
            section = Quotation(index, "block", title, span.text, units).section(INSTRUCTIONS)
            section.scores[1] = _LEAST_SCORE * len(span.text)
            yield section


def _shares(parts: Mapping[str, Sequence[Entry]], budget: int) -> Iterator[Share]:
    """Each part's share of the budget. Its entries also get their scores, by which they compete for the rest."""
    for name, (reserved, score, least) in _PARTS.items():
        if name in ("agent", "calls"):
            scale = min(1.0, max(1, budget) / _FULL_STORY)
            least, score = min(least / scale, 0.9), score * scale**2
            reserved *= scale if name == "agent" else 1
        for rank, section, number in parts.get(name, ()):
            tokens = len(quotation_of(section).lines[number]) / CHARACTERS_A_TOKEN
            section.scores[number] = section.scores[number] or score * min(rank, 2) * tokens
        yield share(parts.get(name, ()), reserved, least)


def _score_values(
    history: History, scope: Scope, ledger: Ledger, sections: Sequence[Section], budget: int, engine: Engine
) -> Iterator[Section]:
    """Credit the given sections with the exact values that they show, and yield the sections of tool output."""
    steps = ledger.steps if scope.quotes_output else []
    output = excerpts.latest_output(steps, ledger.root, scope.folded, _OUTPUT * budget)
    spoken = [quotation for quotation in map(quotation_of, sections) if quotation.flowing]
    for index, message in enumerate(history.messages[scope.folded.stop :], scope.folded.stop):
        spoken.append(Quotation(index, "assistant", "", message.own_words or message.prose))
    matched = excerpts.matches(history.topic, [*spoken, *output], engine.ranker)
    scores = {v: score for v, score in excerpts.value_scores(matched, len(history)).items() if v not in scope.in_view}
    # By message, the output that the list of calls or the last output shows, so that no excerpt repeats it.
    listed: defaultdict[int, str] = defaultdict(str)
    for section in sections:
        excerpts.cover(section, scores, [1 if score else 0 for score in section.scores])
        if section.heading.startswith((CALLS, story.CURRENT)):
            lines = compress(quotation_of(section).lines, section.scores)
            listed[quotation_of(section).index] += single_spaced(" ".join(lines))
    replaced = ledger.replaced_lines()
    for quotation, factor in output.items():
        if factor:
            factors = []
            for line in quotation.lines:
                # A search's hit may show text that an edit has replaced since.
                is_stale = line.split(":", 2)[-1].strip() in replaced
                factors.append(0 if is_stale or single_spaced(line) in listed[quotation.index] else factor)
            excerpts.add_lead_ins(quotation)
            excerpts.cover(section := quotation.section(EXCERPTS), scores, factors)
            yield section


def _shortlist(sections: Sequence[Section], budget: int, least: float) -> Kept:
    """The units with the highest score for their length, counting their values, and at least `least` a character."""
    originals, seen = {}, set()
    for section in reversed(sections):
        totals = []
        for number, line in enumerate(quotation_of(section).lines):
            total = section.scores[number] + sum([score for _, score in section.covers.get(number, ())])
            is_repeat = section.heading == EXCERPTS and line in seen
            totals.append(total if total > least * (len(line) + _LINE_OVERHEAD) and not is_repeat else 0)
            if totals[-1]:
                seen.add(line)
        originals[Section(section.reading, totals)] = section
    return {originals[section]: numbers for section, numbers in shortlist(list(originals), budget).items()}


class _Layout(QuotationLayout):
    """A checkpoint's frame. It names each message in which the user's words or instructions are not shown whole."""

    def __init__(
        self,
        scope: Scope,
        request: str,
        spans: Mapping[int, Sequence[Span]],
        instructions: Sequence[Section],
        rules: Share,
    ) -> None:
        folded, archives = scope.folded, scope.archives
        handles = [f"{each.handle}/TURN up to {each.end}" for each in archives[:-1]]
        expand = f"; expand {', '.join([*handles, archives[-1].handle])}/TURN" if archives else ""
        follows = "" if scope.carried is None else f". The user's turn {scope.carried + 1} follows"
        super().__init__(
            f"{CHECKPOINT_OPENS} of turns {folded.start + 1}-{folded.stop}, for reference{request}]",
            f"{CHECKPOINT_CLOSES}{expand}{follows}]",
        )
        self._said = {
            index: said for index, some in spans.items() if (said := [s.text for s in some if s.author == "user"])
        }
        self._instructions, self._rules = instructions, rules.units
        # In a very small budget, the note on what is left out gives only its first and last turn.
        self.is_terse = False

    def warnings(self, kept: Kept) -> tuple[str, ...]:
        rules = self._rules_left_out(kept)
        instructions = [
            each.title.partition(" instructions ")[2].rstrip(":") for each in self._instructions_left_out(kept)
        ]
        return tuple(
            f"{what} did not fit in the checkpoint: {one_line('; '.join(names), 1000)}"
            for what, names in ((f"{len(rules)} standing rules", rules), ("instructions", instructions))
            if names
        )

    def footnotes(self, kept: Kept) -> list[str]:
        whole: dict[int, str] = {}
        for section, numbers in kept.items():
            if (quotation := quotation_of(section)).voice == "user" and quotation.is_whole(numbers):
                whole[quotation.index] = whole.get(quotation.index, "") + quotation.text
        words = [index for index, said in self._said.items() if any(text not in whole.get(index, "") for text in said)]
        missing = {
            "the user's rules and other words" if self._rules_left_out(kept) else "the user's words": words,
            "instructions": [each.index for each in self._instructions_left_out(kept)],
        }
        return [
            left_out_note(what, range(min(indices), max(indices) + 1) if self.is_terse else indices)
            for what, indices in missing.items()
            if indices
        ]

    def _rules_left_out(self, kept: Kept) -> list[str]:
        return [section.show(number) for section, number in self._rules if number not in kept.get(section, ())]

    def _instructions_left_out(self, kept: Kept) -> list[Quotation]:
        return [quotation_of(each) for each in self._instructions if 1 not in kept.get(each, ())]


def archive(history: History, earlier: Sequence[Archive], folded: range, keep: Keep) -> tuple[Archive, ...]:
    """Store the newly folded turns, each as a source, and return the updated archives.

    A new archive absorbs the one before it unless that is much larger. So after n checkpoints there are O(log n)
    handles, and no turn has been stored more than O(log n) times.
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
