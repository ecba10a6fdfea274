"""`cogc.handoff`: a stage's reports as the checked payload that the next stage needs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import msgspec

from cogc.compiler.plugins import Engine
from cogc.compiler.profiles import Profile
from cogc.compiler.select import Candidate, select
from cogc.engine import StoreLike, check_budget, resolve_store, wire
from cogc.errors import InputError
from cogc.handoffs.completeness import Checks, check
from cogc.handoffs.expansion import Expander
from cogc.handoffs.figures import HANDOFF
from cogc.handoffs.outline import outline
from cogc.handoffs.payload import Format, fields_shown, render
from cogc.handoffs.pieces import SINGLE, Offer
from cogc.handoffs.report import StageReport
from cogc.handoffs.routing import route
from cogc.handoffs.stages import Rules, Transition, load_rules
from cogc.settings import load_settings
from cogc.text.paths import listed_files, longest_forms, paths, references, without_folders
from cogc.text.tokens import Tokenizer

# A short report has little to spare, so its payload may take this much whatever the transition's share.
_LEAST_AIM = 750
# However much is required, this share of the report is left for explaining it.
_LEAST_EXTRA = 0.11
# Below 1, so that of two equally dense sentences the shorter wins.
_LENGTH_EXPONENT = 0.9
# A path is paid for anyway, so a sentence that says what the file is for gets this much a token of the path.
_PATH_RATE = 0.4
# A section's handle tells the reader what else there is: worth about as much as a good note.
_SECTION_RATE = 0.45
_SHORTEST_SECTION = 8


class HandoffReceipt(msgspec.Struct, frozen=True):
    """What a handoff cost, and what its checks found."""

    source: str
    to: str
    handles: tuple[str, ...]
    tokenizer: str
    budget: int
    report_tokens: int
    payload_tokens: int
    checks: Checks


def transfer(
    texts: Sequence[str], rules: Rules, engine: Engine, *, source: str | None, to: str, budget: int | None, form: Format
) -> tuple[str, dict[str, Any], HandoffReceipt, list[StageReport]]:
    """The payload as text and as data, its receipt, and the reports that its handles name."""
    trees = {text: outline(text) for text in texts}
    sources = [source or rules.infer(tree, to) for tree in trees.values()]
    transitions = {name: rules.transition(name, to) for name in sources}
    reports = [StageReport.kept(text, tree, engine.keep) for text, tree in trees.items()]

    named = _references(reports)
    offer = Offer(rules.fields_of(*transitions.values()), longest_forms(path for path, _ in named))
    items = []
    for report, name in zip(reports, sources, strict=True):
        found = route(report.tree, rules, transitions[name])
        offer.add_report(found, report)
        items += found

    draft = _Draft(offer, reports, named, {"from": "+".join(transitions), "to": to}, engine, form)
    report_tokens = sum(map(engine.tokenizer.count, trees))
    limit = budget or sum(transition.budget for transition in transitions.values())
    aim = budget or _aim(list(transitions.values()), report_tokens, draft.measure(draft.required))
    payload = draft.payload(select(draft.candidates(), min(aim, limit), draft.measure, required=draft.required))

    text = render(payload, form)
    tokens = engine.tokenizer.count(text)
    checks = check(payload, list(trees.values()), items, draft.paths, offer.fields, fits=tokens <= limit)
    names = tuple(report.name for report in reports)
    receipt = HandoffReceipt(payload["from"], to, names, engine.tokenizer.name, limit, report_tokens, tokens, checks)
    return text, payload, receipt, reports


def _aim(transitions: Sequence[Transition], report_tokens: int, required_tokens: int) -> int:
    share = max(transition.share for transition in transitions)
    return int(max(_LEAST_AIM, share * report_tokens, required_tokens + _LEAST_EXTRA * report_tokens))


class _Draft:
    """The payload for any choice of candidates: the offer's pieces, then the handles of long sections."""

    def __init__(
        self,
        offer: Offer,
        reports: Sequence[StageReport],
        named: Sequence[tuple[str, str]],
        frame: dict[str, str],
        engine: Engine,
        form: Format,
    ) -> None:
        self.offer, self.reports, self.count, self.form = offer, reports, engine.tokenizer.count, form
        self.frame = frame | {"title": "; ".join(filter(None, dict.fromkeys(each.tree.text for each in reports)))}
        # Each path in its fullest form, with the first lines that are pointed at.
        self.paths: dict[str, str] = {}
        for path, lines in named:
            self.paths[offer.fullest[path]] = self.paths.get(offer.fullest[path]) or lines
        self.sections = [
            (report.handle(node), node.text)
            for report in reports
            for node in report.tree.children
            if node.kind == "heading" and node.last - node.first >= _SHORTEST_SECTION
        ]
        self.required = [index for index, piece in enumerate(offer.pieces) if piece.required]

    def candidates(self) -> list[Candidate]:
        heads = {entry.pieces[0]: entry for entry in self.offer.entries}
        filled = set()
        candidates = []
        for index, piece in enumerate(self.offer.pieces):
            entry, rate = heads.get(index), piece.rate
            if entry and self.offer.fields[entry.item.field].shape in SINGLE:
                rate *= entry.item.field not in filled
                filled.add(entry.item.field)
            size = self.count(piece.text) + 1
            cost = self.count(json.dumps(entry.value, ensure_ascii=False)) + 1 if entry else size
            covers = tuple((path, _PATH_RATE * self.count(path)) for path in paths(piece.text) if path in self.paths)
            candidates.append(
                Candidate(cost, rate * size**_LENGTH_EXPONENT, piece.needs, covers=covers if rate else ())
            )
        costs = [self.count(f'"{handle}":"{title}",') for handle, title in self.sections]
        return candidates + [Candidate(cost, _SECTION_RATE * cost**_LENGTH_EXPONENT) for cost in costs]

    def payload(self, chosen: Sequence[int]) -> dict[str, Any]:
        payload = self.frame | fields_shown(self.offer, set(chosen))
        shown = set(paths(_flat(payload)))
        others = [f"{path}:{lines}" if lines else path for path, lines in self.paths.items() if path not in shown]
        first = len(self.offer.pieces)
        expandable = {report.name: "the full report" for report in self.reports}
        expandable |= dict(self.sections[index - first] for index in chosen if index >= first)
        payload |= {"other_paths": others, "expandable": expandable}
        return {name: value for name, value in payload.items() if value or value == 0}

    def measure(self, chosen: Sequence[int]) -> int:
        return self.count(render(self.payload(chosen), self.form))


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(map(_flat, (*value, *value.values())))
    return "\n".join(map(_flat, value)) if isinstance(value, list) else str(value)


