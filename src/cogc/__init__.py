"""A context compiler for LLM agents: fit everything into one token budget, and prove what survived."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogc.api import Shrunk as Shrunk
    from cogc.api import compile as compile
    from cogc.api import compile_request as compile_request
    from cogc.api import expand as expand
    from cogc.api import shrink as shrink
    from cogc.api import verify as verify
    from cogc.compiler.gate import Fidelity as Fidelity
    from cogc.compiler.package import Package as Package
    from cogc.compiler.package_data import Fact as Fact
    from cogc.compiler.package_data import Receipt as Receipt
    from cogc.compiler.policies import register_policy as register_policy
    from cogc.compiler.profiles import Profile as Profile
    from cogc.compiler.sources import Source as Source
    from cogc.conversation.checkpoint.compact import Checkpoint as Checkpoint
    from cogc.conversation.checkpoint.compact import compact as compact
    from cogc.conversation.conversation import Conversation as Conversation
    from cogc.conversation.fitted import Fitted as Fitted
    from cogc.conversation.state.state import State as State
    from cogc.errors import BudgetError as BudgetError
    from cogc.errors import CogcError as CogcError
    from cogc.errors import InputError as InputError
    from cogc.errors import MissingExtraError as MissingExtraError
    from cogc.errors import ModelError as ModelError
    from cogc.errors import OverflowedError as OverflowedError
    from cogc.errors import PurgedHandleError as PurgedHandleError
    from cogc.errors import StoreError as StoreError
    from cogc.errors import UnknownHandleError as UnknownHandleError
    from cogc.handoffs.handoff import Handoff as Handoff
    from cogc.handoffs.handoff import handoff as handoff
    from cogc.handoffs.runs import Pipeline as Pipeline
    from cogc.handoffs.runs import Run as Run
    from cogc.memory.entries import Entry as Entry
    from cogc.memory.memory import Memory as Memory
    from cogc.memory.recall import Recall as Recall
    from cogc.models.chat import Model as Model
    from cogc.models.chat import Reply as Reply
    from cogc.models.client import ChatModel as ChatModel
    from cogc.readers.units import Focus as Focus
    from cogc.readers.units import Reader as Reader
    from cogc.readers.units import Reading as Reading
    from cogc.readers.units import Unit as Unit
    from cogc.store.store import Store as Store
    from cogc.worker.turn import Answer as Answer
    from cogc.worker.worker import Worker as Worker

# Each name loads on first use, so that a hook or command pays only for what it calls.
_HOMES = {
    "Answer": "worker.turn",
    "BudgetError": "errors",
    "ChatModel": "models.client",
    "Checkpoint": "conversation.checkpoint.compact",
    "CogcError": "errors",
    "Conversation": "conversation.conversation",
    "Entry": "memory.entries",
    "Fact": "compiler.package_data",
    "Fidelity": "compiler.gate",
    "Fitted": "conversation.fitted",
    "Focus": "readers.units",
    "Handoff": "handoffs.handoff",
    "InputError": "errors",
    "Memory": "memory.memory",
    "MissingExtraError": "errors",
    "Model": "models.chat",
    "ModelError": "errors",
    "OverflowedError": "errors",
    "Package": "compiler.package",
    "Pipeline": "handoffs.runs",
    "Profile": "compiler.profiles",
    "PurgedHandleError": "errors",
    "Reader": "readers.units",
    "Reading": "readers.units",
    "Recall": "memory.recall",
    "Receipt": "compiler.package_data",
    "Reply": "models.chat",
    "Run": "handoffs.runs",
    "Shrunk": "api",
    "Source": "compiler.sources",
    "State": "conversation.state.state",
    "Store": "store.store",
    "StoreError": "errors",
    "Unit": "readers.units",
    "UnknownHandleError": "errors",
    "Worker": "worker.worker",
    "compact": "conversation.checkpoint.compact",
    "compile": "api",
    "compile_request": "api",
    "expand": "api",
    "handoff": "handoffs.handoff",
    "register_policy": "compiler.policies",
    "shrink": "api",
    "verify": "api",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("cogc.version").VERSION
    if name not in _HOMES:
        raise AttributeError(f"module 'cogc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"cogc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
