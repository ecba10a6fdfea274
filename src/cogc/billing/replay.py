"""What a saved conversation cost, and what it would have cost with cogc.

The bill without cogc is the provider's own figures, where the transcript has them. The bill with cogc is those figures
changed by what cogc leaves out of each request, so a run that cogc does not touch costs the same both ways.
"""

import functools
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

import msgspec

from cogc.billing.sessions import SentRequest
from cogc.billing.transcripts import Transcript
from cogc.conversation.conversation import Conversation
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Call, Message, Readable, Reasoning
from cogc.conversation.history.meter import Meter
from cogc.conversation.history.tools import arguments
from cogc.conversation.history.wire import read_message
from cogc.engine import model_tokenizer, resolve_profile, wire
from cogc.models.cache import Prices, find_cache
from cogc.models.catalog import ModelFacts, find_model
from cogc.models.usage import Billed
from cogc.settings import Settings, load_settings
from cogc.store.store import Store
from cogc.text.values import exact_values, is_number

# Where the table does not say: the price of output as a multiple of the input price, and the cache's lifetime.
OUTPUT_PRICE, _USUAL_CACHE_SECONDS = 5.0, 300
# A step that lacks something pays for one more request, which asks in so many tokens and gets so many back.
_ASKED, _FETCHED = 50, 1000
# The provider's tokens for each of cogc's are measured on how the requests grew, if by this much in all.
_LEAST_GROWTH, _LEAST_RATE, _MOST_RATE = 200, 0.7, 2.0
# From a cache marker, Anthropic looks this many blocks back for an earlier entry.
_LOOK_BACK = 20
# A request that was billed less than this share of its history had been shortened by something already.
_SHORTENED_SHARE = 0.7
# A fitted request is billed at least this share of its estimated size, unless the recorded one was billed less.
_LEAST_SHARE = 0.9

# The arguments that hold the text which an edit must match, and a patch's lines of that kind.
_MATCHED_KEYS = ("old_string", "oldString", "oldText", "old_str")
_PATCH_LINE = re.compile(r"^[ -](.*)", re.MULTILINE)
_SHORTEST_LINE, _SHORTEST_VALUE = 12, 6
# A name's surroundings are this many characters on each side of its last few occurrences.
_NEAR, _OCCURRENCES = 60, 20
_WORD = re.compile(r"\w+")


class ReplayStep(msgspec.Struct, frozen=True):
    """One request, without cogc (`before`) and with it (`after`).

    `turn` is the length of its history. A `cost` is its input, in ordinary input tokens. A `bill` adds the output, and
    with cogc the extra request of a step that `lacked` something. `pause` is the seconds since the last request, and
    `cold` says that the cache had expired by then.
    """

    turn: int
    tokens_before: int
    tokens_after: int
    cost_before: float
    cost_after: float
    checkpoint: bool
    fits: bool
    bill_before: float
    bill_after: float
    dollars_before: float | None
    dollars_after: float | None
    pause: float
    cold: bool
    lacked: tuple[str, ...]


class Bills(msgspec.Struct, frozen=True, kw_only=True):
    """The sums of some steps. There are dollars only if every step's model has a price."""

    cost_before: float
    cost_after: float
    bill_before: float
    bill_after: float
    dollars_before: float | None
    dollars_after: float | None
    requests: int
    checkpoints: int
    lacking: int

    @property
    def change(self) -> float:
        """As a share of the bill without cogc. A saving is negative."""
        if self.dollars_before and self.dollars_after is not None:
            return self.dollars_after / self.dollars_before - 1
        return self.bill_after / self.bill_before - 1 if self.bill_before else 0


class Replay(Bills, frozen=True, kw_only=True):
    """One run. `recorded` says that the figures without cogc are the provider's, and not cogc's own count."""

    file: str
    client: str
    folder: str
    model: str
    started: float | None
    recorded: bool
    # Whether the client or a proxy had already shortened its requests.
    shortened: bool
    budget: int
    prices: Prices
    steps: tuple[ReplayStep, ...]


@dataclass(frozen=True)
class ReplayOptions:
    budget: int | None = None
    profile: str | None = None
    economy: bool = True
    # Multiples of the input price, in place of the model's.
    cache_read: float | None = None
    cache_write: float | None = None


