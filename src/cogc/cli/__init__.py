"""The command line: parse, call, print."""

import importlib
from typing import Any

import click

from cogc import __version__
from cogc.errors import CogcError

# Each module's commands. The command NAME is its function `NAME_command`.
_MODULES = {
    "batch": "batch",
    "chat": "chat",
    "compile": "compile validate",
    "conversation": "compact state",
    "eval": "eval tune",
    "formats": "profiles schema",
    "handoff": "handoff",
    "install": "install uninstall hook skill",
    "memory": "memory",
    "replay": "replay",
    "serve": "serve mcp",
    "shrink": "shrink run expand",
    "stats": "stats",
    "store": "store",
    "wrap": "wrap",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


class _Commands(click.Group):
    """Loads only the command that was asked for, and turns cogc's errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_HOMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _HOMES:
            return None
        command: click.Command = getattr(importlib.import_module(f"cogc.cli.{_HOMES[cmd_name]}"), f"{cmd_name}_command")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CogcError as error:
            click.echo(f"cogc: {error}", err=True)
            ctx.exit(error.exit_code)


@click.group(cls=_Commands, name="cogc", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cogc")
def main() -> None:
    """Fit an agent's context into a token budget, and prove what survived."""
