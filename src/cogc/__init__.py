"""A context compiler for LLM agents: fit everything into one token budget, and prove what survived."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogc.api.compiling import compile as compile
    from cogc.api.compiling import compile_request as compile_request
    from cogc.api.compiling import verify as verify
    from cogc.api.conversing import Conversation as Conversation
    from cogc.api.expanding import expand as expand
    from cogc.api.handing import handoff as handoff
    from cogc.api.remembering import Memory as Memory
    from cogc.api.shrinking import shrink as shrink
    from cogc.api.staging import Pipeline as Pipeline
    from cogc.compiler.gate import Fidelity as Fidelity
    from cogc.compiler.package import Fact as Fact
    from cogc.compiler.package import Package as Package
    from cogc.compiler.policies import register_policy as register_policy
    from cogc.conversation.fit import Fitted as Fitted
    from cogc.core.errors import CogcError as CogcError
    from cogc.core.errors import InputError as InputError
    from cogc.core.errors import ModelError as ModelError
    from cogc.core.errors import OverflowedError as OverflowedError
    from cogc.core.profiles import Profile as Profile
    from cogc.core.sources import Source as Source
    from cogc.models.chat import Model as Model
    from cogc.models.chat import Reply as Reply
    from cogc.models.client import ChatModel as ChatModel
    from cogc.readers.base import Focus as Focus
    from cogc.readers.base import Reader as Reader
    from cogc.readers.base import Reading as Reading
    from cogc.readers.base import Unit as Unit
    from cogc.store.store import Store as Store
    from cogc.worker.worker import Worker as Worker

# Each name loads on first use, so that a hook or command pays only for what it calls.
_HOMES = {
    "ChatModel": "models.client",
    "CogcError": "core.errors",
    "Fact": "compiler.package",
    "Fidelity": "compiler.gate",
    "Conversation": "api.conversing",
    "Fitted": "conversation.fit",
    "Focus": "readers.base",
    "InputError": "core.errors",
    "Memory": "api.remembering",
    "Model": "models.chat",
    "ModelError": "core.errors",
    "OverflowedError": "core.errors",
    "Package": "compiler.package",
    "Pipeline": "api.staging",
    "Profile": "core.profiles",
    "Reader": "readers.base",
    "Reading": "readers.base",
    "Reply": "models.chat",
    "Source": "core.sources",
    "Store": "store.store",
    "Unit": "readers.base",
    "Worker": "worker.worker",
    "compile": "api.compiling",
    "compile_request": "api.compiling",
    "expand": "api.expanding",
    "handoff": "api.handing",
    "register_policy": "compiler.policies",
    "shrink": "api.shrinking",
    "verify": "api.compiling",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("cogc.core").VERSION
    if name not in _HOMES:
        raise AttributeError(f"module 'cogc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cogc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
