"""`cogc.ChatModel`: a model behind an OpenAI-compatible or Anthropic endpoint."""

import os
from collections.abc import Sequence
from typing import Literal
from urllib.parse import SplitResult, urlsplit

from cogc.errors import InputError
from cogc.models import anthropic, openai
from cogc.models.chat import Json, Reply
from cogc.models.transport import Endpoint

_APIS = {"openai": openai, "anthropic": anthropic}
# OpenAI's newer models refuse `max_tokens`, while many other servers know no other name for it.
_RENAMED_LIMIT_HOSTS = (".openai.com", ".openai.azure.com")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError)


class ChatModel:
    """A chat model over HTTP, safe to share between threads.

    It calls no host but `base_url`'s, and sends a key only if given `api_key` or `api_key_env`. `api` follows from
    the URL unless given. `options`, such as `{"temperature": 0}`, go into every request's body.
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
        self._renames_limit = host.endswith(_RENAMED_LIMIT_HOSTS)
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
        """One reply. With a JSON `schema` its text is JSON, which `Reply.json()` parses."""
        try:
            body = {"model": self.name, **self._api.request(messages, tools, schema, max_tokens)}
        except _MALFORMED as error:
            raise InputError(f"a message or tool is not in OpenAI Chat form ({error!r})") from error
        if self._renames_limit and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        answer = self._endpoint.post(self.options | body)
        try:
            reply: Reply = self._api.reply(answer)
        except _MALFORMED as error:
            raise self._endpoint.error(f"sent no chat reply: {self._endpoint.quote(str(answer))}") from error
        return reply


def _checked_url(base_url: str) -> SplitResult:
    if "@" in base_url.partition("//")[2].partition("/")[0]:
        raise InputError("the model's base URL holds a user name or password; give the key through api_key_env")
    try:
        url = urlsplit(base_url.strip())
        plain = base_url.isascii() and len(base_url.split()) == 1
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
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
