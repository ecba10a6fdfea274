"""`cogc skill`."""

from pathlib import Path

import click

from cogc.cli.output import emit
from cogc.core.errors import CogcError
from cogc.integrations import skills

_DONE = {"missing": "wrote", "changed": "replaced", "extra": "removed"}


@click.group("skill")
def command() -> None:
    """Install the Agent Skills that ship with cogc."""


@command.command(epilog=f"NAME is one of: {', '.join(skills.skill_names())}.")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--check", is_flag=True, help="Write nothing. List the files that differ, and exit 1 if any do.")
@click.option("--force", is_flag=True, help="Replace changed files and remove extra ones, within cogc's skills.")
def install(folder: Path, names: tuple[str, ...], check: bool, force: bool) -> None:
    """Copy the skills, by default all, into DIR, such as .claude/skills."""
    drifts = skills.find_drift(folder, names) if check else skills.install(folder, names, force=force)
    lines = [f"{state if check else _DONE[state]} {folder / path}" for path, state in drifts]
    emit("\n".join(lines) or f"{folder} is up to date")
    if check and drifts:
        raise CogcError(
            f"{folder} has drifted; `cogc skill install {' '.join([str(folder), *names])} --force` mends it"
        )
