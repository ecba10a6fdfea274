"""Messages of Ollama's native chat API. They are like OpenAI's, but calls and results may lack ids."""

from typing import Any

_GIVEN = "cogc-"


def with_call_ids(messages: list[Any]) -> list[Any]:
    """The messages with an id on each call. A result without one gets that of its tool's first unanswered call."""
    linked, waiting = [], list[dict[str, Any]]()
    for index, given in enumerate(messages):
        message = given
        if calls := _calls(given):
            waiting = [
                call if call.get("id") else call | {"id": f"{_GIVEN}{index}-{n}"} for n, call in enumerate(calls)
            ]
            message = given | {"tool_calls": list(waiting)}
        elif waiting and isinstance(given, dict) and given.get("role") == "tool":
            answered = next((call for call in waiting if _answers(given, call)), waiting[0])
            waiting.remove(answered)
            message = given if given.get("tool_call_id") else given | {"tool_call_id": answered["id"]}
        linked.append(message)
    return linked


def without_given_ids(messages: list[Any]) -> list[Any]:
    """The messages without the ids that `with_call_ids` made up."""
    sent = (_without(message, "tool_call_id") for message in messages)
    return [
        each | {"tool_calls": [_without(call, "id") for call in _calls(each)]} if _calls(each) else each
        for each in sent
    ]


def _calls(message: Any) -> list[dict[str, Any]]:
    calls = message.get("tool_calls") if isinstance(message, dict) else None
    return calls if isinstance(calls, list) and all(isinstance(call, dict) for call in calls) else []


def _answers(result: dict[str, Any], call: dict[str, Any]) -> bool:
    if result.get("tool_call_id"):
        return bool(result["tool_call_id"] == call["id"])
    return isinstance(call.get("function"), dict) and call["function"].get("name") == result.get("tool_name")


def _without(holder: Any, key: str) -> Any:
    if isinstance(holder, dict) and str(holder.get(key)).startswith(_GIVEN):
        return {name: value for name, value in holder.items() if name != key}
    return holder
