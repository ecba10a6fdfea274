"""What the frameworks share: a framework's messages go through a conversation as dicts, and come back as its own."""

import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any

from cogc.conversation.conversation import Conversation
from cogc.conversation.fitted import Fitted
from cogc.conversation.history.messages import Json

_log = logging.getLogger("cogc")
# A conversation keeps the fields that it does not know, so this one tells where an edited message came from.
_PLACE = "cogc_place"
_MOST_MODELS = 16


def conversations_by_model(options: dict[str, Any]) -> Callable[[str], Conversation]:
    """Gives the conversation that counts and prices for a model's name. A `target` among the options outranks it."""

    @functools.lru_cache(_MOST_MODELS)
    def for_model(name: str) -> Conversation:
        return Conversation(**{**options, "target": options.get("target", name)})

    return for_model


def model_name(model: object) -> str:
    """The name of a framework's model, which may be the name itself. Empty if it has none."""
    names = (model, *(getattr(model, field, None) for field in ("model_name", "model", "model_id")))
    return next((name for name in names if isinstance(name, str)), "")


def reported(fitted: Fitted) -> list[Any]:
    """The messages to send. A framework has no place for a receipt, so warnings go to the log."""
    for warning in fitted.warnings:
        _log.warning(warning)
    return fitted.messages


def fit_translated(
    conversation: Conversation, translated: Sequence[Json], system: Any, tools: Sequence[Any]
) -> list[tuple[int | None, Json | None]]:
    """For each message to send: its place in the history unless it is new, and its dict unless it is unchanged."""
    given = [message | {_PLACE: place} for place, message in enumerate(translated)]
    sent = reported(conversation.fit(given, system=system, tools=tools, format="chat"))
    return [(place := each.get(_PLACE), None if place is not None and each is given[place] else each) for each in sent]
