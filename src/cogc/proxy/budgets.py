"""A request's budget: the operator's, else from the window that upstream reports, and lower after a refusal."""

import asyncio
import logging
import math
import re
import time
from typing import Any, NamedTuple

from cogc.engine import resolve_profile
from cogc.proxy.config import Config
from cogc.proxy.upstream import Headers, Upstream

# For a model that reports no window, when no profile is named. Few hosted ones have less; a refusal corrects it.
_ASSUMED_WINDOW = 128_000
# The reply's share of the window when the request sets no limit, and the most tokens that this comes to. Half of it
# stays free under any limit, since a template can add a sixth to a history of short turns.
_REPLY_SHARE, _LONGEST_REPLY = 0.25, 16_000
# The server's tokenizer and chat template count a little more than cogc does.
_MARGIN = 0.92
# After a refusal, the most of the refused size to send again: if upstream gave its figures, and if not.
_RETRY_SHARE, _BLIND_RETRY_SHARE = 0.9, 0.6
# Seconds until upstream is asked again. Ollama and LM Studio know a window only once the model is loaded.
_KNOWN_SECONDS, _UNKNOWN_SECONDS = 300, 10
# A refusal is heeded for this long, since the server may come back with a larger window.
_REFUSAL_SECONDS, _MOST_REFUSALS = 3600, 1000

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
# How llama.cpp, OpenAI, vLLM and Anthropic give the window, and the prompt's size, when they refuse one.
_STATED_WINDOW = re.compile(r'(?:"n_ctx": ?|context length (?:is|of) |(?:>|\\u003e) )(\d{3,9})')
_STATED_PROMPT = re.compile(
    r'(?:"n_prompt_tokens": ?|resulted in |request has |too long: |context limit: |tokens \((?=\d{3,9} in ))(\d{3,9})'
)

_log = logging.getLogger("cogc")


class Sender(NamedTuple):
    """Whom a budget is for."""

    tenant: str
    model: str
    # A conversation's `Call.opening`, or None for all of them.
    opening: int | None = None

    @property
    def in_any_conversation(self) -> "Sender":
        return Sender(self.tenant, self.model)


class Budgets:
    def __init__(self, config: Config, upstream: Upstream) -> None:
        self._config, self._upstream = config, upstream
        is_named = config.profile or config.settings.profile
        self._of_profile = resolve_profile(config.profile, config.settings).context_budget if is_named else None
        self._windows: dict[str, int] = {}
        self._asked_at, self._asking = -math.inf, asyncio.Lock()
        # A budget that a refusal led to, and until when it holds.
        self._ceilings: dict[Sender, tuple[int, float]] = {}

    async def choose(self, sender: Sender, reply_limit: int | None, headers: Headers) -> int:
        if self._config.budget:
            budget = self._config.budget
        elif window := await self._window(sender.model, headers):
            budget = room_in(window, reply_limit)
        else:
            budget = self._of_profile or room_in(_ASSUMED_WINDOW, reply_limit)
        ceilings = (self._ceilings.get(each, (budget, 0)) for each in (sender, sender.in_any_conversation))
        return min([budget, *(ceiling for ceiling, until in ceilings if time.monotonic() < until)])

    def lower(self, sender: Sender, budget: int) -> None:
        """Keep later requests from being refused in turn."""
        if len(self._ceilings) >= _MOST_REFUSALS:
            self._ceilings.clear()
        self._ceilings[sender] = budget, time.monotonic() + _REFUSAL_SECONDS

    async def _window(self, model: str, headers: Headers) -> int | None:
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
                elif not window and self._asked_at < 0:
                    assumed = "the profile's budget" if self._of_profile else f"a window of {_ASSUMED_WINDOW:,} tokens"
                    _log.warning(f"upstream reports no window for this model, so cogc uses {assumed}; see --budget")
                self._asked_at = time.monotonic()
        return self._known(model)

    def _known(self, model: str) -> int | None:
        return self._windows.get(model) or self._windows.get(f"{model}:latest") or self._windows.get(_ANY_MODEL)


def room_in(window: int, reply_limit: int | None) -> int:
    """The budget that leaves room for the reply. A limit over half the window is a default meant for a larger model."""
    usual = min(_LONGEST_REPLY, int(_REPLY_SHARE * window))
    reply = max(reply_limit, usual // 2) if reply_limit and reply_limit <= window // 2 else usual
    return max(1, int(_MARGIN * (window - reply)))


def budget_after(refusal: str, sent: int, reply_limit: int | None) -> int:
    """The budget to try once upstream has refused, as too long, what cogc counted as `sent` tokens."""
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