def _references(reports: Sequence[StageReport]) -> list[tuple[str, str]]:
    """Every file that the reports name in prose or in a listing. Other paths in code are imports and samples."""
    found: list[tuple[str, str]] = []
    for node in (node for report in reports for node in report.tree.walk()):
        if node.kind != "code" or node.cells["language"] in ("markdown", "md"):
            found += references(node.text)
        else:
            found += [(path, "") for _, path, _ in listed_files(node.text)]
    return without_folders(found)


@dataclass(frozen=True)
class Handoff:
    """`text` is what the next stage reads, and `payload` is the same as data."""

    text: str
    payload: dict[str, Any] = field(repr=False)
    receipt: HandoffReceipt
    _expander: Expander = field(repr=False, compare=False)

    @property
    def fits(self) -> bool:
        return self.receipt.checks.fits

    def expand(self, handle: str = "", *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The text behind one of the payload's handles, or the one section that answers a query."""
        budget = None if budget is None else check_budget(budget)
        return self._expander.expand(handle, lines=lines, query=query, budget=budget)

    def to_dict(self) -> dict[str, Any]:
        return {"payload": self.payload, "receipt": msgspec.to_builtins(self.receipt)}


def handoff(
    report: str | Sequence[str],
    *,
    to: str,
    source: str | None = None,
    budget: int | None = None,
    format: Format = "json",
    profile: str | Profile | None = None,
    tokenizer: str | Tokenizer | None = None,
    store: StoreLike | None = None,
) -> Handoff:
    """The payload for the stage `to`, from the Markdown of one report or several. `source` is inferred if not given."""
    texts = _check_reports(report)
    if format not in get_args(Format):
        raise InputError(f"format is {format!r}; use json or text")
    budget = None if budget is None else check_budget(budget)
    settings = load_settings()
    store = None if store is None else resolve_store(store, settings)
    engine = wire(settings, profile=profile, tokenizer=tokenizer, store=store)
    rules = load_rules(settings.handoffs)
    text, payload, receipt, reports = transfer(texts, rules, engine, source=source, to=to, budget=budget, form=format)
    if store:
        figures = ("source", "to", "handles", "report_tokens", "payload_tokens")
        store.record(HANDOFF, **{name: getattr(receipt, name) for name in figures})
    return Handoff(text, payload, receipt, Expander(reports, engine, store, to))


def _check_reports(report: object) -> list[str]:
    texts = list(report) if isinstance(report, list | tuple) else [report]
    if not texts:
        raise InputError("no report was given; give the Markdown text of at least one")
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError(f"report {number} is a {type(text).__name__}; give its Markdown text")
        if not text.strip():
            raise InputError(f"report {number} is empty; check that its stage wrote one")
    return list(map(str, texts))
