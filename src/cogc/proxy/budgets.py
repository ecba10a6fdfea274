"""A request's budget, from the operator or the model's window, and what the proxy learns about it from replies."""

import asyncio
import logging
import math
import re
import sys
import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from cogc.engine import resolve_profile
from cogc.models.catalog import find_model
from cogc.models.windows import ASSUMED_WINDOW, MARGIN, below_compaction, room_in
from cogc.proxy.config import Config
from cogc.proxy.upstream import Headers, Upstream

# After a refusal, the most of the refused size to send again: if upstream gave its figures, and if not.
_RETRY_SHARE, _BLIND_RETRY_SHARE = 0.9, 0.6
# Seconds until upstream is asked again. Ollama and LM Studio know a window only once the model is loaded.
_KNOWN_SECONDS, _UNKNOWN_SECONDS = 300, 10
# A lowered budget holds for this long, since the server may come back with a larger window.
_CEILING_SECONDS, _MOST_SENDERS = 3600, 4000
# A rate is learned from requests of at least this size, in which the chat template's own tokens matter little. A rate
# over the second figure means that upstream counted something else.
_LEAST_SAMPLE, _HIGHEST_RATE = 500, 2.5
# The next turn's text may be denser than the last one's.
_RATE_MARGIN = 1.02
# A client that compacts twice at sizes this close does so by a threshold. The budget then becomes a share of the size.
_SAME_SIZE, _BELOW_THRESHOLD, _LEAST_THRESHOLD = 0.7, 0.8, 4000
# A client that still compacts after this many cuts does not go by usage figures, so it gets its budget back.
_MOST_CUTS = 2

# Where servers list their models: any server, then llama.cpp, Ollama and LM Studio. Later answers outrank earlier ones.
_LISTING, _LOCAL_LISTINGS = "/v1/models", ("/props", "/api/ps", "/api/v0/models")
_WINDOW_FIELDS = (
    "loaded_context_length",
    "max_model_len",
    "n_ctx",
    "context_length",
    "context_window",
    "max_input_tokens",
)
_ANY_MODEL = "*"
# How servers give the window, and the prompt's size, when they refuse one.
_STATED_WINDOW = re.compile(
    r'(?:"n_ctx": ?|(?:context|prompt|model) length (?:is|of) |(?:>|\\u003e) |token limit: |the limit of )(\d{3,9})'
)
_STATED_PROMPT = re.compile(
    r'(?:"n_prompt_tokens": ?|resulted in |request (?:has|contains) |too long: |context limit: |token count of '
    r"|tokens \((?=\d{3,9} in ))(\d{3,9})"
)

_log = logging.getLogger("cogc")


class Sender(NamedTuple):
    """Whom a budget is for."""

    tenant: str
    model: str
    # The conversation's name, or None for all of them.
    conversation: str | None = None

    @property
    def in_any_conversation(self) -> "Sender":
        return Sender(self.tenant, self.model)


class Allowance(NamedTuple):
    """What one request may take."""

    # In upstream's tokens.
    budget: int
    # Upstream's tokens for each one that cogc counts.
    rate: float = 1
    # The window of a server that refuses a request whose prompt and reply limit together exceed it.
    shared_window: int | None = None
    # Whether upstream has refused a checkpoint for leaving out the model's thinking.
    needs_thinking: bool = False
    # The longest history that the client could have sent by itself.
    most_without_cogc: float = math.inf

    @property
    def counted_budget(self) -> int:
        """The budget in the tokens that cogc counts."""
        return max(1, int(self.budget / self.rate))

    def reply_limit(self, counted: int, asked: int | None) -> int | None:
        """A lower limit for the reply to a prompt of `counted` tokens, or None if the client's own will do."""
        room = self.shared_window - math.ceil(counted * self.rate / MARGIN) if self.shared_window else 0
        return room if asked and 0 < room < asked else None


