"""LangChain: middleware that keeps an agent within a budget, and a compressor for retrieved documents."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from cogc.api import compile
from cogc.compiler.package import Package
from cogc.compiler.package_data import Fact
from cogc.compiler.sources import Source
from cogc.conversation.history.messages import Json
from cogc.engine import resolve_tokenizer
from cogc.errors import require_extra
from cogc.integrations.translation import Fitter
from cogc.text.markers import GAP, quote

require_extra("langchain", "langchain.agents.middleware")

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document
from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

__all__ = ["CogcCompressor", "CogcMiddleware"]

_PLACE = "place"
_ROLES = {"human": "user", "HumanMessageChunk": "user", "system": "system", "function": "tool"}


class CogcMiddleware(AgentMiddleware):
    """Fits each request to the budget, and adds the `expand` tool. The agent's state keeps the whole history.

    Args:
        **options: The arguments of `cogc.Conversation`. `target` is by default the name of each request's model.

    Raises:
        InputError: An option cannot be used.

    Example:
        >>> [tool.name for tool in CogcMiddleware(budget=8000).tools]
        ['expand']
    """

    def __init__(self, **options: Any) -> None:
        self._fitter = Fitter(options)
        self.conversation, self.tools = self._fitter.conversation, [StructuredTool.from_function(self._fitter.expand)]

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        return handler(self._fitted(request))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        return await handler(await asyncio.to_thread(self._fitted, request))

    def _fitted(self, request: ModelRequest) -> ModelRequest:
        history = request.messages
        system = _content(request.system_message) if request.system_message else None
        tools = [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in request.tools]
        messages: list[AnyMessage] = []
        for place, changed in self._fitter.fit_translated(request.model, [*map(_translated, history)], system, tools):
            if place is not None:
                messages.append(_restored(history[place], changed) if changed else history[place])
            else:
                messages.append((HumanMessage if changed["role"] == "user" else AIMessage)(changed["content"]))
        return request.override(messages=messages)


def _translated(message: BaseMessage) -> Json:
    content = _content(message)
    if isinstance(message, ToolMessage):
        failed = message.status == "error"
        return {"role": "tool", "content": content, "tool_call_id": message.tool_call_id, "is_error": failed}
    if isinstance(message, AIMessage):
        calls = [*message.tool_calls, *message.invalid_tool_calls]
        said = content if isinstance(content, str) else list(_blocks(message, content))
        thought = message.additional_kwargs.get("reasoning_content")
        return {"role": "assistant", "content": said, "tool_calls": calls, "reasoning": thought}
    return {"role": getattr(message, "role", None) or _ROLES.get(message.type, "system"), "content": content}


def _blocks(message: AIMessage, content: list[Json]) -> Iterator[Json]:
    """Each block with its index, Claude's thinking in Anthropic's form. Calls are skipped: `tool_calls` has them."""
    is_claudes = not message.response_metadata.get("model_provider", "").startswith(("google", "openai"))
    for place, block in enumerate(content):
        block = block["value"] if block.get("type") == "non_standard" else block
        signature = block.get("extras", {}).get("signature")
        if block.get("type") == "reasoning" and signature and is_claudes:
            block = {"type": "thinking", "thinking": block.get("reasoning", ""), "signature": signature}
        if not _is_call(block, message):
            yield block | {_PLACE: place}


def _is_call(block: Json, message: AIMessage) -> bool:
    """Whether a block only repeats one of the message's calls, as each provider's own form of content does."""
    ids = {call["id"] for call in (*message.tool_calls, *message.invalid_tool_calls)} - {None}
    return block.get("call_id", block.get("id")) in ids


def _restored(message: AnyMessage, changed: Json) -> AnyMessage:
    """A copy of a message, with the texts that the conversation gave it and without the thinking that it removed."""
    content = changed["content"]
    if isinstance(message, AIMessage) and isinstance(own := _content(message), list):
        kept = {block[_PLACE]: block for block in content}
        content = [
            block | {"text": kept[place]["text"]} if block.get("type") == "text" else block
            for place, block in enumerate(own)
            if place in kept or _is_call(block.get("value", block), message)
        ]
    return message.model_copy(update={"content": content})


def _content(message: BaseMessage) -> str | list[Json]:
    if isinstance(message.content, str):
        return message.content
    return [{"type": "text", "text": each} if isinstance(each, str) else each for each in message.content]


class CogcCompressor(BaseDocumentCompressor):
    """Cuts retrieved documents down to the passages that a query needs, within one budget for them all.

    Args:
        **options: The arguments of `cogc.compile`. With a `store`, a document that was cut has a `cogc_handle` in its
            metadata.

    Example:
        >>> kept = CogcCompressor(budget=200).compress_documents([Document("Refunds take 14 days.")], "refunds")
        >>> kept[0].page_content
        'Refunds take 14 days.'
    """

    options: dict[str, Any]

    def __init__(self, **options: Any) -> None:
        super().__init__(options=options)  # type: ignore[call-arg]

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        sources = [Source(str(place), document.page_content) for place, document in enumerate(documents)]
        options, budget = self.options, 0
        while sources:
            package = compile(sources, task=query, **options)
            compressed = list(_cut(documents, package, with_handles=options.get("store") is not None))
            # The documents may take more tokens than the package did, since their layout differs, so count them again.
            count = resolve_tokenizer(options.get("tokenizer"), package.target_profile).count
            budget = budget or package.receipt.token_budget
            excess = sum(count(document.page_content) for document in compressed) - budget
            if excess <= 0 or not package.fits:
                return compressed
            options = options | {"budget": max(1, package.receipt.token_budget - excess)}
        return []


def _cut(documents: Sequence[Document], package: Package, *, with_handles: bool) -> Iterator[Document]:
    kept: defaultdict[str, list[Fact]] = defaultdict(list)
    for fact in (*package.immutable, *package.facts, *(side for sides in package.conflicts for side in sides)):
        kept[fact.source_refs[0]].append(fact)
    handles = {each.id: {"cogc_handle": each.handle} for each in package.expandable if with_handles}
    for place, document in enumerate(documents):
        if facts := kept[str(place)]:
            metadata = document.metadata | handles.get(str(place), {})
            content = _excerpt(document.page_content, facts)
            yield document.model_copy(update={"page_content": content, "metadata": metadata})


def _excerpt(text: str, facts: Sequence[Fact]) -> str:
    """What is kept of a text, in its own order, with a mark at each gap."""
    parts, at = [], 0
    for fact in sorted(facts, key=lambda fact: fact.spans):
        start, end = fact.spans[0][0], fact.spans[-1][1]
        # A fact with an empty span is cogc's own remark, such as a table's totals, and takes a line of its own.
        parts += [_between(text[at:start]), quote(fact.text) if start < end else f"\n{fact.text}\n"]
        at = end
    return "".join([*parts, _between(text[at:])]).strip()


def _between(skipped: str) -> str:
    space = "\n" if "\n" in skipped else " "
    return f"{space}{GAP}{space}" if skipped.replace(",", "").strip() else skipped