def total(steps: Sequence[ReplayStep]) -> Bills:
    sums: dict[str, Any] = {}
    for name in (f"{what}_{side}" for what in ("cost", "bill", "dollars") for side in ("before", "after")):
        amounts = [getattr(step, name) for step in steps]
        sums[name] = None if None in amounts else round(sum(amounts), 6)
    checkpoints, lacking = sum(step.checkpoint for step in steps), sum(bool(step.lacked) for step in steps)
    return Bills(**sums, requests=len(steps), checkpoints=checkpoints, lacking=lacking)


def requests_of(transcript: Transcript) -> Sequence[SentRequest]:
    """The recorded requests. With no record, one was sent wherever the assistant speaks next, or is due to."""
    if transcript.requests:
        return transcript.requests
    history = History()
    history.follow(transcript.messages)
    roles = [*(message.role for message in history.messages), "assistant"]
    ends = [end for end in range(1, len(roles)) if roles[end] == "assistant" != roles[end - 1]]
    return [SentRequest(transcript.messages, end, model=str((transcript.body or {}).get("model", ""))) for end in ends]


def replay(transcript: Transcript, file: str, options: ReplayOptions, on_step: Callable[[], object]) -> Replay:
    """Fit and price each request of a transcript, which must have one, in a store that is thrown away."""
    requests = requests_of(transcript)
    with tempfile.TemporaryDirectory() as folder, closing(Store.open(folder)) as store:
        run = _Run(transcript, requests, options, store)
        steps = []
        for last, request in zip([None, *requests], requests, strict=False):
            steps.append(run.step(request, last))
            on_step()
    return Replay(
        **msgspec.structs.asdict(total(steps)),
        file=file,
        client=transcript.client,
        folder=transcript.folder,
        model=run.model,
        started=requests[0].time,
        recorded=run.is_recorded,
        shortened=run.shortened_requests > len(steps) / 4,
        budget=run.budget,
        prices=run.prices(run.model),
        steps=tuple(steps),
    )


class _Sent:
    """The messages of one request after another, with their sizes and what a model can read in them."""

    def __init__(self, meter: Meter) -> None:
        self.history, self._meter = History(), meter
        # The tokens of each prefix, and how many messages the request before also began with.
        self.sizes, self.shared = [0], 0
        # Whether a message of the request before has changed.
        self.is_rewritten = False
        self._texts: list[str] = []
        self._thinking: list[int] = []

    def follow(self, messages: Sequence[Any]) -> None:
        self.shared = self.history.follow(messages, lenient=True)
        self.is_rewritten = self.shared < len(self._texts)
        del self.sizes[self.shared + 1 :], self._texts[self.shared :], self._thinking[self.shared :]
        for message in self.history.messages[self.shared :]:
            self.sizes.append(self.sizes[-1] + self._meter.message(message))
            self._texts.append("\n".join(map(_readable, (p for p in message.parts if isinstance(p, Readable)))))
            self._thinking.append(sum(self._meter.part(p) for p in message.parts if isinstance(p, Reasoning)))

    @property
    def thinking(self) -> int:
        return sum(self._thinking)

    @property
    def text(self) -> str:
        return "\n".join(self._texts)


