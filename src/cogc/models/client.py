"""`cogc.ChatModel`: a model behind an OpenAI-compatible or Anthropic endpoint."""

import os
from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec.structs import replace

from cogc.errors import InputError, ModelError
from cogc.models import anthropic, openai
from cogc.models.chat import Json, Reply
from cogc.models.transport import Endpoint, is_server_url

_APIS = {"openai": openai, "anthropic": anthropic}
# OpenAI's newer models refuse `max_tokens`, while many other servers know no other name for it.
_RENAMED_LIMIT_HOSTS = (".openai.com", ".openai.azure.com")
_LIMITS = ("max_completion_tokens", "max_tokens")
_THINKING_TOKENS = 8000
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError)


class ChatModel:
    """A chat model over HTTP, safe to share between threads.

    It calls no host but `base_url`'s, and sends a key only if it is given one.

    Args:
        name: The model's name at the endpoint.
        base_url: The endpoint, such as `http://localhost:8080/v1`.
        api: `openai` or `anthropic`. By default it follows from the URL.
        api_key: The key itself.
        api_key_env: The name of the variable that holds the key.
        timeout: Seconds of silence to wait for a reply.
        retries: Further attempts after a failure that may pass.
        options: Fields for every request's body, such as `{"temperature": 0}`. A `max_tokens` here is the least
            limit that any call gets, which leaves a reasoning model room to think.

    Raises:
        InputError: The URL, the key or a number cannot be used.

    Example:
        >>> cogc.ChatModel("granite", base_url="http://localhost:8080")
        ChatModel('granite', base_url='http://localhost:8080/v1/chat/completions')
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str,
        api: Literal["openai", "anthropic"] | None = None,
        api_key: str = "",
        api_key_env: str = "",
        timeout: float = 300,
        retries: int = 2,
        options: Json | None = None,
    ) -> None:
        url = _checked_url(base_url)
        host, path = url.hostname or "", url.path.rstrip("/")
        anthropic_url = host == "api.anthropic.com" or path.endswith(anthropic.PATH)
        api = api or ("anthropic" if anthropic_url else "openai")
        if api not in _APIS:
            raise InputError(f"the model's api is {api!r}; use openai or anthropic")
        if not timeout > 0 or retries < 0:
            raise InputError(f"the model's timeout is {timeout} and retries {retries}; give over 0, and 0 or more")
        self.name = name
        self.options = dict(options or {})
        self._api = _APIS[api]
        self._limit_name = "max_completion_tokens" if host.endswith(_RENAMED_LIMIT_HOSTS) else "max_tokens"
        self._may_force_tool = True
        path = path.removesuffix(self._api.PATH)
        # Anthropic's own clients take a base URL without the version, OpenAI's one with it.
        if not path or (api == "anthropic" and not path.endswith("/v1")):
            path += "/v1"
        key = _checked_key(api_key, api_key_env)
        headers = {"Content-Type": "application/json", "User-Agent": "cogc", **self._api.headers(key)}
        self._endpoint = Endpoint(url._replace(path=path + self._api.PATH).geturl(), headers, key, timeout, retries)

    def __repr__(self) -> str:
        return f"ChatModel({self.name!r}, base_url={self._endpoint.url.partition('?')[0]!r})"

    def chat(
        self,
        messages: Sequence[Json],
        *,
        tools: Sequence[Json] = (),
        schema: Json | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        """Ask the model once.

        Args:
            messages: The chat, in OpenAI Chat form.
            tools: Tool definitions, in the same form.
            schema: A JSON schema for the reply, whose text `Reply.json()` then parses.
            max_tokens: The most tokens in the reply. If a model spends them all on thinking about a `schema`, it is
                asked once more with room to think.

        Returns:
            The reply, with its tool calls and usage.

        Raises:
            InputError: A message or tool is malformed.
            ModelError: The model gave no usable answer. It is an `OverflowedError` if the chat is too long.
        """
        try:
            body = {"model": self.name, **self._api.request(messages, tools, schema)}
        except _MALFORMED as error:
            raise InputError(f"a message or tool is not in OpenAI Chat form ({error!r})") from error
        reply = self._post(body, max_tokens)
        is_empty = not (reply.text.strip() or reply.tool_calls)
        if schema is not None and max_tokens and reply.finish_reason == "length" and is_empty:
            # Thinking counts against the limit, and this model spent all of it before it began to answer.
            again = self._post(body, max_tokens + _THINKING_TOKENS)
            return replace(again, usage=reply.usage + again.usage)
        return reply

    def _post(self, request: dict[str, Any], max_tokens: int | None) -> Reply:
        if not self._may_force_tool:
            request.pop("tool_choice", None)
        body = self.options | request
        # A limit on reply tokens in `options` is a minimum: a call's own `max_tokens` can only raise it.
        name = next((name for name in _LIMITS if name in self.options), self._limit_name)
        least = self.options.get(name)
        if limit := max(max_tokens or 0, least if isinstance(least, int) else 0) or self._api.MAX_TOKENS:
            body[name] = limit
        try:
            answer = self._endpoint.post(body)
        except ModelError as error:
            # Newer Claude models refuse a forced tool, and so does any that has thinking on.
            if "tool_choice" not in request or "tool_choice" not in str(error):
                raise
            self._may_force_tool = False
            return self._post(request, max_tokens)
        try:
            reply: Reply = self._api.reply(answer)
        except _MALFORMED as error:
            raise self._endpoint.error(f"sent no chat reply: {self._endpoint.quote(str(answer))}") from error
        return reply


def _checked_url(base_url: str) -> SplitResult:
    if "@" in base_url.partition("//")[2].partition("/")[0]:
        raise InputError("the model's base URL holds a user name or password; give the key through api_key_env")
    if base_url.isascii() and is_server_url(base_url.strip()):
        return urlsplit(base_url.strip())
    raise InputError(f"the model's base URL is {base_url.partition('?')[0]!r}; give one like http://localhost:8080/v1")


def _checked_key(key: str, variable: str) -> str:
    if variable and not key:
        key = os.environ.get(variable, "")
        if not key.strip():
            # What is not spelled like a variable may be the key itself, put in the wrong place.
            shown = variable if variable.isidentifier() and variable.isupper() else "that api_key_env names"
            raise InputError(f"the variable {shown} is not set; export the model's key in it")
    key = key.strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("the model's key holds a line break or a character outside ASCII; copy it again")
    return key
