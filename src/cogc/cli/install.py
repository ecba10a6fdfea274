"""`cogc install`, `uninstall`, `hook` and `skill`: cogc inside other people's agents."""

import difflib
import sys
from pathlib import Path

import click

from cogc.cli.common import emit
from cogc.errors import CogcError
from cogc.integrations import skills
from cogc.integrations.claude_code.hooks import run
from cogc.integrations.claude_code.install import PERSONAL, SHARED, FileEdit, apply, plan_install, plan_uninstall

client_argument = click.argument("client", type=click.Choice(["claude-code"]), expose_value=False)
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="The folder that Claude Code is started in. By default the current one.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the changes as a diff, and write nothing.")
_DONE = {"missing": "wrote", "changed": "replaced", "extra": "removed"}


def carry_out(changes: list[FileEdit], dry_run: bool, if_none: str) -> None:
    if not dry_run:
        apply(changes)
    emit("".join(map(_diff if dry_run else _summary, changes)) or if_none)


def _summary(change: FileEdit) -> str:
    return f"{'removed' if change.after is None else 'wrote' if change.before is None else 'changed'} {change.path}\n"


def _diff(change: FileEdit) -> str:
    before, after = ((data or b"").decode("utf-8", "replace").splitlines() for data in (change.before, change.after))
    return "\n".join(difflib.unified_diff(before, after, str(change.path), str(change.path), lineterm="")) + "\n"


@click.command("install")
@client_argument
@click.option("--shared", is_flag=True, help=f"Use {SHARED}, which the whole team gets, and not {PERSONAL}.")
@project_option
@dry_run_option
def install_command(shared: bool, project: Path, dry_run: bool) -> None:
    """Add cogc's hooks and /cogc-memory to a project's Claude Code settings.

    The hooks remember lasting statements from your prompts, recall them when a session starts, put the standing rules
    and file trail back after a compaction, and shrink large tool output. All other settings are kept.
    """
    carry_out(plan_install(project, shared=shared), dry_run, "already installed")


@click.command("uninstall")
@client_argument
@project_option
@dry_run_option
def uninstall_command(project: Path, dry_run: bool) -> None:
    """Take out what `cogc install` added. Memory and the store are kept."""
    carry_out(plan_uninstall(project), dry_run, "not installed here")


@click.command("hook")
@client_argument
def hook_command() -> None:
    """Answer one hook event, given as JSON on standard input.

    `cogc install` sets this up. It never approves or blocks anything, and exits 0 even when it fails.
    """
    if sys.stdin.isatty():
        raise click.UsageError("pipe a hook event in; `cogc install claude-code` has Claude Code do so")
    run()


@click.group("skill")
def skill_command() -> None:
    """Install the Agent Skills that ship with cogc."""


@skill_command.command(epilog=f"NAME is one of: {', '.join(skills.skill_names())}.")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing. List the files that differ, and exit 1 if any do.")
@click.option("--force", is_flag=True, help="Replace changed files and remove extra ones, within cogc's skills.")
def install(folder: Path, names: tuple[str, ...], check: bool, force: bool) -> None:
    """Copy the skills, by default all, into DIR, such as .claude/skills."""
    drifts = skills.find_drift(folder, names) if check else skills.install(folder, names, force=force)
    lines = [f"{state if check else _DONE[state]} {folder / path}" for path, state in drifts.items()]
    emit("\n".join(lines) or f"{folder} is up to date")
    if check and drifts:
        raise CogcError(f"{folder} has drifted; the same command with --force in place of --check mends it")
