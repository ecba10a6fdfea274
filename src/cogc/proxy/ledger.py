"""The proxy's record of each request, in counts and names only, and the figures that are read from it."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

import msgspec

from cogc.billing.bill import LedgerRow, Pricer, Totals, total
from cogc.conversation.state.tracker import goal_of
from cogc.errors import StoreError
from cogc.settings import ProxySettings, Settings
from cogc.store.store import Store
from cogc.text.secrets import redact
from cogc.text.strings import counted, to_bytes

REQUEST = "proxy_request"
# `cogc stats` and the page list this many conversations.
LATEST_CONVERSATIONS = 20
_LONGEST_TITLE = 100
# The headers in which a subagent of opencode or Codex names its parent's session.
_PARENT_HEADERS = ("X-Parent-Session-Id", "X-Codex-Parent-Thread-Id")
# The headers in which a client names its own session.
_RUN_HEADERS = ("X-Claude-Code-Session-Id", "Session-Id", "Session_id", "X-Session-Id")

_log = logging.getLogger("cogc")


class PricedRow(NamedTuple):
    row: LedgerRow
    totals: Totals


class Ledger:
    """Totals and stores a running proxy's rows. They are written in order on another thread, so no reply waits."""

    def __init__(self, settings: Settings, recorder: Executor) -> None:
        self._pricer, self._recorder = _pricer(settings), recorder
        self.totals = Totals()
        # Of the requests that did not fit or had their preamble shortened, the one with the largest preamble.
        self.tightest: LedgerRow | None = None

    def add(self, store: Store, row: LedgerRow) -> None:
        self.totals += self._pricer.price(row)
        is_tight = row.preamble_after < row.preamble_before or row.over_budget or row.refused
        if is_tight and row.budget and (self.tightest is None or row.preamble_before > self.tightest.preamble_before):
            self.tightest = row
        self._recorder.submit(record, store, row)

    @property
    def window_text(self) -> str:
        """What the user should know if the window was tight. Otherwise it is empty."""
        if (row := self.tightest) is None:
            return ""
        limit = f"the window is {row.window:,} tokens" if row.window else f"the budget is {row.budget:,} tokens"
        text = f"{limit}, and the client's system text and tools take {row.preamble_before:,}"
        if row.preamble_after < row.preamble_before:
            text += f", so they were shortened to {row.preamble_after:,}"
        if self.totals.over_budget:
            text += f"; {counted(self.totals.over_budget, 'request')} did not fit the budget"
        if self.totals.refused:
            text += f"; {counted(self.totals.refused, 'request')} did not fit the window, and ended in an error"
        return text


def run_of(headers: Mapping[str, str], default: str) -> tuple[str, bool]:
    """A short name for the session that a request belongs to, if any, and whether a subagent sent it."""
    session = next(filter(None, map(headers.get, (*_PARENT_HEADERS, *_RUN_HEADERS))), default)
    is_subagent = any(map(headers.get, (*_PARENT_HEADERS, "X-Claude-Code-Agent-Id")))
    return hashlib.sha256(to_bytes(session)).hexdigest()[:8] if session else "", is_subagent


def record(store: Store, row: LedgerRow) -> None:
    try:
        store.record(REQUEST, **msgspec.to_builtins(row))
    except StoreError as error:
        _log.warning(f"a request's figures were not recorded: {redact(str(error))}")


def read_rows(store: Store, settings: Settings) -> list[PricedRow]:
    """A tenant's requests, oldest first."""
    pricer = _pricer(settings)
    return [PricedRow(row, pricer.price(row)) for row in msgspec.convert(store.events(REQUEST), list[LedgerRow])]


def total_of(rows: Iterable[PricedRow]) -> Totals:
    return total(each.totals for each in rows)


def by_conversation(rows: Sequence[PricedRow]) -> dict[str, list[PricedRow]]:
    """Each named conversation's requests. The conversation with the latest request comes first."""
    grouped: dict[str, list[PricedRow]] = {each.row.conversation: [] for each in reversed(rows)}
    for each in rows:
        grouped[each.row.conversation].append(each)
    return {name: requests for name, requests in grouped.items() if name}


def title_of(store: Store, conversation: str) -> str:
    """The start of a conversation's goal, or nothing if its state has been purged."""
    goal = " ".join("".join(c if c.isprintable() else " " for c in goal_of(store, conversation)).split())
    return goal if len(goal) <= _LONGEST_TITLE else f"{goal[: _LONGEST_TITLE - 1]}…"


def proxy_figures(store: Store, settings: Settings) -> dict[str, Any]:
    """Totals for the requests that were fitted, for those that were only measured, and for the latest conversations."""
    rows = read_rows(store, settings)
    latest = list(by_conversation(rows).items())[:LATEST_CONVERSATIONS]
    return {
        "prices": {"read": settings.proxy.cache_read_price, "write": settings.proxy.cache_write_price},
        "live": total_of(each for each in rows if not each.row.shadow).to_dict(),
        "shadow": total_of(each for each in rows if each.row.shadow).to_dict(),
        "conversations": [
            {"id": name, "goal": title_of(store, name), "model": requests[-1].row.model} | total_of(requests).to_dict()
            for name, requests in latest
        ],
    }


def _pricer(settings: Settings) -> Pricer:
    """A cache price that the user has changed from its default outranks the model's."""
    read, write, default = settings.proxy.cache_read_price, settings.proxy.cache_write_price, ProxySettings()
    return Pricer(
        settings.models,
        None if read == default.cache_read_price else read,
        None if write == default.cache_write_price else write,
    )