class _Run:
    """One transcript on its way through a conversation. Sizes are the provider's tokens unless they say `counted`."""

    def __init__(self, transcript: Transcript, requests: Sequence[SentRequest], options: ReplayOptions, store: Store):
        self._transcript, self._options, self._settings = transcript, options, load_settings()
        self._facts = functools.cache(lambda model: find_model(model, self._settings.models))
        self.model = statistics.mode(request.model for request in requests)
        self.is_recorded, self.shortened_requests = bool(requests[0].billed.input), 0
        facts = self._facts(self.model)
        tokenizer = None if options.profile else model_tokenizer(facts)
        tokenizer = tokenizer or wire(self._settings, profile=options.profile, store=store).tokenizer
        self._meter = Meter(tokenizer)
        self._plain, self._ours = _Sent(self._meter), _Sent(self._meter)
        self._last_after = 0
        # Whether the provider charges for cache writes, and whether the client asked for entries that last an hour.
        self._has_writes = not self.is_recorded or any(request.billed.written for request in requests)
        self._lasts_an_hour = any(request.billed.written_for_an_hour for request in requests)
        is_marked = self.is_recorded and self._has_writes and transcript.format != "responses"
        self._marker = {"type": "ephemeral", "ttl": "1h" if self._lasts_an_hour else "5m"} if is_marked else None
        self._lifetime = find_cache(facts, (), (), self._marker).seconds or _USUAL_CACHE_SECONDS
        self._rate, self._system = 1.0, transcript.system
        if self.is_recorded:
            self._rate, self._system = self._calibrate(requests)
        self._counted_preamble = self._meter.preamble(self._system, transcript.tools)
        self.budget = options.budget or _usual_budget(facts, requests, options.profile, self._settings)
        self._conversation = Conversation(
            budget=max(1, int(self.budget / self._rate)),
            profile=options.profile,
            tokenizer=tokenizer,
            store=store,
            extraction="heuristic",
            economy=options.economy,
            target=self.model or None,
        )

    def step(self, request: SentRequest, last: SentRequest | None) -> ReplayStep:
        transcript, messages = self._transcript, request.context[: request.end]
        fitted = self._conversation.fit(
            messages,
            system=self._system,
            tools=transcript.tools,
            format=transcript.format,
            now=request.time or (last and last.time) or 0,
            cache_control=self._marker,
        )
        self._plain.follow(messages)
        self._ours.follow(fitted.messages)
        pause = max(0.0, request.time - last.time) if last and last.time and request.time else 0.0
        reply = _reply_to(request)
        if self.is_recorded:
            before, after = request.billed, self._with_cogc(request.billed)
        else:
            is_warm, output = bool(last) and pause <= self._lifetime, sum(map(self._meter.message, reply))
            before, after = (self._as_counted(each, is_warm, output) for each in (self._plain, self._ours))
        self._last_after = after.input
        lacked = () if fitted.messages == messages else _lacked(reply, self._plain.text, self._ours.text)
        extra = [Billed(after.input + _FETCHED, after.input, *self._writes(_FETCHED), _ASKED)] if lacked else []
        without, with_cogc = self._price([before], request.model), self._price([after, *extra], request.model)
        return ReplayStep(
            turn=request.end,
            tokens_before=before.input,
            tokens_after=after.input,
            cost_before=round(self._input_cost(before, request.model), 2),
            cost_after=round(self._input_cost(after, request.model), 2),
            checkpoint=fitted.checkpoint,
            fits=fitted.fits,
            bill_before=without[0],
            bill_after=with_cogc[0],
            dollars_before=without[1],
            dollars_after=with_cogc[1],
            pause=round(pause, 1),
            cold=pause > self._lifetime and before.read < before.input / 2,
            lacked=lacked,
        )

    def prices(self, model: str, ttl: str = "5m") -> Prices:
        own = find_cache(self._facts(model), (), (), {"ttl": ttl}).prices
        read, write = self._options.cache_read, self._options.cache_write
        return Prices(own.read if read is None else read, own.write if write is None else write)

    def _calibrate(self, requests: Sequence[SentRequest]) -> tuple[float, str]:
        """The provider's tokens for each counted one, and filler for the system text and tools, which few record."""
        sent, sizes = _Sent(self._meter), []
        for request in requests:
            sent.follow(request.context[: request.end])
            sizes.append((request.billed.input, sent.sizes[-1]))
        changes = ((now[0] - was[0], now[1] - was[1]) for was, now in pairwise(sizes))
        growth = [change for change in changes if min(change) >= 0]
        billed, counted = (sum(change[side] for change in growth) for side in (0, 1))
        rate = min(_MOST_RATE, max(_LEAST_RATE, billed / counted)) if counted >= _LEAST_GROWTH else 1.0
        words = (sizes[0][0] / rate - sizes[0][1]) * 1000 / self._meter.text(" the" * 1000)
        return rate, " the" * max(1, round(words))

    def _with_cogc(self, billed: Billed) -> Billed:
        """What the provider would have billed, had its cache treated the fitted request as it did the recorded one."""
        plain, ours = self._plain, self._ours
        if ours.sizes[-1] == plain.sizes[-1] and ours.sizes[ours.shared] == plain.sizes[plain.shared]:
            return billed
        whole, left = (self._rate * (self._counted_preamble + each.sizes[-1] - each.thinking) for each in (plain, ours))
        self.shortened_requests += billed.input < _SHORTENED_SHARE * whole
        # Some providers drop old thinking by themselves, so only as much of it is saved as was billed.
        thinking = min(self._rate * (plain.thinking - ours.thinking), max(0, billed.input - whole))
        # Nor is anything else saved that the recorded request was already without.
        tokens = round(max(billed.input - (whole - left) - thinking, min(billed.input, _LEAST_SHARE * left)))
        shared = self._last_after
        if ours.is_rewritten:
            shared = min(shared, round(self._rate * (self._counted_preamble + self._reusable())))
        read = min(billed.read, shared, tokens)
        return Billed(tokens, read, *self._writes(tokens - read), billed.output)

    def _reusable(self) -> int:
        """The counted tokens of the messages that the cache still serves after a rewrite."""
        later = self._ours.history.messages[self._ours.shared :]
        is_out_of_reach = self._marker and sum(len(message.parts) for message in later) > _LOOK_BACK
        return 0 if is_out_of_reach else self._ours.sizes[self._ours.shared]

    def _as_counted(self, sent: _Sent, is_warm: bool, output: int) -> Billed:
        tokens = self._counted_preamble + sent.sizes[-1]
        read = self._counted_preamble + sent.sizes[sent.shared] if is_warm else 0
        return Billed(tokens, read, *self._writes(tokens - read), output)

    def _writes(self, uncached: int) -> tuple[int, int]:
        """Of so many uncached tokens, those that are billed as cache writes, and as writes for an hour."""
        return uncached * self._has_writes, uncached * self._lasts_an_hour

    def _input_cost(self, billed: Billed, model: str) -> float:
        prices, hour = self.prices(model), billed.written_for_an_hour
        hour_price = self.prices(model, "1h").write
        plain = billed.input - billed.read - billed.written
        return plain + prices.read * billed.read + prices.write * (billed.written - hour) + hour_price * hour

    def _price(self, requests: Sequence[Billed], model: str) -> tuple[float, float | None]:
        """Input and output together: in ordinary input tokens, and in dollars if the model has a price."""
        facts = self._facts(model)
        output_price = facts.output / facts.input if facts.input and facts.output else OUTPUT_PRICE
        costs = [(self._input_cost(billed, model), billed) for billed in requests]
        dollars = [facts.dollars(cost, billed.output, prompt_tokens=billed.input) for cost, billed in costs]
        bill = round(sum(cost + output_price * billed.output for cost, billed in costs), 2)
        return bill, None if None in dollars else round(sum(filter(None, dollars)), 6)


