"""Saved conversations: reading one, and what it would have cost with and without cogc."""

import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from cogc.conversation.conversation import Conversation
from cogc.conversation.history import History
from cogc.conversation.pricing import DEFAULT_PRICES, Prices
from cogc.conversation.transcripts import Transcript, from_document, json_lines
from cogc.errors import InputError
from cogc.inputs.files import place_of, read_text
from cogc.inputs.json_yaml import parse_document
from cogc.settings import load_settings
from cogc.store.store import Store

CAVEAT = (
    "Input only, with a cache that never expires. The replies are the recorded ones: an agent that saw less might\n"
    "have made further calls to expand it, which would cost more."
)


class ReplayStep(msgspec.Struct, frozen=True):
    """One request. `turn` is the length of its history; costs are in ordinary input tokens."""

    turn: int
    tokens_before: int
    tokens_after: int
    cost_before: float
    cost_after: float
    checkpoint: bool
    fits: bool


class Replay(msgspec.Struct, frozen=True):
    budget: int
    prices: Prices
    cost_before: float
    cost_after: float
    steps: tuple[ReplayStep, ...]

    @property
    def cost_change(self) -> float:
        """As a share of the cost without cogc. A saving is negative."""
        return self.cost_after / self.cost_before - 1 if self.cost_before else 0


def read_transcript(path: str | Path) -> Transcript:
    """A request or a list of messages as JSON, JSON Lines or YAML, or a transcript file of Claude Code or Codex."""
    limits, place = load_settings().limits, place_of(path)
    text = read_text(path, limits)
    transcript = from_document(json_lines(text, place) or parse_document(text, place, limits), place)
    try:
        History().follow(transcript.messages)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return transcript


def replay(
    transcript: Transcript, *, budget: int | None = None, profile: str | None = None, prices: Prices = DEFAULT_PRICES
) -> Replay:
    """Fit each request of a transcript in turn, in a store that is thrown away."""
    with tempfile.TemporaryDirectory() as folder, closing(Store.open(folder)) as store:
        conversation = Conversation(budget=budget, profile=profile, store=store, extraction="heuristic")
        steps = []
        for end in _request_ends(transcript):
            fitted = conversation.fit(
                transcript.messages[:end], system=transcript.system, tools=transcript.tools, format=transcript.format
            )
            before, after = (round(cost, 2) for cost in fitted.costs(prices))
            steps.append(
                ReplayStep(
                    end, fitted.tokens_before, fitted.tokens_after, before, after, fitted.checkpoint, fitted.fits
                )
            )
    before, after = sum(step.cost_before for step in steps), sum(step.cost_after for step in steps)
    return Replay(conversation.budget, prices, round(before, 2), round(after, 2), tuple(steps))


def _request_ends(transcript: Transcript) -> list[int]:
    """A request was sent wherever the assistant speaks next, and one is due if the last word is not its own."""
    history = History()
    history.follow(transcript.messages)
    roles = [*(message.role for message in history.messages), "assistant"]
    return [end for end in range(1, len(roles)) if roles[end] == "assistant" != roles[end - 1]]
