"""Shared by the framework adapters: messages are fitted as dicts, and then mapped back to the framework's objects."""

import functools
import logging
from collections.abc import Sequence
from typing import Any

from cogc.conversation.conversation import Conversation, expand_tool
from cogc.conversation.history.messages import Json
from cogc.conversation.history.wire import Format

# The key for a message's index in the history. `Conversation` keeps unknown fields, so an edited message still has it.
_PLACE = "cogc_place"
_MOST_MODELS = 16


class Fitter:
    """Keeps a `Conversation` for each model, with its tokenizer and prices. A `target` option overrides the model."""

    def __init__(self, options: dict[str, Any]) -> None:
        # An adapter sends the framework's own system text and tools, so they must be counted at their full size.
        options = options | {"fit_preamble": False}
        self._for_model = functools.lru_cache(_MOST_MODELS)(lambda name: Conversation(**{"target": name} | options))
        self.conversation = self._for_model("")
        self.expand = expand_tool(self.conversation)

    def fit(self, model: Any, messages: Sequence[Any], system: Any, tools: Sequence[Any], format: Format) -> list[Any]:
        """The messages to send to a framework's model, which may be a name. Warnings go to the log."""
        names = (model, *(getattr(model, field, None) for field in ("model_name", "model", "model_id")))
        conversation = self._for_model(next((name for name in names if isinstance(name, str)), ""))
        fitted = conversation.fit(messages, system=system, tools=tools, format=format)
        for warning in fitted.warnings:
            logging.getLogger("cogc").warning(warning)
        return fitted.messages

    def fit_translated(
        self, model: Any, translated: Sequence[Json], system: Any, tools: Sequence[Any]
    ) -> list[tuple[int | None, Json]]:
        """For each message to send: its index in the history (None if it is new), and its dict ({} if unchanged)."""
        given = [message | {_PLACE: place} for place, message in enumerate(translated)]
        sent = self.fit(model, given, system, tools, "chat")
        return [(each.get(_PLACE), {} if _PLACE in each and each is given[each[_PLACE]] else each) for each in sent]


def function_definition(name: str, description: str | None, parameters: Json, strict: bool | None) -> Json:
    function = {"name": name, "description": description, "parameters": parameters, "strict": bool(strict)}
    return {"type": "function", "function": function}