@dataclass
class _Learned:
    """What replies have shown about one sender. All sizes but `billed` are by cogc's count."""

    # The request that the rate comes from.
    sent: int = 0
    billed: int = 0
    # The most that upstream accepts, and the most below the client's own compaction, each with the time it holds until.
    accepted: tuple[int, float] = (0, 0)
    uncompacted: tuple[int, float] = (0, 0)
    shared_window: tuple[int, float] = (0, 0)
    # The largest request since the client last compacted, and the largest before that.
    peak: int = 0
    last_peak: int = 0
    cuts: int = 0
    needs_thinking: bool = False

    @property
    def rate(self) -> float:
        return _RATE_MARGIN * self.billed / self.sent if self.billed > self.sent else 1


class Budgets:
    """Used from the event loop alone."""

    def __init__(self, config: Config, upstream: Upstream) -> None:
        self._config, self._upstream = config, upstream
        is_named = config.profile or config.settings.profile
        self._of_profile = resolve_profile(config.profile, config.settings).context_budget if is_named else None
        self._windows: dict[str, int] = {}
        self._asked_at, self._asking = -math.inf, asyncio.Lock()
        self._learned: dict[Sender, _Learned] = {}

    async def choose(self, sender: Sender, reply_limit: int | None, headers: Headers, *, is_summary: bool) -> Allowance:
        """A client's request for its own summary may fill the window, since the summary replaces all that it reads."""
        config, own, shared = self._config, self._about(sender), self._about(sender.in_any_conversation)
        budget = config.budget or 0
        if is_summary or not budget:
            budget = max(budget, await self._room(sender.model, reply_limit, headers))
        known = self._known(sender.model) or find_model(sender.model, config.settings.models).window
        compacts_at = config.compacts_at(sender.model, known)
        ceilings = [own.accepted, shared.accepted]
        if not is_summary:
            ceilings.append(shared.uncompacted)
            budget = config.budget or below_compaction(budget, compacts_at)
        rate, now = (own if own.sent else shared).rate, time.monotonic()
        budget = min([budget, *(math.ceil(most * rate) for most, until in ceilings if now < until)])
        window, until = max(own.shared_window, shared.shared_window, key=lambda each: each[1])
        most = min(filter(None, [known, compacts_at]), default=math.inf)
        return Allowance(budget, rate, window if now < until else None, shared.needs_thinking, most)

    def lower(self, sender: Sender, allowance: Allowance) -> None:
        """Keep later requests from being refused in turn."""
        until = time.monotonic() + _CEILING_SECONDS
        self._about(sender).accepted = allowance.counted_budget, until
        if allowance.shared_window:
            self._about(sender).shared_window = allowance.shared_window, until

    def keep_thinking(self, sender: Sender) -> None:
        self._about(sender.in_any_conversation).needs_thinking = True

    def learn_rate(self, sender: Sender, sent: int, billed: int) -> None:
        """The rate only rises, unless a much larger request shows that a small one's was mostly its template."""
        if sent < _LEAST_SAMPLE or not 0 < billed <= _HIGHEST_RATE * sent:
            return
        for known in map(self._about, (sender, sender.in_any_conversation)):
            if sent >= 2 * known.sent or (2 * sent >= known.sent and billed * known.sent > known.billed * sent):
                known.sent, known.billed = sent, billed

    def learn_threshold(self, sender: Sender, sent: int, *, is_summary: bool) -> int | None:
        """Note a request's size. Returns a new, lower budget if the client keeps compacting before cogc does."""
        known = self._about(sender.in_any_conversation)
        # One compaction may take several summary requests in a row.
        if not is_summary or not known.peak:
            known.peak = 0 if is_summary else max(known.peak, sent)
            return None
        smaller, larger = sorted((known.last_peak, known.peak))
        known.last_peak, known.peak = known.peak, 0
        if smaller < max(_LEAST_THRESHOLD, _SAME_SIZE * larger):
            return None
        lower, now = int(_BELOW_THRESHOLD * smaller), time.monotonic()
        known.cuts = known.cuts + 1 if now < known.uncompacted[1] else 1
        known.uncompacted = lower if known.cuts <= _MOST_CUTS else sys.maxsize, now + _CEILING_SECONDS
        return lower if known.cuts <= _MOST_CUTS else None

    def _about(self, sender: Sender) -> _Learned:
        known = self._learned[sender] = self._learned.pop(sender, _Learned())
        if len(self._learned) > _MOST_SENDERS:
            del self._learned[next(iter(self._learned))]
        return known

    async def _room(self, model: str, reply_limit: int | None, headers: Headers) -> int:
        listed = find_model(model, self._config.settings.models).window
        window = await self._window(model, headers, is_listed=bool(listed))
        if not window and self._of_profile:
            return min(self._of_profile, room_in(listed, reply_limit)) if listed else self._of_profile
        return room_in(window or listed or ASSUMED_WINDOW, reply_limit)

    async def _window(self, model: str, headers: Headers, *, is_listed: bool) -> int | None:
        if self._asking.locked() and self._known(model):
            return self._known(model)
        async with self._asking:
            may_appear = self._config.is_local and not self._known(model)
            if time.monotonic() - self._asked_at > (_UNKNOWN_SECONDS if may_appear else _KNOWN_SECONDS):
                before = self._known(model)
                paths = (_LISTING, *_LOCAL_LISTINGS) if self._config.is_local else (_LISTING,)
                for listing in await asyncio.gather(*(self._upstream.ask(path, headers) for path in paths)):
                    self._windows |= windows_in(listing)
                if (window := self._known(model)) != before:
                    _log.info(f"upstream reports a window of {window:,} tokens")
                elif not (window or is_listed) and self._asked_at < 0:
                    assumed = "the profile's budget" if self._of_profile else f"a window of {ASSUMED_WINDOW:,} tokens"
                    _log.warning(f"upstream reports no window for this model, so cogc uses {assumed}; see --budget")
                self._asked_at = time.monotonic()
        return self._known(model)

    def _known(self, model: str) -> int | None:
        return self._windows.get(model) or self._windows.get(f"{model}:latest") or self._windows.get(_ANY_MODEL)


