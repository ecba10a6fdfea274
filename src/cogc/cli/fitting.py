"""What `cogc shrink` and `cogc run` share: their options, and fitting output so that it is never lost."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import click

from cogc.api.files import decode, is_binary
from cogc.api.settings import load_settings
from cogc.api.shrinking import DEFAULT_BUDGET, check_reader
from cogc.api.wiring import wire
from cogc.cli.options import open_store, profile_option, store_option, tenant_option
from cogc.cli.output import warn
from cogc.compiler.engine import Engine
from cogc.compiler.shrink import Excerpt, shrink
from cogc.core.errors import BudgetError
from cogc.core.markers import quote
from cogc.core.tokens import fits

_OPTIONS = (
    click.option(
        "--budget",
        type=click.IntRange(min=1),
        default=DEFAULT_BUDGET,
        metavar="TOKENS",
        help=f"The most tokens to print; {DEFAULT_BUDGET} by default.",
    ),
    click.option("--query", default="", help="What you are looking for; lines that match it are preferred."),
    click.option("--as", "reader", metavar="TYPE", help="The content type, such as log or json; detected by default."),
    profile_option,
    store_option,
    tenant_option,
)


def fitting_options(command: Callable[..., None]) -> Callable[..., Any]:
    """The options that make up a `Fitting`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def as_text(data: bytes) -> str:
    """Output as text. What is not text keeps its bytes, so that its handle gives them back."""
    return data.decode("utf-8", "surrogateescape") if is_binary(data) else decode(data)


@dataclass(frozen=True)
class Fitting:
    budget: int
    query: str
    reader: str | None
    profile: str | None
    store: str | None
    tenant: str

    def __post_init__(self) -> None:
        # Wrong options are found now, before any input is consumed or any command runs.
        check_reader(self.reader)
        self.engine.tokenizer.count("")

    @cached_property
    def engine(self) -> Engine:
        return wire(load_settings(), profile=self.profile)

    def fits(self, text: str) -> bool:
        return fits(text, self.budget, self.engine.tokenizer)

    def shrink(self, text: str, *, path: str = "", origin: str = "", ending: str = "") -> str | None:
        """The text and then `ending`, within the budget. None, with a warning, if the text must go out whole."""
        try:
            return self._shrink(text, path, origin, ending)
        except BudgetError:
            raise
        except Exception as error:  # noqa: BLE001 - a pipe cannot be read twice, so no fault may lose its content
            warn(f"the output goes out whole and over its budget: {error or type(error).__name__}")
            return None

    def excerpt(self, text: str, room: int, path: str, origin: str) -> Excerpt:
        engine = replace(self.engine, keep=open_store(self.store, self.tenant).put)
        return shrink(text, room, engine, query=self.query, reader=self.reader, path=path, origin=origin)

    def _shrink(self, text: str, path: str, origin: str, ending: str) -> str:
        room = self.budget - self.engine.tokenizer.count(ending)
        while True:
            result = self.excerpt(text, room, path, origin)
            printed = with_ending(result.text if result.handle else quote(text), ending)
            # The last line end, and quoting, may each cost a token more.
            if (excess := self.engine.tokenizer.count(printed) - self.budget) <= 0:
                return printed
            room -= excess


def with_ending(text: str, ending: str) -> str:
    return text + ending if text.endswith("\n") or not text else f"{text}\n{ending}"
