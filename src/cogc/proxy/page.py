"""The proxy's page for one tenant: its conversations, and for one of them each request, checkpoint and expansion."""

import time
from collections.abc import Iterator, Sequence
from itertools import accumulate
from urllib.parse import quote

from cogc.conversation.journal import Plan, decode
from cogc.pages.markup import Markup, chart, figures, folded, legend, page, table, tag
from cogc.proxy.ledger import LATEST_CONVERSATIONS, PricedRow, Totals, by_conversation, read_rows, title_of, total
from cogc.settings import Settings
from cogc.store.store import Store

_LEGEND = (("dropped", "without cogc"), ("kept", "with cogc"), ("protected", "a checkpoint"))
_LATEST_REQUESTS, _LATEST_CHECKPOINTS = 500, 50
_CAVEAT = (
    "What was sent is counted by upstream. What was not sent is an estimate under the same prompt cache. Money is the "
    "whole bill at list prices. For a model with no known price, cost is that of the input, in ordinary input tokens."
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
            body += [tag("h2", "Measured in shadow mode, and sent unchanged")] * is_shadow + [_headline(total(some))]
    if chosen is not None:
        body += [tag("h2", "Latest conversations"), _conversations(store, conversations, chosen)]
        body += _details(store, chosen, conversations[chosen])
    return page("cogc proxy", f"Tenant {store.tenant}, as of {_when(time.time())}", *body, tag("p.note", _CAVEAT))


def _headline(totals: Totals) -> Markup:
    plain, ours = _costs(totals)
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
        totals, last, title = total(requests), requests[-1].row, title_of(store, name) or "(no goal is stored)"
        link = tag("b", title) if name == chosen else tag("a", title, href=f"?conversation={quote(name, safe='')}")
        costs = [_amount(cost, totals) for cost in _costs(totals)]
        lines.append([link, name, last.model, _when(last.at), f"{totals.requests:,}", *costs])
    return tag("div.wide", table(lines))


def _details(store: Store, name: str, requests: Sequence[PricedRow]) -> Iterator[Markup]:
    marks = [number for number, each in enumerate(requests) if each.row.checkpoint]
    yield tag("h2", f"Conversation {name}")
    yield _headline(total(requests))
    if len(requests) > 1:
        # A request that only expands would not exist without cogc, so that curve stays level there.
        level: list[int] = []
        for each in requests:
            level.append(each.totals.tokens_without or (level[-1] if level else 0))
        tokens = level, [each.totals.tokens_with for each in requests]
        costs = [each.totals.cost_without for each in requests], [each.totals.cost_with for each in requests]
        budget = next((each.row.budget for each in reversed(requests) if not each.row.summary), 0)
        # A budget far above the curves would flatten them.
        budget = budget if budget < 2 * max(*tokens[0], *tokens[1]) else 0
        yield tag("h3", "Input tokens in each request")
        yield chart(*tokens, marks, budget)
        yield legend([*_LEGEND, *[("bad", "the budget")] * bool(budget)])
        yield tag("h3", "Input cost so far, in ordinary input tokens")
        yield chart(list(accumulate(costs[0])), list(accumulate(costs[1])), marks)
    texts = {number: _checkpoint_text(store, requests[number].row.id) for number in marks[-_LATEST_CHECKPOINTS:]}
    if shown := [number for number, text in texts.items() if text]:
        yield tag("h3", "Checkpoints, as the model read them")
        for number in shown:
            summary = f"Request {number + 1}, {_when(requests[number].row.at)}"
            yield folded([summary], [texts[number]], is_open=number == shown[-1])
    expanded = [(number, handle) for number, each in enumerate(requests, 1) for handle in each.row.expanded]
    if expanded:
        yield tag("h3", "What the model expanded")
        lines = [[_origin(store, handle), handle, str(number)] for number, handle in expanded[-_LATEST_REQUESTS:]]
        yield tag("div.wide", table([["From", "Handle", "Request"], *lines]))
    yield tag("h3", "Requests, the latest first")
    yield _requests(requests)


def _requests(requests: Sequence[PricedRow]) -> Markup:
    lines = [["Request", "Time", "Tokens without", "Tokens with", "From the cache", "Cost without", "Cost with"]]
    for number, (row, totals) in reversed(list(enumerate(requests, 1))[-_LATEST_REQUESTS:]):
        notes = {
            "checkpoint": row.checkpoint,
            "only an expansion, so not sent without cogc": row.retrieval,
            "the client's own summary": row.summary,
            "sent twice": row.retried,
            "cogc failed": row.failed,
            "truncated by upstream": row.is_truncated,
            "counted by cogc": bool(totals.estimated),
        }
        label = ", ".join([str(number), *(note for note, holds in notes.items() if holds)])
        counts = [f"{count:,}" for count in (totals.tokens_without, totals.tokens_with, totals.cache_read_tokens)]
        lines.append([label, _when(row.at), *counts, *(_amount(cost, totals, 4) for cost in _costs(totals))])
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


def _costs(totals: Totals) -> tuple[float, float]:
    """Without cogc and with it: in money if every price is known, else in ordinary input tokens."""
    if totals.dollars_without is None or totals.dollars_with is None:
        return totals.cost_without, totals.cost_with
    return totals.dollars_without, totals.dollars_with


def _amount(cost: float, of: Totals, places: int = 2) -> str:
    return f"{cost:,.0f} tokens" if of.dollars_with is None else f"${cost:,.{places}f}"


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds)) if seconds else ""
