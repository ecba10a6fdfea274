"""`cogc.handoff`: a stage's reports as the payload that the next stage needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

import msgspec

from cogc.api.settings import load_settings
from cogc.api.wiring import StoreLike, check_budget, resolve_store, wire
from cogc.core.errors import InputError
from cogc.core.profiles import Profile
from cogc.core.tokens import Tokenizer
from cogc.handoffs.expansion import Expander
from cogc.handoffs.figures import HANDOFF
from cogc.handoffs.payload import Format
from cogc.handoffs.stages import load_rules
from cogc.handoffs.transfer import Receipt, transfer


@dataclass(frozen=True)
class Handoff:
    """`text` is what the next stage reads, and `payload` is the same as data."""

    text: str
    payload: dict[str, Any] = field(repr=False)
    receipt: Receipt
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
