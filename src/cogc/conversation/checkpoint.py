"""A checkpoint's text: the state and the most useful lines of the folded turns, chosen together under one budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from cogc.compiler.plugins import Engine
from cogc.compiler.select import Candidate, select
from cogc.conversation import summary
from cogc.conversation.journal import Archive
from cogc.conversation.lines import GAP_COST, Line, as_candidates, leans_on, quoted, show_lines
from cogc.conversation.messages import CHECKPOINT_CLOSES, CHECKPOINT_OPENS
from cogc.conversation.meter import Meter
from cogc.conversation.state import State
from cogc.conversation.summary import StateLine
from cogc.conversation.worth import line_worths, matches, value_worths
from cogc.text.values import exact_values

_EXCERPTS = "EXCERPTS"
# These list a name without the words that explain it, which is enough only for a path.
_BARE = (summary.FILES, summary.ACTIONS)
# Only lines that could fill the budget this many times over are counted and offered.
_SHORTLIST, _CHARACTERS_A_TOKEN = 8, 4


@dataclass(frozen=True)
class CheckpointFrame:
    opens: str
    closes: str

    @classmethod
    def around(cls, folded: range, archives: Sequence[Archive], carried: int | None) -> "CheckpointFrame":
        *earlier, last = archives
        older = "".join(f", {archive.handle} up to {archive.end}" for archive in earlier)
        follows = "" if carried is None else f". The user's turn {carried + 1} follows"
        return cls(
            f"{CHECKPOINT_OPENS} of turns {folded.start + 1}-{folded.stop}: for reference only, not work to do]",
            f"{CHECKPOINT_CLOSES}; expand {last.handle}/TURN for a whole turn{older}{follows}]",
        )


@dataclass(frozen=True)
class Material:
    """What a checkpoint is compiled from."""

    state: State
    folded: range
    frame: CheckpointFrame
    lines: Sequence[Line] = ()
    # The lines of the turns that stay, and all the text that will stand beside the checkpoint.
    recent: Sequence[Line] = ()
    in_view: str = ""
    carried: int | None = None
    query: str = ""
    more: Sequence[StateLine] = ()


@dataclass(frozen=True)
class Checkpoint:
    text: str
    quoted: tuple[int, ...]
    rules_left_out: int


def write_checkpoint(material: Material, budget: int, rules_budget: int, engine: Engine) -> Checkpoint:
    """The rules come first, within their own budget, which may exceed the checkpoint's. The rest competes."""
    meter = Meter(engine.tokenizer)
    live = summary.rule_entries(material.state, engine.ranker, material.folded, material.carried, material.in_view)
    rules = _rules_within(live, rules_budget - meter.text(_render(material, [], [], len(live))), meter)
    left_out = len(live) - len(rules)
    entries = [*rules, *summary.entries(material.state, material.folded, material.carried), *material.more]
    matched = matches(material.query, material.lines, engine.ranker)
    now, unmatched = material.state.turns, [0.0] * len(material.recent)
    values = value_worths([*material.lines, *material.recent], matched + unmatched, now)
    values = {value: worth for value, worth in values.items() if value not in material.in_view}
    lines, worths = _shortlist(material, entries, line_worths(material.lines, matched, now), values, budget)

    headings = [*summary.HEADINGS, _EXCERPTS]
    first_entry, first_line = len(headings), len(headings) + len(entries)
    candidates = [Candidate(meter.text(heading) + 1) for heading in headings]
    for entry in entries:
        needs, covers = (headings.index(entry.heading),), _covers(exact_values(entry.quotes), values)
        covers = tuple(cover for cover in covers if "/" in cover[0] or entry.heading not in _BARE)
        candidates.append(Candidate(meter.text(entry.text) - 1, entry.worth, needs, entry.quotes or None, covers))
    candidates += as_candidates(lines, meter, first_line, (headings.index(_EXCERPTS),))
    for candidate, line, worth in zip(candidates[first_line:], lines, worths, strict=False):
        candidate.worth, candidate.covers = worth, _covers(line.values, values)

    def shown(chosen: list[int]) -> tuple[list[StateLine], list[Line]]:
        return (
            [entries[n - first_entry] for n in chosen if first_entry <= n < first_line],
            [lines[n - first_line] for n in chosen if first_line <= n < first_line + len(lines)],
        )

    def measure(chosen: list[int]) -> int:
        return engine.tokenizer.count(_render(material, *shown(chosen), left_out))

    required = range(first_entry, first_entry + len(rules))
    kept_entries, kept_lines = shown(select(candidates, budget, measure, required=required, gap_cost=GAP_COST))
    quoted_messages = tuple(dict.fromkeys(line.passage.index for line in kept_lines))
    return Checkpoint(_render(material, kept_entries, kept_lines, left_out), quoted_messages, left_out)


def _rules_within(rules: list[StateLine], budget: int, meter: Meter) -> list[StateLine]:
    candidates = [Candidate(meter.text(rule.text) + 1, rule.worth) for rule in rules]
    budget -= meter.text(summary.RULES) + 1
    return [rules[n] for n in select(candidates, budget, lambda some: sum(candidates[n].cost for n in some))]


def _covers(found: Sequence[str], values: dict[str, float]) -> tuple[tuple[str, float], ...]:
    return tuple((value, values[value]) for value in dict.fromkeys(found) if value in values)


def _shortlist(
    material: Material, entries: Sequence[StateLine], worths: list[float], values: dict[str, float], budget: int
) -> tuple[list[Line], list[float]]:
    """The lines that stand a chance, in their order, each with its worth apart from its values."""
    state = material.state
    # What the user took back is shown only as such, and a rule only among the rules.
    barred = {item.text for item in (*state.constraints, *state.overflow)}
    barred |= {item.text for item in state.context if item.status in ("corrected", "cancelled", "withdrawn")}
    barred |= {entry.quotes for entry in entries if entry.heading == summary.REQUESTS}
    lines = material.lines
    latest = {line.text: n for n, line in enumerate(lines) if line.text not in barred}
    promise = [worth + sum([values.get(v, 0) for v in line.values]) for line, worth in zip(lines, worths, strict=True)]
    room, listed, offered = _SHORTLIST * _CHARACTERS_A_TOKEN * budget, [], dict[str, int]()
    for n in sorted(latest.values(), key=lambda n: -promise[n] / (len(lines[n].text) + 30)):
        if room <= 0 or promise[n] <= 0:
            break
        if not worths[n] and all(offered.get(value, 0) >= 3 for value in lines[n].values if value in values):
            continue
        offered.update({value: offered.get(value, 0) + 1 for value in lines[n].values})
        listed.append(n)
        room -= len(lines[n].text)
    lead_ins = (n - 1 for n in listed if n and leans_on(lines[n], lines[n - 1]) and lines[n - 1].text not in barred)
    listed = sorted({*listed, *lead_ins})
    return [lines[n] for n in listed], [worths[n] for n in listed]


def _render(material: Material, entries: Sequence[StateLine], lines: Sequence[Line], rules_left_out: int) -> str:
    parts = [material.frame.opens]
    for heading in summary.HEADINGS:
        if texts := [entry.text for entry in entries if entry.heading == heading]:
            parts += heading, *(map(quoted, texts) if heading == summary.NARRATIVE else texts)
    if lines:
        parts += _EXCERPTS, show_lines(lines)
    if rules_left_out:
        parts.append(f"[… {rules_left_out} more of the user's rules did not fit]")
    return "\n".join([*parts, material.frame.closes])