def allowance_after(refusal: str, sent: int, reply_limit: int | None, before: Allowance) -> Allowance:
    """What to try once upstream has refused, as too long, what cogc counted as `sent` tokens."""
    window = int(stated[1]) if (stated := _STATED_WINDOW.search(refusal)) else 0
    # A refusal that quotes the reply limit counted it against the window, as vLLM does.
    if reply_limit and reply_limit > window // 2 > 0 and str(reply_limit) in refusal and not before.shared_window:
        return before._replace(budget=min(before.budget, room_in(window, reply_limit)), shared_window=window)
    return before._replace(budget=math.ceil(budget_after(refusal, sent, reply_limit) * before.rate))


def budget_after(refusal: str, sent: int, reply_limit: int | None) -> int:
    """The budget, by cogc's count, that the figures in a refusal leave. With no figures it is a share of `sent`."""
    if not (window := _STATED_WINDOW.search(refusal)):
        return max(1, int(_BLIND_RETRY_SHARE * sent))
    prompt = _STATED_PROMPT.search(refusal)
    ours_per_theirs = min(1, sent / max(1, int(prompt[1]))) if prompt else 1
    room = room_in(int(window[1]), reply_limit) * ours_per_theirs
    return max(1, int(min(room, (_RETRY_SHARE if prompt or room < sent else _BLIND_RETRY_SHARE) * sent)))


def windows_in(listing: Any) -> dict[str, int]:
    """Each model's window as it is served, which may be far less than it was trained for."""
    if not isinstance(listing, dict):
        return {}
    if window := _window_of(listing.get("default_generation_settings")):
        return {_ANY_MODEL: window}
    models = listing.get("data") or listing.get("models")
    return {
        str(model.get("id") or model.get("name")): window
        for model in (models if isinstance(models, list) else ())
        if (window := _window_of(model))
    }


def _window_of(entry: Any) -> int | None:
    if not isinstance(entry, dict):
        return None
    sizes = (entry.get(name) for name in _WINDOW_FIELDS)
    return next((size for size in sizes if isinstance(size, int) and size > 0), None) or _window_of(entry.get("meta"))
