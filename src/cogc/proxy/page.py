"""The proxy's page for one tenant: its runs, and for one conversation each request and what was left out of it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from cogc.billing.bill import LedgerRow
from cogc.conversation.plan.journal import Plan, decode
from cogc.pages.bills import UNITS, charts, headline
from cogc.pages.markup import Markup, folded, page, table, tag
from cogc.proxy.ledger import LATEST_CONVERSATIONS, PricedRow, by_conversation, read_rows, title_of, total_of
from cogc.settings import Settings
from cogc.store.conversations import plan_of_receipt
from cogc.store.handles import origin_of
from cogc.store.store import Store

_LATEST_REQUESTS, _LATEST_CHECKPOINTS, _REFRESH_SECONDS = 500, 50, 10
_METHOD = (
    "What was sent is counted by upstream. What was not sent is an estimate under the same prompt cache. Dollars are "
    "list prices. A step lacked something if the model had to expand a handle. No saving or loss is claimed for a "
    "request that was too long to send without cogc."
)
_COLUMNS = ("Model", "Last request", "Requests", "Cost without", "Cost with")


@dataclass(frozen=True)
class _Run:
    """A client's session: its main conversation first, then side requests (such as for a title) and subagents."""

    conversations: dict[str, list[PricedRow]]

    @property
    def main(self) -> str:
        return next(iter(self.conversations))

    @property
    def requests(self) -> list[PricedRow]:
        return sorted((each for some in self.conversations.values() for each in some), key=lambda each: each.row.at)


def proxy_page(store: Store, settings: Settings, query: Mapping[str, str] | None = None) -> str:
    """The page, with the details of the `conversation` in the query, or else of the latest run.

    It refreshes itself unless the query says `paused`. With no query at all it is for a file, and has no links.
    """
    rows, is_live = read_rows(store, settings), query is not None and "paused" not in query
    refresh = _REFRESH_SECONDS if is_live else None
    if not rows:
        return page("cogc proxy", "No request has been answered yet.", refresh_seconds=refresh)
    runs, asked = _runs(rows), (query or {}).get("conversation", "")
    body = []
    if live := [each for each in rows if not each.row.shadow]:
        body.append(headline(total_of(live)))
    if measured := [each for each in rows if each.row.shadow]:
        body += [tag("h2", "Measured in shadow mode, and sent unchanged"), headline(total_of(measured))]
    subtitle = [f"Tenant {store.tenant}, as of {_when(time.time())}. "]
    if runs:
        run = next((each for each in runs if asked in each.conversations), runs[0])
        chosen = asked if asked in run.conversations else run.main
        body += _listings(store, runs, run, chosen, has_links=query is not None)
        body.append(tag("h2", f"Conversation {chosen}"))
        if len(requests := run.conversations[chosen]) < len(rows):
            body.append(headline(total_of(requests)))
        body += _details(store, requests)
        if is_live:
            subtitle.append(tag("a", "Stop refreshing", href=f"?{urlencode({'conversation': chosen, 'paused': 1})}"))
        elif query is not None:
            subtitle.append(tag("a", "Refresh again", href=f"?{urlencode({'conversation': chosen})}"))
    has_units = any(not (each.totals.is_priced or each.row.local) for each in rows)
    body.append(tag("p.note", f"{_METHOD} {UNITS}" if has_units else _METHOD))
    return page("cogc proxy", tag("span", *subtitle), *body, refresh_seconds=refresh)


def _runs(rows: Sequence[PricedRow]) -> list[_Run]:
    """The latest first. A conversation whose client names no session is a run by itself."""
    grouped: dict[str, list[tuple[str, list[PricedRow]]]] = {}
    for name, requests in by_conversation(rows).items():
        grouped.setdefault(requests[-1].row.run or name, []).append((name, requests))
    ranked = (sorted(each, key=lambda pair: (pair[1][-1].row.subagent, -len(pair[1]))) for each in grouped.values())
    return [_Run(dict(conversations)) for conversations in ranked]


def _listings(store: Store, runs: Sequence[_Run], run: _Run, chosen: str, *, has_links: bool) -> Iterator[Markup]:
    """The latest runs, and the conversations of the chosen one if it has several."""

    def line(name: str, requests: Sequence[PricedRow], model: str, remark: str, *, is_chosen: bool) -> list[str]:
        title, totals = title_of(store, name) or f"Conversation {name}", total_of(requests)
        if is_chosen:
            title = tag("b", title)
        elif has_links:
            title = tag("a", title, href=f"?{urlencode({'conversation': name})}")
        return [title, remark, model, _when(requests[-1].row.at), f"{totals.requests:,}", *totals.amounts()]

    lines = [["Goal", "Subagents", *_COLUMNS]]
    for each in runs[:LATEST_CONVERSATIONS]:
        subagents = sum(requests[-1].row.subagent for requests in each.conversations.values())
        model = each.conversations[each.main][-1].row.model
        lines.append(line(each.main, each.requests, model, str(subagents), is_chosen=each is run))
    yield from (tag("h2", "Latest runs"), tag("div.wide", table(lines)))
    if len(run.conversations) > 1:
        lines = [["Goal", "Kind", *_COLUMNS]]
        for name, requests in run.conversations.items():
            kind = "subagent" if requests[-1].row.subagent else "main" if name == run.main else "other"
            lines.append(line(name, requests, requests[-1].row.model, kind, is_chosen=name == chosen))
        yield from (tag("h2", "The conversations of this run"), tag("div.wide", table(lines)))


