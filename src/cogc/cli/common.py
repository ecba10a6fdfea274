"""What the commands share: options, and output.

Results go to stdout or a file, as UTF-8 with their own line ends. All else goes to stderr.
"""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

from cogc.engine import resolve_store
from cogc.errors import CogcError
from cogc.settings import load_settings
from cogc.store.store import DEFAULT_TENANT, Store
from cogc.text.strings import encodable

_Item = TypeVar("_Item")
_MANY_ITEMS = 100

budget_option = click.option("--budget", type=click.IntRange(min=1), metavar="TOKENS", help="The most tokens to use.")
profile_option = click.option("--profile", metavar="NAME", help="The target model; see `cogc profiles`.")
output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Write the result here."
)
store_option = click.option("--store", metavar="PLACE", help="The store's folder or postgresql:// URL.")
tenant_option = click.option("--tenant", default=DEFAULT_TENANT, metavar="NAME", help="Whose part of the store.")
base_url_option = click.option("--base-url", metavar="URL", help="Its endpoint, OpenAI-compatible or Anthropic.")
api_key_option = click.option("--api-key-env", metavar="VARIABLE", help="The variable that holds its key.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def option_group(*options: Callable[[Any], Any]) -> Callable[[_Item], _Item]:
    """Several of click's options as one decorator."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def emit(text: str, output: Path | None = None, *, exact: bool = False) -> None:
    """Write a result. It gains a final line end unless it must be exact."""
    if not exact and not text.endswith("\n"):
        text += "\n"
    try:
        # A byte that could not be decoded goes out as the byte that it was.
        data = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        data = text.encode("utf-8", "backslashreplace")
    emit_bytes(data, output)


def emit_bytes(data: bytes, output: Path | None = None) -> None:
    try:
        if output is None or str(output) == "-":
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
        else:
            output.write_bytes(data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CogcError(f"cannot write {output or 'to stdout'}: {error.strerror}") from error


def emit_json(value: Any, output: Path | None = None) -> None:
    emit(as_json(value), output)


def as_json(value: Any) -> str:
    return encodable(json.dumps(value, ensure_ascii=False, indent=2))


def warn(*messages: str) -> None:
    for message in messages:
        click.echo(f"cogc: {message}", err=True)


def columns(rows: Iterable[Sequence[str]], *, left: Sequence[int] = (0,), indent: str = "") -> str:
    """A table as text. The columns whose indices are in `left` are aligned to the left, and the others to the right."""
    padded = []
    for index, column in enumerate(zip(*rows, strict=True)):
        width = max(map(len, column))
        padded.append([cell.ljust(width) if index in left else cell.rjust(width) for cell in column])
    return "\n".join((indent + "  ".join(row)).rstrip() for row in zip(*padded, strict=True))


def progress(items: Sequence[_Item], step: str) -> Iterable[_Item]:
    """The items, with a bar on a terminal if they are many."""
    if len(items) < _MANY_ITEMS or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, step, console=Console(stderr=True), transient=True)


def _known_encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        b"text".decode(name or "utf-8", "replace")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not an encoding; give one such as gbk, shift_jis or cp1251") from None
    return name


encoding_option = click.option(
    "--encoding", metavar="NAME", callback=_known_encoding, help="Of files that are not UTF-8; detected by default."
)


def open_store(place: str | None, tenant: str = DEFAULT_TENANT) -> Store:
    """The store that `--store` or the settings name, until the command ends."""
    store = resolve_store(place, load_settings()).scoped(tenant)
    click.get_current_context().call_on_close(store.close)
    return store
