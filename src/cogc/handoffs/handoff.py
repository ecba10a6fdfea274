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
from cogc.handoffs.report import parse
from cogc.handoffs.routing import for_progress, route
from cogc.handoffs.stages import Rules, load_rules
from cogc.settings import load_settings
from cogc.store.store import Store
from cogc.text.tokens import Tokenizer

# A short report has little that can be cut, so a payload may take this many tokens whatever the transition's share.
_LEAST_AIM = 750
# Beyond what is never dropped, a payload may always take this share of the rest of the report.
_LEAST_EXTRA = 0.22
# As text, a payload that cuts something must save this share of its reports, or they pass as they are.
_LEAST_SAVING = 0.15
# Of the headings that are left out, at most this many are named, and one for every so many spare tokens.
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
    # The id gives a report a handle apart from the same text as tool output, which expands differently.
    originals = [Original((Source("report", text),), REPORT_ORIGIN) for text in dict.fromkeys(texts)]
    reports = [StageReport(original, engine.keep(original)) for original in originals]
    text, payload, receipt = _transfer(reports, rules, engine, source=source, to=to, budget=budget, form=format)
    if store:
        figures = ("source", "to", "handles", "report_tokens", "payload_tokens")
        store.record(HANDOFF, **{name: getattr(receipt, name) for name in figures})
    return Handoff(text, payload, receipt, reports, engine, store)


def _transfer(
    reports: Sequence[StageReport],
    rules: Rules,
    engine: Engine,
    *,
    source: str | None,
    to: str,
    budget: int | None,
    form: Format,
) -> tuple[str, dict[str, Any], HandoffReceipt]:
    trees, count = [parse(report.text) for report in reports], engine.tokenizer.count
    sources = [source or rules.infer(tree, to) for tree in trees]
    transitions = {name: rules.transition(name, to) for name in sources}
    routes = [for_progress(tree, rules, transitions[name]) for tree, name in zip(trees, sources, strict=True)]
    fields = rules.fields_of(*routes)
    items = [route(tree, rules, transition) for tree, transition in zip(trees, routes, strict=True)]
    routed = list(zip(reports, trees, items, strict=True))
    title = "; ".join(filter(None, dict.fromkeys(tree.text for tree in trees)))
    frame = {"from": "+".join(transitions), "to": to, "title": title, "progress": progress(*trees)}
    layout = PayloadLayout(fields, routed, frame, form)

    report_tokens = sum(count(report.text) for report in reports)
    limit = budget or sum(transition.budget for transition in transitions.values())
    required = pack([layout.section], layout, 1, engine.tokenizer, offered={}).tokens
    share = max(transition.share for transition in transitions.values())
    aim = budget or int(max(_LEAST_AIM, share * report_tokens, required + _LEAST_EXTRA * (report_tokens - required)))
    layout.most_headings = min(_MOST_HEADINGS, max(0, min(aim, limit) - required) // _TOKENS_A_HEADING)
    packed = pack([layout.section], layout, min(aim, limit), engine.tokenizer, shares=[layout.openings])

    needs = [name for transition in transitions.values() for name in transition.needs]
    if form == "json" and packed.tokens > report_tokens:
        # Programs parse JSON, so the report cannot pass instead. Try to drop details until the payload is no larger.
        smaller = pack([layout.section], layout, report_tokens, engine.tokenizer, shares=[layout.openings])
        has_openings = all(unit in smaller.kept.get(section, ()) for section, unit in layout.openings.units)
        if smaller.tokens <= report_tokens and has_openings and not lacks_needs(layout.payload(smaller.kept), needs):
            packed = smaller

    text, payload = packed.text, layout.payload(packed.kept)
    saves_little = "left_out" in payload and packed.tokens > (1 - _LEAST_SAVING) * report_tokens
    if form == "text" and (packed.tokens > report_tokens or (saves_little and report_tokens <= limit)):
        text = "\n\n".join(report.text.strip() for report in reports) if len(reports) > 1 else reports[0].text
        needs = []
    checks = check(payload, [report.text for report in reports], fields, fits=count(text) <= limit, needs=needs)
    names, tokenizer = tuple(report.name for report in reports), engine.tokenizer.name
    return (
        text,
        payload,
        HandoffReceipt(payload["from"], to, names, tokenizer, limit, report_tokens, count(text), checks),
    )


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
