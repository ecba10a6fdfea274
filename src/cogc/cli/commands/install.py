"""`cogc install`."""

from pathlib import Path

import click

from cogc.cli.installing import carry_out, client_argument, dry_run_option, project_option
from cogc.integrations.claude_code.install import PERSONAL, SHARED, plan_install


@click.command("install")
@client_argument
@click.option("--shared", is_flag=True, help=f"Use {SHARED}, which the whole team gets, and not {PERSONAL}.")
@project_option
@dry_run_option
def command(shared: bool, project: Path, dry_run: bool) -> None:
    """Add cogc's hooks and /cogc-memory to a project's Claude Code settings.

    The hooks remember lasting statements from your prompts, recall them when a session starts, put the standing rules
    and file trail back after a compaction, and shrink large tool output. All other settings are kept.
    """
    carry_out(plan_install(project, shared=shared), dry_run, "already installed")
