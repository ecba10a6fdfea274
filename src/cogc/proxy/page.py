"""The proxy's page for one tenant: its conversations, and for one of them each request, checkpoint and expansion."""

import time
from collections.abc import Iterator, Sequence
from itertools import accumulate
from urllib.parse import quote

from cogc.billing.bill import Totals
from cogc.conversation.plan.journal import Plan, decode
from cogc.pages.markup import Markup, chart, figures, folded, legend, page, table, tag
from cogc.proxy.ledger import LATEST_CONVERSATIONS, PricedRow, by_conversation, read_rows, title_of, total_of
from cogc.settings import Settings
from cogc.store.store import Store

_LEGEND = (("dropped", "without cogc"), ("kept", "with cogc"), ("protected", "earlier turns rewritten"))
_LATEST_REQUESTS, _LATEST_CHECKPOINTS = 500, 50
_CAVEAT = (
    "What was sent is counted by upstream. What was not sent is an estimate under the same prompt cache. Money is the "
    "whole bill at list prices. For a model with no known price, cost is that of the input, in ordinary input tokens. "
    "No saving is claimed for a request that was too long to send without cogc."
)


def proxy_page(store: Store, settings: Settings, chosen: str | None = None) -> str:
    """The page, with the details of the chosen conversation, or else of the latest one."""
    rows = read_rows(store, settings)
    if not rows:
        return page("cogc proxy", "No request has been answered yet. Point a client at this address, and reload.")
    conversations = by_conversation(rows)
    chosen = chosen if chosen in conversations else next(iter(conversations), None)
    body: list[Markup] = []
    for is_shadow in (False, True):
        if some := [each for each in rows if each.row.shadow == is_shadow]:
            body += [tag("h2", "Measured in shadow mode, and sent unchanged")] * is_shadow + [_headline(total_of(some))]
    if chosen is not None:
        body += [tag("h2", "Latest conversations"), _conversations(store, conversations, chosen)]
        requests = conversations[chosen]
        body += [tag("h2", f"Conversation {chosen}"), *[_headline(total_of(requests))] * (len(requests) < len(rows))]
        body += _details(store, requests)
    return page("cogc proxy", f"Tenant {store.tenant}, as of {_when(time.time())}", *body, tag("p.note", _CAVEAT))


def _headline(totals: Totals) -> Markup:
    plain, ours = totals.bills
    change = ours / plain - 1 if plain else 0
    verdict = ("a loss", "bad") if change > 0 else ("a saving", "kept") if change < 0 else ("no change", "")
    return figures(
        (f"{totals.requests:,}", "requests", ""),
        (f"{totals.tokens_with:,}", f"input tokens; {totals.tokens_without:,} without cogc", ""),
        (_amount(ours, totals), f"cost; {_amount(plain, totals)} without cogc", ""),
        (f"{abs(change):.0%}", *verdict),
    )


def _conversations(store: Store, conversations: dict[str, list[PricedRow]], chosen: str) -> Markup:
    lines: list[Sequence[str]] = [["Goal", "Id", "Model", "Last request", "Requests", "Cost without", "Cost with"]]
    for name, requests in list(conversations.items())[:LATEST_CONVERSATIONS]:
        totals, last, title = total_of(requests), requests[-1].row, title_of(store, name) or "(no goal is stored)"
        link = tag("b", title) if name == chosen else tag("a", title, href=f"?conversation={quote(name, safe='')}")
        costs = [_amount(cost, totals) for cost in totals.bills]
        lines.append([link, name, last.model, _when(last.at), f"{totals.requests:,}", *costs])
    return tag("div.wide", table(lines))


