"""The command line: parse, call, print."""

import importlib
import pkgutil
from typing import Any

import click

from cogc import __version__
from cogc.cli import commands
from cogc.core.errors import CogcError


class _Commands(click.Group):
    """Loads only the command that was asked for, and turns cogc's errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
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
