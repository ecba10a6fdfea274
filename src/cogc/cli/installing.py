"""What `cogc install` and `cogc uninstall` share."""

import difflib
from pathlib import Path

import click

from cogc.cli.output import emit
from cogc.integrations.claude_code.install import Change, apply

client_argument = click.argument("client", type=click.Choice(["claude-code"]), expose_value=False)
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that Claude Code is started in. By default the current one.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the changes as a diff, and write nothing.")


def carry_out(changes: list[Change], dry_run: bool, if_none: str) -> None:
    if not dry_run:
        apply(changes)
    emit("".join(map(_diff if dry_run else _summary, changes)) or if_none)


def _summary(change: Change) -> str:
    return f"{'removed' if change.after is None else 'wrote' if change.before is None else 'changed'} {change.path}\n"


def _diff(change: Change) -> str:
    before, after = ((data or b"").decode("utf-8", "replace").splitlines() for data in (change.before, change.after))
    return "\n".join(difflib.unified_diff(before, after, str(change.path), str(change.path), lineterm="")) + "\n"