def _usual_budget(facts: ModelFacts, requests: Sequence[SentRequest], profile: str | None, settings: Settings) -> int:
    """A named profile's budget. Otherwise the model's window, or failing that a size which the run never came near."""
    of_profile = resolve_profile(profile, settings).context_budget
    if profile or settings.profile:
        return of_profile
    largest = max(request.billed.input for request in requests)
    return max(facts.window, largest) if facts.window else max(of_profile, 2 * largest)


def _reply_to(request: SentRequest) -> list[Message]:
    later = (read_message(request.context[place], place) for place in range(request.end, len(request.context)))
    return list(takewhile(lambda message: message.role == "assistant", later))


def _readable(part: Readable) -> str:
    return "\n".join(text for _, text in _strings(arguments(part.text))) if isinstance(part, Call) else part.text


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a call's arguments, with its key."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _strings(each, name)
    elif isinstance(value, list):
        for each in value:
            yield from _strings(each, key)
    elif isinstance(value, str):
        yield key, value


def _lacked(reply: Sequence[Message], history: str, seen: str) -> tuple[str, ...]:
    """The names and the lines to edit that a reply's calls took from the history, and that cogc did not show."""
    given = [pair for message in reply for call in message.calls for pair in _strings(arguments(call.text))]
    lines = [line for key, text in given if key in _MATCHED_KEYS for line in text.splitlines()]
    lines += [line for _, text in given if text.startswith("*** Begin Patch") for line in _PATCH_LINE.findall(text)]
    matched = (line for line in dict.fromkeys(map(str.strip, lines)) if len(line) >= _SHORTEST_LINE)
    values = dict.fromkeys(value for _, text in given for value in exact_values(text))
    names = (value for value in values if len(value) >= _SHORTEST_VALUE and not is_number(value))
    return (
        *(line for line in matched if line not in seen and line in history),
        *(name for name in names if not _is_in_view(name, history, seen)),
    )


def _is_in_view(name: str, history: str, seen: str) -> bool:
    """A path explains itself. Another name helps only with half of the words that once stood around it."""
    if name not in history or ("/" in name and name in seen):
        return True
    shown = list(_surroundings(name, seen, 3 * _NEAR))
    return any(2 * len(was & now) >= len(was) for was in _surroundings(name, history, _NEAR) for now in shown)


def _surroundings(name: str, text: str, reach: int) -> Iterator[set[str]]:
    end = len(text)
    for _ in range(_OCCURRENCES):
        if (end := text.rfind(name, 0, end)) < 0:
            return
        yield set(_WORD.findall(text, max(0, end - reach), end + len(name) + reach)[1:-1])