def _details(store: Store, requests: Sequence[PricedRow]) -> Iterator[Markup]:
    if len(requests) > 1:
        budget = next((each.row.budget for each in reversed(requests) if not each.row.summary), 0)
        yield from charts([each.totals for each in requests], budget, {})
    yield from _where_tokens_went(requests[-1].row)
    numbered = [(number, each.row) for number, each in enumerate(requests, 1)]
    # A rewrite that only clears old results carries the same checkpoint as the one before it, or none.
    first_carried: dict[str, str] = {}
    for number, row in [pair for pair in numbered if pair[1].checkpoint][-_LATEST_CHECKPOINTS:]:
        if text := _checkpoint_text(store, row.id):
            first_carried.setdefault(text, f"Request {number}, {_when(row.at)}")
    if first_carried:
        yield tag("h3", "Checkpoints, as the model read them")
        yield from (folded([label], [text]) for text, label in first_carried.items())
    yield from _handles(store, "What the model expanded", [(n, each) for n, row in numbered for each in row.expanded])
    yield from _handles(
        store, "What was cleared or shortened", [(n, each) for n, row in numbered for each in row.cleared]
    )
    yield tag("h3", "Requests, the latest first")
    yield _requests(requests)


def _where_tokens_went(row: LedgerRow) -> Iterator[Markup]:
    if not row.preamble_before:
        return
    parts = {
        "System text and tools": (row.preamble_before, row.preamble_after),
        "The task and the turns": (row.tokens_before - row.preamble_before, row.tokens_after - row.preamble_after),
    }
    # The window is in upstream's tokens, so cogc's counts are raised to upstream's where that counted more.
    rate = max(1, row.billed.input / row.sent)
    parts = {name: (round(before * rate), round(after * rate)) for name, (before, after) in parts.items()}
    if row.window:
        before, after = map(sum, zip(*parts.values(), strict=True))
        parts[f"Left of the window of {row.window:,}"] = row.window - before, row.window - after
    lines = [[name, f"{before:,}", f"{after:,}"] for name, (before, after) in parts.items()]
    yield from (tag("h3", "Where the latest request's tokens went"), table([["", "Without cogc", "With cogc"], *lines]))


def _handles(store: Store, title: str, handles: Sequence[tuple[int, str]]) -> Iterator[Markup]:
    """A table of handles, the latest first, each with its text's origin and the number of its request."""
    if handles:
        lines = [[_origin(store, handle), handle, str(number)] for number, handle in handles[-_LATEST_REQUESTS:][::-1]]
        yield from (tag("h3", title), tag("div.wide", table([["From", "Handle", "Request"], *lines])))


def _requests(requests: Sequence[PricedRow]) -> Markup:
    lines = [["Request", "Time", "Tokens without", "Tokens with", "From the cache", "Cost without", "Cost with"]]
    for number, (row, totals) in reversed(list(enumerate(requests, 1))[-_LATEST_REQUESTS:]):
        notes = {
            "checkpoint": row.checkpoint,
            "only an expansion, so not sent without cogc": row.retrieval,
            "the client's own summary": row.summary,
            "too long to send without cogc": bool(totals.beyond_window),
            "over its budget": row.over_budget,
            "refused as too long": row.refused,
            "sent twice": row.retried,
            "cogc failed": row.failed,
            "truncated by upstream": row.is_truncated,
            "counted by cogc": bool(totals.estimated),
        }
        label = ", ".join([str(number), *(note for note, holds in notes.items() if holds)])
        counts = [f"{count:,}" for count in (totals.tokens_without, totals.tokens_with, totals.cache_read_tokens)]
        lines.append([label, _when(row.at), *counts, *totals.amounts(4)])
    return tag("div.wide", table(lines))


def _checkpoint_text(store: Store, receipt: str) -> str:
    """The checkpoint that a request carried, unless it has been purged."""
    plan = plan_of_receipt(store, receipt)
    fold = decode(plan, Plan).fold if plan else None
    return fold.text if fold else ""


def _origin(store: Store, handle: str) -> str:
    origin = origin_of(store, handle.partition(":")[0])
    return "not in the store" if origin is None else origin or "a text with no origin"


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds)) if seconds else ""
