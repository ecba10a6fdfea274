"""The window with which upstream serves a model, which may be far less than the model was trained for.

Only the server knows it, so cogc asks. Any server may give it in its list of models, and llama.cpp, Ollama and
LM Studio each have an endpoint of their own. Ollama and LM Studio cut a longer prompt without an error.
"""

import asyncio
import logging
import math
import time
from typing import Any, NamedTuple

from cogc.proxy.routes import ModelCall
from cogc.proxy.upstream import Headers, Upstream

# How long an answer is cached. A local server that gave no window may not have loaded the model, so is asked sooner.
_ANSWER_SECONDS, _RETRY_SECONDS = 300, 10
# Loading a large model from a slow disk takes minutes, which the request itself would have waited for too.
_LOADING_SECONDS = 600
_MOST_MODELS = 1000
_WINDOW_FIELDS = (
    "loaded_context_length",
    "max_model_len",
    "n_ctx",
    "context_length",
    "context_window",
    "max_input_tokens",
)

_log = logging.getLogger("cogc")


class Window(NamedTuple):
    """What upstream has said of one model."""

    # The window's size, or None if upstream has not given it.
    tokens: int | None = None
    # Whether it is the user's own server and runs the model itself, so that a request costs time and no money.
    runs_model: bool = False
    cuts_silently: bool = False
    # The window that the model was trained for, which is the most that Ollama grants to a request's `num_ctx`.
    trained: int | None = None
    # Whether a request has set a window of its own, so that the loaded model's window is not Ollama's default.
    is_resized: bool = False


class Windows:
    """Asks upstream for each model's window, and caches the answers. It is used only from the event loop."""

    def __init__(self, upstream: Upstream, *, is_local: bool) -> None:
        self._upstream, self._is_local = upstream, is_local
        # By model, the last answer and the time until which it holds.
        self._answers: dict[str, tuple[Window, float]] = {}
        self._asking = asyncio.Lock()

    def known(self, model: str) -> Window:
        return self._answers.get(model, (Window(), 0))[0]

    def doubt(self, model: str) -> None:
        """Ask again before the next request, since a reply has shown that the answer was wrong."""
        self._answers[model] = self.known(model), -math.inf

    async def of(self, model: str, headers: Headers, call: ModelCall) -> Window:
        """The window for a request, which on Ollama's own route may have set one for itself."""
        requested = call.window
        # While another request is asking upstream, this one uses the last answer and does not wait.
        last = self.known(model)
        if self._is_stale(model, requested) and not (self._asking.locked() and last.tokens and not last.is_resized):
            async with self._asking:
                if self._is_stale(model, requested):
                    self._note(model, await self._ask(model, headers, call))
        window = self.known(model)
        if requested:
            self._answers[model] = window._replace(is_resized=True), self._answers[model][1]
            runs_model = self._is_local or window.runs_model
            return Window(min(requested, window.trained or requested), runs_model, cuts_silently=True)
        return window

    def _is_stale(self, model: str, requested: int | None) -> bool:
        window, until = self._answers.get(model, (Window(), -math.inf))
        return time.monotonic() >= until or (window.is_resized and not requested)

    def _note(self, model: str, answer: Window) -> None:
        before = self.known(model)
        if answer.tokens and answer.tokens != before.tokens:
            _log.info(f"upstream reports a window of {answer.tokens:,} tokens")
        # A server that has unloaded the model, or is slow to answer, has not changed its window.
        if before.tokens and not (answer.tokens or before.is_resized):
            answer = before
        seconds = _ANSWER_SECONDS
        if self._is_local and not answer.tokens:
            seconds = 0 if answer.cuts_silently else _RETRY_SECONDS
        if len(self._answers) >= _MOST_MODELS:
            self._answers.clear()
        self._answers[model] = answer, time.monotonic() + seconds

    async def _ask(self, model: str, headers: Headers, call: ModelCall) -> Window:
        ask = self._upstream.ask
        if not (self._is_local or call.route.is_ollamas):
            # A remote server gets further queries only if it is Ollama, whose models are owned by "library".
            entry = _entry(await ask("/v1/models", headers), model)
            if entry.get("owned_by") != "library":
                return Window(_window_of(entry))
        paths = ("/v1/models", "/props", "/api/ps", "/api/v0/models")
        listing, llama, ollama, studio = await asyncio.gather(*(ask(path, headers) for path in paths))
        if tokens := _window_of(_field(llama, "default_generation_settings")):
            return Window(tokens, runs_model=True)
        if isinstance(ollama, dict) and "models" in ollama:
            return await self._ask_ollama(model, headers, ollama, may_load=not call.window)
        if entry := _entry(studio, model):
            # LM Studio lists a window only once a request has loaded the model.
            return Window(_window_of(entry), runs_model=True, cuts_silently=True)
        # A gateway to hosted models lists windows too. Only a server that runs the model, such as vLLM or llama.cpp,
        # has `max_model_len` or `meta` in its entry.
        entry = _entry(listing, model)
        return Window(_window_of(entry), runs_model="max_model_len" in entry or "meta" in entry)

    async def _ask_ollama(self, model: str, headers: Headers, loaded: Any, *, may_load: bool) -> Window:
        """A loaded model's window, else the one in its Modelfile. The server's default shows only after loading."""
        ask = self._upstream.ask
        tokens = None if self.known(model).is_resized else _window_of(_entry(loaded, model))
        if tokens and may_load:
            return Window(tokens, runs_model=True, cuts_silently=True)
        shown = await ask("/api/show", headers, {"model": model})
        facts = _field(shown, "model_info")
        trained = _size(_field(facts, f"{_field(facts, 'general.architecture')}.context_length"))
        if _field(shown, "remote_host"):
            return Window(trained)
        for name, *value in filter(None, map(str.split, str(_field(shown, "parameters")).splitlines())):
            if name == "num_ctx" and "".join(value).isdecimal():
                tokens = min(filter(None, [int("".join(value)), trained]), default=None)
        if not tokens and may_load:
            # A request with no prompt loads the model, and generates nothing.
            await ask("/api/generate", headers, {"model": model}, seconds=_LOADING_SECONDS)
            tokens = _window_of(_entry(await ask("/api/ps", headers), model))
        return Window(tokens, runs_model=True, cuts_silently=True, trained=trained)


def _entry(listing: Any, model: str) -> dict[str, Any]:
    """A model's entry in a server's list, or an empty one."""
    models = _field(listing, "data") or _field(listing, "models")
    for entry in models if isinstance(models, list) else ():
        if (_field(entry, "id") or _field(entry, "name")) in (model, f"{model}:latest"):
            return dict(entry)
    return {}


def _window_of(entry: Any) -> int | None:
    if not isinstance(entry, dict):
        return None
    return next(filter(None, (_size(entry.get(name)) for name in _WINDOW_FIELDS)), None) or _window_of(
        entry.get("meta")
    )


def _size(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None
