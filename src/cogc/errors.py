"""One exception tree. Every message names the place, the value and the fix."""

import importlib
from types import ModuleType


class CogcError(Exception):
    """Base of every error that cogc raises on purpose."""

    exit_code = 1


class InputError(CogcError, ValueError):
    """Input that is malformed, ambiguous or past a limit."""

    exit_code = 2


class BudgetError(CogcError):
    """The budget is too small for even the shortest honest answer."""

    exit_code = 3


class StoreError(CogcError):
    """The store cannot be opened, read or written."""


class UnknownHandleError(InputError, LookupError):
    """A handle that names nothing."""


class PurgedHandleError(CogcError, LookupError):
    """A handle whose content was purged or evicted."""


class ModelError(CogcError):
    """A model could not be reached, or its reply cannot be used."""


class OverflowedError(ModelError):
    """The request is longer than the model's window."""


class MissingExtraError(CogcError, ImportError):
    """An optional dependency is not installed."""


def require_extra(extra: str, module: str) -> ModuleType:
    """Import a module that an extra provides, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        fix = f"in cogc's source folder, run: pip install '.[{extra}]'"
        fix += f", or uv tool install --reinstall '.[{extra}]' with your other extras in the brackets too"
        raise MissingExtraError(f"this needs {module}, from the extra {extra}; {fix}") from error