def _details(store: Store, requests: Sequence[PricedRow]) -> Iterator[Markup]:
    if len(requests) > 1:
        yield from _charts(requests)
    marked = [(number, each.row) for number, each in enumerate(requests, 1) if each.row.checkpoint]
    # A rewrite that only clears old results carries the same checkpoint as the one before it, or none.
    first_carried: dict[str, str] = {}
    for number, row in marked[-_LATEST_CHECKPOINTS:]:
        if text := _checkpoint_text(store, row.id):
            first_carried.setdefault(text, f"Request {number}, {_when(row.at)}")
    if first_carried:
        yield tag("h3", "Checkpoints, as the model read them")
        yield from (folded([label], [text]) for text, label in first_carried.items())
    expanded = [(number, handle) for number, each in enumerate(requests, 1) for handle in each.row.expanded]
    if expanded:
        yield tag("h3", "What the model expanded")
        lines = [[_origin(store, handle), handle, str(number)] for number, handle in expanded[-_LATEST_REQUESTS:]]
        yield tag("div.wide", table([["From", "Handle", "Request"], *lines]))
    yield tag("h3", "Requests, the latest first")
    yield _requests(requests)


def _charts(requests: Sequence[PricedRow]) -> Iterator[Markup]:
    marks = [number for number, each in enumerate(requests) if each.row.checkpoint]
    # A request that only expands would not exist without cogc, so that curve stays level there.
    without: list[int] = []
    for _, totals in requests:
        without.append(totals.tokens_without or (without[-1] if without else 0))
    with_cogc = [each.totals.tokens_with for each in requests]
    budget = next((each.row.budget for each in reversed(requests) if not each.row.summary), 0)
    # A budget far above the curves would flatten them.
    budget = budget if budget < 2 * max(*without, *with_cogc) else 0
    yield tag("h3", "Input tokens in each request")
    yield chart(without, with_cogc, marks, budget)
    yield legend([*_LEGEND, *[("bad", "the budget")] * bool(budget)])
    is_money = total_of(requests).dollars_with is not None
    costs = (
        [100 * cost for cost in totals.bills] if is_money else [totals.cost_without, totals.cost_with]
        for _, totals in requests
    )
    plain, ours = (list(accumulate(side)) for side in zip(*costs, strict=True))
    yield tag("h3", "The bill so far" if is_money else "Input cost so far, in ordinary input tokens")
    yield chart(plain, ours, marks, in_cents=is_money)


def _requests(requests: Sequence[PricedRow]) -> Markup:
    lines = [["Request", "Time", "Tokens without", "Tokens with", "From the cache", "Cost without", "Cost with"]]
    for number, (row, totals) in reversed(list(enumerate(requests, 1))[-_LATEST_REQUESTS:]):
        notes = {
            "checkpoint": row.checkpoint,
            "only an expansion, so not sent without cogc": row.retrieval,
            "the client's own summary": row.summary,
            "too long to send without cogc": bool(totals.beyond_window),
            "sent twice": row.retried,
            "cogc failed": row.failed,
            "truncated by upstream": row.is_truncated,
            "counted by cogc": bool(totals.estimated),
        }
        label = ", ".join([str(number), *(note for note, holds in notes.items() if holds)])
        counts = [f"{count:,}" for count in (totals.tokens_without, totals.tokens_with, totals.cache_read_tokens)]
        lines.append([label, _when(row.at), *counts, *(_amount(cost, totals, 4) for cost in totals.bills)])
    return tag("div.wide", table(lines))


def _checkpoint_text(store: Store, receipt: str) -> str:
    """The checkpoint that a request carried, unless it has been purged. A receipt's id starts its history's hash."""
    query = "SELECT plan FROM journal WHERE tenant = ? AND prefix BETWEEN ? AND ?"
    with store.transaction() as db:
        rows = db.rows(query, store.tenant, receipt, receipt.ljust(64, "f")) if receipt else []
    fold = decode(rows[0][0], Plan).fold if rows else None
    return fold.text if fold else ""


def _origin(store: Store, handle: str) -> str:
    with store.transaction() as db:
        query = "SELECT origin FROM originals WHERE tenant = ? AND name = ?"
        rows = db.rows(query, store.tenant, handle.partition(":")[0])
    return (rows[0][0] or "a text with no origin") if rows else "not in the store"


def _amount(cost: float, of: Totals, places: int = 2) -> str:
    return f"{cost:,.0f} tokens" if of.dollars_with is None else f"${cost:,.{places}f}"


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds)) if seconds else ""
