"""`cogc compile` and `cogc validate`, and the request that their arguments describe."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import msgspec

from cogc.api import compile_in, validate
from cogc.cli.common import (
    as_json,
    budget_option,
    emit,
    emit_json,
    encoding_option,
    open_store,
    option_group,
    output_option,
    profile_option,
    progress,
    store_option,
    warn,
)
from cogc.compiler.gate import Fidelity
from cogc.compiler.package import Package
from cogc.compiler.request import Request
from cogc.compiler.sources import Source
from cogc.errors import BudgetError, InputError, StoreError
from cogc.inputs.files import place_of, read_text
from cogc.inputs.folders import Globs, read_sources
from cogc.inputs.repository import open_repository
from cogc.memory.memory import Memory
from cogc.settings import Limits, load_settings

_REQUEST_NAMES = (".json", ".yaml", ".yml", "stdin")
_SOURCES_KEY = re.compile(r'"sources"\s*+:|^sources:', re.MULTILINE)
_PACKET = re.compile(r'\s*+\{\s*+"packet"\s*+:\s*+1\s*+,\s*+"goal"')
request_options = option_group(
    click.argument("paths", nargs=-1, metavar="[PATH]..."),
    click.option("-i", "--input", "request_file", metavar="FILE", help="A request in JSON or YAML; - for stdin."),
    click.option("--task", help="What the model must do now. Sources are ranked by it."),
    click.option("--goal", help="What the work is for."),
    click.option("--protect", multiple=True, metavar="PATH", help="A file or folder to keep word for word."),
    click.option("--rule", "rules", multiple=True, metavar="TEXT", help="A rule to keep word for word."),
    click.option("--include", multiple=True, metavar="GLOB", help="In folders, read only files that match."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="In folders, leave out what matches."),
    encoding_option,
    budget_option,
    profile_option,
)


def _page(package: Package) -> str:
    from cogc.pages.excerpts import package_page

    return package_page(package)


FORMATS: dict[str, Callable[[Package], str]] = {
    "text": lambda package: package.text,
    "json": lambda package: as_json(package.to_dict()),
    "packet": lambda package: as_json(package.to_packet()),
    "html": _page,
}


@dataclass(frozen=True)
class RequestArguments:
    paths: tuple[str, ...]
    request_file: str | None
    task: str | None
    goal: str | None
    protect: tuple[str, ...]
    rules: tuple[str, ...]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    encoding: str | None

    def read(self, *, excluded: str | None = None) -> tuple[dict[str, Any], list[Source]]:
        """The request, with the command line's values merged in, and its files. `excluded` is never a source."""
        self._check(excluded)
        limits = load_settings().limits
        protected, files = self._files(limits, excluded)
        if self.request_file is not None:
            request = _parse_request(read_text(self.request_file, limits), place_of(self.request_file), limits)
        elif self._is_lone_request(files) or self._opens_with_packet(files):
            lone = files.pop(0)
            request = _parse_request(lone.text, lone.id, limits)
        elif files or protected or not self.paths:
            request = {}
        else:
            narrowed = " that --include and --exclude let through" if self.include or self.exclude else ""
            raise InputError(f"found no text file in {', '.join(self.paths)}{narrowed}")
        rules = [Source(f"rule:{n}", rule, "owner_instruction") for n, rule in enumerate(self.rules, 1)]
        own = request.get("sources") or []
        if isinstance(own, list | str):
            request["sources"] = [*([own] if isinstance(own, str) else own), *rules, *protected, *files]
        given = {key: value for key, value in (("task", self.task), ("goal", self.goal)) if value is not None}
        return request | given, files

    def _check(self, excluded: str | None) -> None:
        inputs = [path for path in (self.request_file, *self.paths, *self.protect) if path is not None]
        if not (inputs or self.rules):
            raise click.UsageError("name files or folders, or give a request with --input; - is stdin")
        if [*inputs, excluded].count("-") > 1:
            raise InputError("- is given twice, but stdin can be read only once")
        if excluded and excluded != "-" and os.path.realpath(excluded) in map(os.path.realpath, inputs):
            raise InputError(f"{excluded} is also an input; name another file")

    def _files(self, limits: Limits, excluded: str | None) -> tuple[list[Source], list[Source]]:
        protected = read_sources(self.protect, limits, _refuse_to_skip, encoding=self.encoding, note=warn)
        taken = {os.path.realpath(path) for path in (excluded, self.request_file, *(s.id for s in protected)) if path}
        files = read_sources(self.paths, limits, warn, globs=Globs(self.include, self.exclude), encoding=self.encoding)
        files = [each for each in files if not taken or os.path.realpath(each.id) not in taken]
        return [msgspec.structs.replace(source, criticality="C0") for source in protected], files

    def _is_lone_request(self, files: list[Source]) -> bool:
        """Whether this is `cogc compile request.json`, with the `--input` left off."""
        if self.task or self.goal or not len(files) == len(self.paths) == 1 or os.path.isdir(self.paths[0]):
            return False
        return files[0].id.lower().endswith(_REQUEST_NAMES) and bool(_SOURCES_KEY.search(files[0].text))

    def _opens_with_packet(self, files: list[Source]) -> bool:
        """Whether the first path is a packet. Read as a plain file, it would lose its items' criticality classes."""
        return bool(files) and files[0].id == place_of(self.paths[0]) and bool(_PACKET.match(files[0].text))


