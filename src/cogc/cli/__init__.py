"""The command line: parse, call, print."""

import importlib
from typing import Any

import click

from cogc import __version__
from cogc.errors import CogcError

# The commands under each heading of the help, each with its module. The command NAME is the function `NAME_command`.
_SECTIONS = {
    "Run an agent on less": "replay:replay wrap:wrap serve:serve stats:stats",
    "Fit something to a budget": "compile:compile shrink:shrink run:shrink compact:conversation handoff:handoff "
    "batch:batch expand:shrink",
    "See what is kept": "memory:memory state:conversation store:store",
    "Check and tune": "validate:compile eval:eval tune:eval profiles:formats schema:formats",
    "Connect an agent": "mcp:serve install:install uninstall:install hook:install skill:install chat:chat trust:trust",
}
_MODULES = dict(each.split(":") for commands in _SECTIONS.values() for each in commands.split())


class _Commands(click.Group):
    """Loads only the command that was asked for, and turns cogc's errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"cogc.cli.{_MODULES[cmd_name]}"), f"{cmd_name}_command"
        )
        # Click would cut each description to the width of one line.
        for each in (command, *getattr(command, "commands", {}).values()):
            each.short_help = " ".join((each.help or "").partition("\n\n")[0].split())
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for heading, listed in _SECTIONS.items():
            commands = (self.get_command(ctx, each.partition(":")[0]) for each in listed.split())
            with formatter.section(heading):
                formatter.write_dl([(f"{each.name:{width}}", each.short_help or "") for each in commands if each])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # The program that reads the output has closed the pipe, and click exits quietly.
            raise
        except (CogcError, OSError) as error:
            file = getattr(error, "filename", None)
            click.echo(f"cogc: cannot use {file}: {error.args[-1]}" if file else f"cogc: {error}", err=True)
            ctx.exit(getattr(error, "exit_code", CogcError.exit_code))


@click.group(cls=_Commands, name="cogc", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cogc")
def main() -> None:
    """Fit an agent's context into a token budget, and prove what survived."""
