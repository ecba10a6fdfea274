"""`cogc.handoff`: a stage's reports as the checked payload that the next stage needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import msgspec

from cogc.api import expand_reports
from cogc.compiler.handles import REPORT_ORIGIN, Original
from cogc.compiler.pack import pack
from cogc.compiler.plugins import Engine
from cogc.compiler.profiles import Profile
from cogc.compiler.reports import StageReport
from cogc.compiler.sources import Source
from cogc.engine import StoreLike, check_budget, resolve_store, wire
from cogc.errors import InputError
from cogc.handoffs.checks import Checks, check, lacks_needs
from cogc.handoffs.figures import HANDOFF
from cogc.handoffs.items import progress
from cogc.handoffs.payload import Format, PayloadLayout
from cogc.handoffs.quoting import quoted
from cogc.handoffs.report import ReportBlock, parse
from cogc.handoffs.routing import route
from cogc.handoffs.stages import Rules, Transition, load_rules
from cogc.settings import load_settings
from cogc.store.store import Store
from cogc.text.tokens import Tokenizer

# A short report has little that can be cut, so a payload may take this many tokens whatever the transition's share.
_LEAST_AIM = 750
# The target size always covers the required content plus this share of the rest of the report, up to the budget.
_LEAST_EXTRA = 0.22
# A text payload that drops content must save this share of the tokens. Otherwise reports that fit are passed whole.
_LEAST_SAVING = 0.15
# `left_out` names at most `_MOST_HEADINGS` dropped headings, and only one for each `_TOKENS_A_HEADING` spare tokens.
_MOST_HEADINGS, _TOKENS_A_HEADING = 10, 30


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


@dataclass(frozen=True)
class Handoff:
    """A payload for the next stage.

    Attributes:
        text: What the next stage reads: the payload. In the text format, a short report passes as it is.
        payload: The payload as data.
        receipt: The token counts, the reports' handles, and what the checks found.
    """

    text: str
    payload: dict[str, Any] = field(repr=False)
    receipt: HandoffReceipt
    _reports: Sequence[StageReport] = field(repr=False, compare=False)
    _engine: Engine = field(repr=False, compare=False)
    _store: Store | None = field(repr=False, compare=False)

    @property
    def fits(self) -> bool:
        """Whether the payload is within its budget. It is not if what is never dropped is over it."""
        return self.receipt.checks.fits

    def expand(self, handle: str = "", *, lines: str | None = None, query: str = "", budget: int | None = None) -> str:
        """The text behind a `handle` or some of its `lines`, or the section that answers `query`, in `budget`."""
        budget = None if budget is None else check_budget(budget)
        return expand_reports(
            self._reports,
            handle,
            self._engine,
            self._store,
            to=self.receipt.to,
            lines=lines,
            query=query,
            budget=budget,
        )

    def to_dict(self) -> dict[str, Any]:
        """The payload and the receipt as JSON data."""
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
    """Turn a stage's Markdown report into the payload that the next stage needs.

    Args:
        report: The text of one report, or of several.
        to: The stage that will read the payload: "implementation", "test", "verification", or one in cogc.toml.
        source: The stage that wrote the reports. By default their headings decide.
        budget: The tokens to fill. By default the payload aims at about a third of the reports.
        format: "json" or "text".
        profile: The model profile whose tokenizer counts.
        tokenizer: A tokenizer or its name, in place of the profile's.
        store: Where to keep the reports, so that another process can expand the payload's handles.

    Returns:
        The payload as text and as data, with a receipt that holds its checks.

    Raises:
        InputError: A report is empty or not text, or no handoff leads from `source` to `to`.

    Example:
        >>> result = cogc.handoff("## Tasks\\n- Oil the hinge in shed/door.py", to="implementation")
        >>> result.payload["must_do"][0]["file"]
        'shed/door.py'
    """
    texts = _check_reports(report)
    if format not in get_args(Format):
        raise InputError(f"format is {format!r}; use json or text")
    budget = None if budget is None else check_budget(budget)
    settings = load_settings()
    store = None if store is None else resolve_store(store, settings)
    engine = wire(settings, profile=profile, tokenizer=tokenizer, store=store)
    rules = load_rules(settings.handoffs)
    # The id makes a report's handle differ from that of identical tool output, since the two expand differently.
    originals = [Original((Source("report", text),), REPORT_ORIGIN) for text in dict.fromkeys(texts)]
    reports = [StageReport(original, engine.keep(original)) for original in originals]

    trees = [parse(each.text) for each in reports]
    sources = [source or rules.infer(tree, to) for tree in trees]
    transitions = {name: rules.transition(name, to) for name in sources}
    routes = [_for_progress(tree, rules, transitions[name]) for tree, name in zip(trees, sources, strict=True)]
    routed = [
        (each, tree, quoted(route(tree, rules, transition), rules.fields_of(transition)))
        for each, tree, transition in zip(reports, trees, routes, strict=True)
    ]
    title = "; ".join(filter(None, dict.fromkeys(tree.text for tree in trees)))
    frame = {"from": "+".join(transitions), "to": to, "title": title, "progress": progress(*trees)}
    layout = PayloadLayout(rules.fields_of(*routes), routed, frame, format)
    text, payload, receipt = _packed(layout, reports, list(transitions.values()), budget, engine.tokenizer)
    if store:
        figures = ("source", "to", "handles", "report_tokens", "payload_tokens")
        store.record(HANDOFF, **{name: getattr(receipt, name) for name in figures})
    return Handoff(text, payload, receipt, reports, engine, store)


def _packed(
    layout: PayloadLayout,
    reports: Sequence[StageReport],
    transitions: Sequence[Transition],
    budget: int | None,
    tokenizer: Tokenizer,
) -> tuple[str, dict[str, Any], HandoffReceipt]:
    """Choose the payload's size, fill it and check it. Without a `budget`, the size follows that of the reports."""
    texts = [report.text for report in reports]
    whole, limit = sum(map(tokenizer.count, texts)), budget or sum(each.budget for each in transitions)
    required = pack([layout.section], layout, 1, tokenizer, offered={}).tokens
    share = max(each.share for each in transitions)
    aim = min(limit, budget or int(max(_LEAST_AIM, share * whole, required + _LEAST_EXTRA * (whole - required))))
    layout.most_headings = min(_MOST_HEADINGS, max(0, aim - required) // _TOKENS_A_HEADING)
    packed = pack([layout.section], layout, aim, tokenizer, shares=[layout.openings])

    needs = [name for each in transitions for name in each.needs]
    if layout.format == "json" and packed.tokens > whole:
        # Programs parse JSON, so the report cannot pass instead. Try to drop details until the payload is no larger.
        smaller = pack([layout.section], layout, whole, tokenizer, shares=[layout.openings])
        has_openings = all(unit in smaller.kept.get(section, ()) for section, unit in layout.openings.units)
        if smaller.tokens <= whole and has_openings and not lacks_needs(layout.payload(smaller.kept), needs):
            packed = smaller

    text, payload = packed.text, layout.payload(packed.kept)
    saves_little = "left_out" in payload and packed.tokens > (1 - _LEAST_SAVING) * whole
    if layout.format == "text" and (packed.tokens > whole or (saves_little and whole <= limit)):
        text, needs = "\n\n".join(map(str.strip, texts)) if len(texts) > 1 else texts[0], []
    tokens, handles = tokenizer.count(text), tuple(report.name for report in reports)
    checks = check(payload, texts, layout.fields, fits=tokens <= limit, needs=needs)
    receipt = HandoffReceipt(payload["from"], payload["to"], handles, tokenizer.name, limit, whole, tokens, checks)
    return text, payload, receipt


def _for_progress(report: ReportBlock, rules: Rules, transition: Transition) -> Transition:
    """The transition for this report. If it is a completed plan, `files_changed` replaces `files_to_modify`."""
    if "files_to_modify" not in transition.fields or {each.done for each in report.walk()} - {None} != {True}:
        return transition
    items = route(report, rules, transition)
    has_done = any("done_tasks" in rules.fields[item.field].finds for item in items)
    if not has_done or any(rules.fields[item.field].shape == "tasks" and item.node.kind == "heading" for item in items):
        return transition
    fields = tuple("files_changed" if name == "files_to_modify" else name for name in transition.fields)
    return msgspec.structs.replace(transition, fields=fields)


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
