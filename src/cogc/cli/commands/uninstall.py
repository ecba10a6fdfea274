"""`cogc uninstall`."""

from pathlib import Path

import click

from cogc.cli.installing import carry_out, client_argument, dry_run_option, project_option
from cogc.integrations.claude_code.install import plan_uninstall


@click.command("uninstall")
@client_argument
@project_option
@dry_run_option
def command(project: Path, dry_run: bool) -> None:
    """Take out what `cogc install` added. Memory and the store are kept."""
    carry_out(plan_uninstall(project), dry_run, "not installed here")
