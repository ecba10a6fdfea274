"""`cogc trust`."""

import json
from pathlib import Path

import click

from cogc.cli.common import emit
from cogc.errors import InputError
from cogc.settings import FILE_NAME, approve, nearest_file, revoke
from cogc.text.secrets import redact


@click.command("trust")
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--revoke", "is_revoked", is_flag=True, help="Withdraw the approval.")
def trust_command(folder: Path, is_revoked: bool) -> None:
    """Let a project's cogc.toml say where data lives and where requests go.

    Such settings may have come with a clone, so they are ignored until you approve them, and again once they change.
    """
    if (file := nearest_file(folder)) is None:
        raise InputError(f"there is no {FILE_NAME} in {folder.absolute()} or above it; name the project's folder")
    if is_revoked:
        revoke(file)
        emit(f"{file} is not approved.")
    elif approved := approve(file):
        shown = {name: "…" if name == "proxy.tokens" else redact(json.dumps(value)) for name, value in approved.items()}
        emit("\n".join([f"Approved in {file}:", *(f"  {name} = {value}" for name, value in shown.items())]))
    else:
        emit(f"{file} has no setting that needs approval.")
