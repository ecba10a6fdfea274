"""A request's budget, from the operator or the model's window, and what the proxy learns about it from replies."""

import logging
import math
import re
import sys
import time
from dataclasses import dataclass
from typing import NamedTuple

from cogc.billing.bill import MOST_RATE
from cogc.engine import resolve_profile
from cogc.models.catalog import find_model
from cogc.models.windows import ASSUMED_WINDOW, MARGIN, below_compaction, room_in
from cogc.proxy.config import Config
from cogc.proxy.routes import ModelCall
from cogc.proxy.upstream import Headers, Upstream
from cogc.proxy.windows import Window, Windows

# The largest share of a refused request's size that is sent again. It is "blind" if the error gave no usable counts.
_RETRY_SHARE, _BLIND_RETRY_SHARE = 0.9, 0.6
# The window assumed for a local server that reports none. One that truncates silently gets `_TRUNCATING_WINDOW`, the
# default of Ollama and of LM Studio, since no error would correct a larger guess.
_LOCAL_WINDOW, _TRUNCATING_WINDOW = 32_768, 4096
# A lowered budget holds for this long, since the server may come back with a larger window.
_CEILING_SECONDS = 3600
_MOST_SENDERS = 4000
# A rate is learned from requests of at least this size, in which the chat template's own tokens matter little.
_LEAST_SAMPLE = 500
# A learned rate is raised by this factor, since the next turn's text may be denser than the last one's.
_RATE_MARGIN = 1.02
# If a client compacts twice and the smaller size is at least `_SAME_SIZE` of the larger and `_LEAST_THRESHOLD` tokens,
# it is taken to have a threshold. The budget then becomes `_BELOW_THRESHOLD` of the smaller size.
_SAME_SIZE, _BELOW_THRESHOLD, _LEAST_THRESHOLD = 0.7, 0.8, 4000
# A client that still compacts after this many budget cuts ignores the reported usage, so it gets its budget back.
_MOST_CUTS = 2

# These find the window and the prompt's size in the errors with which servers refuse a long prompt.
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
    # The conversation's `Caller.opening`, or None for all the tenant's conversations with this model.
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
    # The most tokens that the client could have sent without cogc.
    most_without_cogc: float = math.inf
    window: Window = Window()

    @property
    def counted_budget(self) -> int:
        """The budget in the tokens that cogc counts."""
        return max(1, int(self.budget / self.rate))

    def reply_limit(self, counted: int, asked: int | None) -> int | None:
        """A lower limit for the reply to a prompt of `counted` tokens, or None if the client's own will do."""
        left = self.shared_window - math.ceil(counted * self.rate / MARGIN) if self.shared_window else 0
        return left if asked and 0 < left < asked else None


@dataclass
class _Learned:
    """What replies have shown about one sender."""

    # The size of the request that `rate` was learned from, by cogc's count and by upstream's.
    sent: int = 0
    billed: int = 0
    # The most that upstream accepts, by cogc's count, and when that limit expires.
    accepted: tuple[int, float] = (0, 0)
    # The most that does not make the client compact, by cogc's count, and when that limit expires.
    uncompacted: tuple[int, float] = (0, 0)
    # `Allowance.shared_window`, in upstream's tokens, and when it expires.
    shared_window: tuple[int, float] = (0, 0)
    # By cogc's count, the largest request since the client last compacted, and the largest in the cycle before that.
    peak: int = 0
    last_peak: int = 0
    cuts: int = 0
    needs_thinking: bool = False

    @property
    def rate(self) -> float:
        return _RATE_MARGIN * self.billed / self.sent if self.billed > self.sent else 1


class Budgets:
    """Chooses each request's budget, and learns from replies. It is used only from the event loop."""

    def __init__(self, config: Config, upstream: Upstream) -> None:
        self._config = config
        is_named = config.profile or config.settings.profile
        self._of_profile = resolve_profile(config.profile, config.settings).context_budget if is_named else None
        self.windows, self._has_warned = Windows(upstream, is_local=config.is_local), False
        self._learned: dict[Sender, _Learned] = {}

    async def choose(self, sender: Sender, call: ModelCall, headers: Headers, *, is_summary: bool) -> Allowance:
        """The operator's budget, or else the window less the reply, lowered by what replies have shown.

        A client's request for its own summary may fill the window, since the summary replaces all that it reads. No
        budget may exceed the window of a server that would silently truncate the request.
        """
        config, own, shared = self._config, self._about(sender), self._about(sender.in_any_conversation)
        window = Window()
        if config.is_local or call.route.is_ollamas or is_summary or not config.budget:
            window = await self.windows.of(sender.model, headers, call)
        by_name = find_model(sender.model, config.settings.models).window
        listed = None if window.runs_model else by_name
        budget = config.budget or 0
        if is_summary or not budget:
            budget = max(budget, self._budget_in(window, listed, call.reply_limit))
        known = window.tokens or listed
        # A client does not know a local server's window, so it compacts by the window that the model's name suggests.
        compacts_at = config.compacts_at(sender.model, by_name if window.runs_model else known)
        ceilings = [own.accepted, shared.accepted]
        if not is_summary:
            ceilings.append(shared.uncompacted)
            budget = config.budget or below_compaction(budget, compacts_at)
        if window.cuts_silently and window.tokens:
            budget = min(budget, room_in(window.tokens, call.reply_limit))
        rate, now = (own if own.sent else shared).rate, time.monotonic()
        budget = min([budget, *(math.ceil(most * rate) for most, until in ceilings if now < until)])
        shared_window, until = max(own.shared_window, shared.shared_window, key=lambda each: each[1])
        most = min(filter(None, [known, compacts_at]), default=math.inf)
        return Allowance(budget, rate, shared_window if now < until else None, shared.needs_thinking, most, window)

    def lower(self, sender: Sender, allowance: Allowance) -> None:
        """Remember a lowered budget for a while, so that later requests are not refused too."""
        until = time.monotonic() + _CEILING_SECONDS
        self._about(sender).accepted = allowance.counted_budget, until
        if allowance.shared_window:
            self._about(sender).shared_window = allowance.shared_window, until

    def keep_thinking(self, sender: Sender) -> None:
        self._about(sender.in_any_conversation).needs_thinking = True

    def learn_rate(self, sender: Sender, sent: int, billed: int) -> None:
        """Learn upstream's tokens per cogc token. The rate falls only if a far larger request shows a lower one."""
        if sent < _LEAST_SAMPLE or not 0 < billed <= MOST_RATE * sent:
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

    def _budget_in(self, window: Window, listed: int | None, reply_limit: int | None) -> int:
        """What fits upstream's window. Failing that, the profile's budget or what fits a `listed` or assumed window."""
        if window.tokens:
            return room_in(window.tokens, reply_limit)
        if listed:
            return min(self._of_profile or sys.maxsize, room_in(listed, reply_limit))
        assumed = _LOCAL_WINDOW if self._config.is_local else ASSUMED_WINDOW
        if window.cuts_silently:
            assumed = _TRUNCATING_WINDOW
        if not self._has_warned:
            self._has_warned = True
            used = "the profile's budget" if self._of_profile else f"a window of {assumed:,} tokens"
            _log.warning(f"upstream reports no window for this model, so cogc uses {used}; see --budget")
        return self._of_profile or room_in(assumed, reply_limit)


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
    budget = room_in(int(window[1]), reply_limit) * ours_per_theirs
    return max(1, int(min(budget, (_RETRY_SHARE if prompt or budget < sent else _BLIND_RETRY_SHARE) * sent)))