def check_outcome(fidelity: Fidelity, tokens: int, budget: int | None) -> None:
    """Say why and exit with 3, if the gate failed or the budget was not met."""
    if not fidelity.passed:
        lost = (*fidelity.missing_critical_ids, *fidelity.missing_numbers, *fidelity.missing_identifiers)
        warn(f"the gate failed: {len(lost)} protected items or values lost, {len(fidelity.invented_values)} invented")
    elif budget is not None and tokens > budget:
        warn(f"what must be kept takes {tokens:,} tokens, over the budget of {budget:,}; raise it, or protect less")
    else:
        return
    click.get_current_context().exit(BudgetError.exit_code)


def _parse_request(text: str, place: str, limits: Limits) -> dict[str, Any]:
    # Imported here, since compiling plain files does not need it and should start quickly.
    from cogc.inputs.json_yaml import parse_document

    document = parse_document(text, place, limits, Request)
    if not isinstance(document, dict) or document.keys().isdisjoint(Request.__struct_fields__):
        raise InputError(
            f"{place} is not a request, which is an object with a task and sources; "
            "to compile the file itself, name it as a path and give --task"
        )
    return document


def _refuse_to_skip(reason: str) -> None:
    raise InputError(f"--protect must keep everything, but {reason}")


@click.command("compile")
@request_options
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="By default the output's suffix, else text.")
@click.option("--receipt", is_flag=True, help="Also print the receipt, to stderr.")
@click.option("--no-memory", is_flag=True, help="Do not offer the procedures approved for this project.")
@output_option
@store_option
def compile_command(
    budget: int | None,
    profile: str | None,
    form: str | None,
    receipt: bool,
    no_memory: bool,
    output: Path | None,
    store: str | None,
    **arguments: Any,
) -> None:
    """Fit files, folders or a request to a token budget.

    Exits with 3 if protected text alone is over the budget, or if the gate fails. The package is written even then.

    \b
    cogc compile . --task "$(cat issue.md)" --budget 8000 --exclude docs/
    cogc compile docs/ build.log --task "why does the release fail?" --budget 2000
    cogc compile --input request.json --profile qwen-4b --receipt
    """
    output = None if str(output) == "-" else output
    request, files = RequestArguments(**arguments).read(excluded=str(output) if output else None)
    render = FORMATS.get(form or (output.suffix[1:].lower() if output else ""), FORMATS["text"])
    opened, fault = None, None
    try:
        opened = open_store(store)
        if not (no_memory or request.get("procedures")):
            request["procedures"] = _approved_procedures(store)
    except StoreError as error:
        fault = error
    with open_repository(arguments["paths"], files, opened, progress) as repository:
        package = compile_in(repository, request, budget=budget, profile=profile, store=opened)
    # A package that leaves nothing out has no handle, and so does not need the store.
    if fault and package.handle:
        raise fault
    if fault:
        warn(f"approved procedures were not looked up: {fault}")
    emit(render(package), output)
    warn(*package.warnings)
    if receipt:
        click.echo(as_json(msgspec.to_builtins(package.receipt)), err=True)
    if not (package.fits and package.fidelity.passed):
        check_outcome(package.fidelity, package.receipt.compiled_token_estimate, package.receipt.token_budget)


def _approved_procedures(store: str | None) -> list[dict[str, Any]]:
    memory = Memory.for_project(store=store, model="")
    click.get_current_context().call_on_close(memory.store.close)
    return memory.procedures() if memory.settings.recall else []


@click.command("validate")
@request_options
@click.option("--against", metavar="FILE", help="Judge this text, which something else wrote; - for stdin.")
@output_option
def validate_command(
    budget: int | None, profile: str | None, against: str | None, output: Path | None, **arguments: Any
) -> None:
    """Print what the gate finds, as JSON.

    It judges the compiled request, or with --against any other text: each protected item and exact value that the
    text lost, and each value that it invented. Exits with 3 if the gate fails, or if a compile cannot fit.
    """
    request, files = RequestArguments(**arguments).read(excluded=against)
    text = None if against is None else read_text(against, load_settings().limits)
    with open_repository(arguments["paths"], files, None, progress) as repository:
        found = validate(request, text, repository, budget=budget, profile=profile)
    emit_json(msgspec.to_builtins(found), output)
    check_outcome(found, found.compiled_token_estimate, found.token_budget if against is None else None)
