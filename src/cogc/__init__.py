"""A context compiler for LLM agents: fit everything into one token budget, and prove what survived."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogc.api.expanding import expand as expand
    from cogc.api.shrinking import shrink as shrink
    from cogc.core.errors import CogcError as CogcError
    from cogc.core.errors import InputError as InputError
    from cogc.core.errors import ModelError as ModelError
    from cogc.core.errors import OverflowedError as OverflowedError
    from cogc.core.profiles import Profile as Profile
    from cogc.core.sources import Source as Source
    from cogc.models.chat import Model as Model
    from cogc.models.chat import Reply as Reply
    from cogc.models.client import ChatModel as ChatModel
    from cogc.store.store import Store as Store

__version__ = "0.1.0"

# Each name loads on first use, so that a hook or command pays only for what it calls.
_HOMES = {
    "ChatModel": "models.client",
    "CogcError": "core.errors",
    "InputError": "core.errors",
    "Model": "models.chat",
    "ModelError": "core.errors",
    "OverflowedError": "core.errors",
    "Profile": "core.profiles",
    "Reply": "models.chat",
    "Source": "core.sources",
    "Store": "store.store",
    "expand": "api.expanding",
    "shrink": "api.shrinking",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cogc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cogc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
