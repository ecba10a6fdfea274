"""`cogc hook`."""

import sys

import click

from cogc.integrations.claude_code.hooks import run


@click.command("hook")
@click.argument("client", type=click.Choice(["claude-code"]), expose_value=False)
def command() -> None:
    """Answer one hook event, given as JSON on standard input.

    `cogc install` sets this up. It never approves or blocks anything, and exits 0 even when it fails.
    """
    if sys.stdin.isatty():
        raise click.UsageError("pipe a hook event in; `cogc install claude-code` has Claude Code do so")
    run()
