"""Builds one request: the system text, the fitted history, and reminders that keep the goal near its end.

A stored message may have two fields that a conversation passes through unread, so that neither is ever shortened:
`note`, from a hook, and `aim`, the reminder to add if the last one lies far back. What is added to a message depends
only on the messages before it, so requests stay append-only.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cogc.conversation.conversation import Conversation
from cogc.conversation.fitted import Fitted
from cogc.conversation.history.messages import CHECKPOINT_OPENS, Json
from cogc.conversation.history.meter import Meter
from cogc.memory.recall import CLOSING, OPENING
from cogc.text.markers import quote
from cogc.text.strings import one_line, single_spaced

# A reminder is due after this many times its own length, so that reminders take a tenth of a request at most.
_SPACING = 10
# The whole goal stands in the task's first message, which is never folded.
_LONGEST_REMINDER = 400
_SHORTENED = "[cogc: "
_WIRE_FIELDS = ("role", "content", "tool_calls", "tool_call_id")


@dataclass(frozen=True)
class Prompt:
    messages: list[Json]
    tokens: int
    fitted: Fitted

    @property
    def has_handle(self) -> bool:
        texts = [message["content"] or "" for message in self.messages]
        return any(CHECKPOINT_OPENS in text or _SHORTENED in text for text in texts)


def block(kind: str, text: str) -> str:
    """Text from cogc. In a user's message it does not count as the user's words, so it never becomes a rule."""
    return f"[cogc {kind}]\n{quote(text)}\n[/cogc {kind}]" if text else ""


def reminder(goal: str) -> str:
    return block("goal", clipped(goal, _LONGEST_REMINDER))


def clipped(text: str, length: int) -> str:
    return one_line(single_spaced(text), length)


def build_prompt(
    conversation: Conversation, meter: Meter, history: Sequence[Json], tools: Sequence[Json], budget: int
) -> Prompt:
    """Fit the history. If its notes then take it over the budget, fit it again with their tokens reserved."""
    reserved = 0
    while True:
        fitted = conversation.fit(history, tools=tools, format="chat", budget=max(1, budget - reserved))
        messages, added = _with_notes(fitted.messages, meter)
        if fitted.tokens_after + added <= budget or added <= reserved:
            return Prompt(messages, fitted.tokens_after + added, fitted)
        reserved = added


def _with_notes(fitted: Sequence[Json], meter: Meter) -> tuple[list[Json], int]:
    """The messages as they go out, and the tokens that they gained."""
    messages, added, distance = [], 0, 0
    for message in fitted:
        content, aim = message["content"] or "", message.get("aim", "")
        distance += meter.text(content) + sum(meter.text(str(call)) for call in message.get("tool_calls", ()))
        is_due = bool(aim) and distance >= _SPACING * meter.text(aim)
        if is_due or (message["role"] == "user" and not aim):
            # A user's message with no aim is the goal itself, or a checkpoint, which lists the requests.
            distance = 0
        sent = {name: message[name] for name in _WIRE_FIELDS if name in message}
        if message["role"] != "assistant":
            body = _memory_first(content) if message["role"] == "user" else content
            sent["content"] = "\n\n".join(filter(None, [body, message.get("note"), aim if is_due else ""]))
            added += meter.text(sent["content"]) - meter.text(content)
        messages.append(sent)
    return messages, added


def _memory_first(content: str) -> str:
    """A small model answers what it read last, so recalled entries go before the user's words."""
    words, opened, rest = content.rpartition(f"\n\n{OPENING}")
    entries, closed, after = rest.partition(CLOSING)
    return f"{OPENING}{entries}{CLOSING}\n\n{words}{after}" if opened and closed else content
