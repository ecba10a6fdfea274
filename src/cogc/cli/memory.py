"""`cogc memory`: see and correct what is remembered."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_args

import click

from cogc.cli.common import emit, emit_json, json_option, store_option, warn
from cogc.errors import InputError
from cogc.memory.entries import Entry, TierName
from cogc.memory.listings import Dream, Status, describe
from cogc.memory.memory import Memory
from cogc.memory.projects import checkout_root

_SHOWN_IN_SUMMARY = 8

_tier = click.option("--tier", type=click.Choice(get_args(TierName)), help="By default the narrowest that is open.")


@click.group(name="memory", invoke_without_command=True)
@click.option("--scope", help="Open this scope, as cogc.Memory(SCOPE) does. By default your own, in this project.")
@click.option("--label", help="The project's label. By default the first of memory.repos, else made from its folder.")
@click.option("--worker", default="", help="Open this worker's tier too.")
@store_option
@click.pass_context
def memory_command(
    context: click.Context, scope: str | None, label: str | None, worker: str, store: str | None
) -> None:
    """See and correct what is remembered."""
    if scope is None:
        context.obj = Memory.for_project(label=label, worker=worker, store=store)
    else:
        context.obj = Memory(scope, label=label, worker=worker, store=store)
    if context.invoked_subcommand is None:
        report = context.obj.status()
        foremost = map(describe, context.obj.search(limit=_SHOWN_IN_SUMMARY))
        emit("\n".join([f"store: {report.store}", report.text, "", *foremost]).rstrip())


def _default_export() -> Path:
    """One place for the whole project, whichever of its folders the command runs in."""
    return checkout_root(Path()) / ".cogc" / "memory"


def _report(report: Status | Dream, as_json: bool) -> None:
    if as_json:
        emit_json(report.to_dict())
    else:
        emit(report.text)


def _list(entries: Sequence[Entry], as_json: bool, if_empty: str = "") -> None:
    if as_json:
        emit_json([entry.to_dict() for entry in entries])
    elif entries:
        emit("\n".join(map(describe, entries)))
    else:
        warn(if_empty)


@memory_command.command(name="list")
@click.option("--history", is_flag=True, help="Include superseded entries.")
@json_option
@click.pass_obj
def list_(memory: Memory, history: bool, as_json: bool) -> None:
    """List every entry, the newest first."""
    found = memory.search(limit=sys.maxsize, history=history)
    _list(sorted(found, key=lambda entry: (entry.time, entry.depth), reverse=True), as_json, "nothing is known yet")
    if waiting := len(memory.proposals()):
        warn(f"waiting for `cogc memory review`, and not recalled until you approve: {waiting}")


@memory_command.command()
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True)
@click.option("--history", is_flag=True, help="Include superseded entries.")
@json_option
@click.pass_obj
def search(memory: Memory, query: tuple[str, ...], limit: int, history: bool, as_json: bool) -> None:
    """List the entries that match QUERY, or all of them."""
    found = memory.search(" ".join(query), limit=limit + 1, history=history)
    _list(found[:limit], as_json, "no entry matches")
    if len(found) > limit:
        warn(f"these are the first {limit}; raise --limit to see more")


@memory_command.command()
@click.argument("query", nargs=-1)
@click.option("--budget", type=int, help="In tokens. By default memory.budget_tokens.")
@click.pass_obj
def recall(memory: Memory, query: tuple[str, ...], budget: int | None) -> None:
    """Print what a model would be shown for QUERY."""
    recalled = memory.recall(" ".join(query), budget=budget)
    if recalled.text:
        emit(recalled.text)
    else:
        warn("nothing to recall")


@memory_command.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--pin", is_flag=True, help="Put it first in every recall.")
@click.option("--replaces", metavar="ID", help="Make this entry history. The new one goes to its tier.")
@_tier
@json_option
@click.pass_obj
def remember(
    memory: Memory, text: tuple[str, ...], pin: bool, replaces: str | None, tier: TierName | None, as_json: bool
) -> None:
    """Keep TEXT. With --tier user, it holds in every project."""
    entry = memory.remember(" ".join(text), pin=pin, tier=tier, replaces=replaces)
    _list([entry], as_json)
    if entry.conflict:
        warn("this contradicts another entry; `cogc memory dream` shows both")


@memory_command.command()
@click.argument("entry_id", metavar="[ID]", required=False)
@click.option("--all", "everything", is_flag=True, help="Erase the whole scope, with every project in it.")
@click.option("--tier", type=click.Choice(get_args(TierName)), help="Erase one whole tier.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.pass_obj
def forget(memory: Memory, entry_id: str | None, everything: bool, tier: TierName | None, yes: bool) -> None:
    """Erase an entry, a tier or the scope for good."""
    if [entry_id is not None, everything, tier is not None].count(True) != 1:
        raise click.UsageError("give one of ID, --tier and --all")
    if entry_id is None and not yes:
        what = f"the {tier} tier" if tier else "every project"
        click.confirm(f"Erase all memory of {what} in scope {memory.tier.scope!r}?", abort=True, err=True)
    erased = memory.forget_all(tier=tier) if entry_id is None else memory.forget(entry_id)
    emit(f"erased {erased} {'entry' if erased == 1 else 'entries'}")


@memory_command.command()
@click.argument("entry_id", metavar="ID")
@click.option("--off", is_flag=True, help="Unpin it.")
@click.pass_obj
def pin(memory: Memory, entry_id: str, off: bool) -> None:
    """Put an entry first in every recall."""
    emit(describe(memory.pin(entry_id, pinned=not off)))


@memory_command.command()
@click.argument("entry_id", metavar="ID")
@click.option("--keep-all", is_flag=True, help="The sides do not contradict each other: keep them all.")
@click.pass_obj
def resolve(memory: Memory, entry_id: str, keep_all: bool) -> None:
    """Settle a conflict in favour of the entry ID."""
    emit("\n".join(map(describe, memory.resolve(entry_id, keep_all=keep_all))))


@memory_command.command()
@json_option
@click.pass_obj
def status(memory: Memory, as_json: bool) -> None:
    """Count entries, conflicts, pending commits and tombstones."""
    _report(memory.status(), as_json)


@memory_command.command()
@json_option
@click.pass_obj
def dream(memory: Memory, as_json: bool) -> None:
    """Print a digest of what is known, and the open conflicts. It never writes."""
    _report(memory.dream(), as_json)


@memory_command.command()
@click.argument("action", type=click.Choice(["list", "ask", "approve", "reject"]), required=False)
@click.argument("ids", metavar="[ID]...", nargs=-1)
@json_option
@click.pass_obj
def review(memory: Memory, action: str | None, ids: tuple[str, ...], as_json: bool) -> None:
    """Go through candidates, models' proposals, and old entries that would not be kept today.

    `ask` takes one key for each, and is the default in a terminal. Elsewhere the default is `list`.
    """
    action = action or ("ask" if sys.stdin.isatty() and sys.stdout.isatty() and not as_json else "list")
    if bool(ids) != (action in ("approve", "reject")):
        raise click.UsageError("approve and reject take ids, and list and ask take none")
    if ids:
        settle = memory.approve if action == "approve" else memory.reject
        settled: list[Entry] = []
        try:
            settled.extend(map(settle, ids))
        finally:
            # The ids before a faulty one are settled, and the user must hear of that.
            if settled:
                _list(settled, as_json)
        return
    waiting, doubtful = memory.proposals(), memory.doubtful()
    if action == "ask" and (waiting or doubtful):
        _ask(memory, [*waiting, *doubtful])
        return
    _list([*waiting, *doubtful], as_json, "nothing is waiting for review")
    if doubtful and not as_json:
        which = f"the last {len(doubtful)}" if waiting else "these"
        warn(f"{which} would not be kept today, and are recalled until you reject them")
    if (waiting or doubtful) and not as_json:
        warn("settle them with `cogc memory review ask`, `approve ID...` or `reject ID...`")


def _ask(memory: Memory, entries: Sequence[Entry]) -> None:
    emit("y keeps, n erases, q stops, and any other key skips")
    piped = (key for line in sys.stdin for key in line.strip() or " ")
    for number, entry in enumerate(entries, 1):
        note = ", recalled today" if entry.state == "live" else ""
        emit(f"[{number}/{len(entries)}{note}] {describe(entry)}")
        key = (click.getchar() if sys.stdin.isatty() else next(piped, "")).lower()
        if key in ("q", "\x1b", ""):
            return
        try:
            if key in ("y", "n"):
                (memory.approve if key == "y" else memory.reject)(entry.id)
            emit({"y": "  kept", "n": "  erased"}.get(key, "  skipped"))
        except InputError:
            emit("  an earlier answer has replaced or erased this one")


@memory_command.command()
@click.argument("folder", type=click.Path(path_type=Path), default=_default_export)
@_tier
@click.pass_obj
def export(memory: Memory, folder: Path, tier: TierName | None) -> None:
    """Write committed.json and queue.json to FOLDER, by default the project's .cogc/memory."""
    memory.export_to(folder, tier=tier)
    emit(f"wrote committed.json and queue.json to {folder}")


@memory_command.command(name="import")
@click.argument("path", type=click.Path(path_type=Path), default=_default_export)
@_tier
@json_option
@click.pass_obj
def import_(memory: Memory, path: Path, tier: TierName | None, as_json: bool) -> None:
    """Merge an export's folder, or one file of it, by default the project's .cogc/memory."""
    merged = memory.import_from(path, tier=tier)
    if as_json:
        emit_json(asdict(merged))
    else:
        counts = f"{merged.added} added, {merged.changed} changed, {len(merged.erased)} erased"
        emit(f"{counts}; open conflicts: {merged.conflicts}")


@memory_command.command()
@click.option("--from", "path", required=True, metavar="TRANSCRIPT", help="A run that succeeded.")
@click.option("--title", default="", help="What the run did, in the words of a later task. By default its request.")
@click.option("--most", type=click.IntRange(min=0), default=5, show_default=True, help="Subtasks, and functions.")
@json_option
@click.pass_obj
def propose(memory: Memory, path: str, title: str, most: int, as_json: bool) -> None:
    """Propose procedures from another model's run, for you to review."""
    from cogc.billing.transcripts import read_transcript
    from cogc.worker.lessons import procedures_in

    name, run, proposed = Path(path).name, read_transcript(path), []
    for lesson in procedures_in(run.messages, name, title=title, folder=run.folder, most=most):
        try:
            entry = memory.propose(lesson.text, by=name, steps=lesson.steps, level=lesson.level, sources=lesson.sources)
        except InputError as error:
            warn(f"skipped the {lesson.level} at {lesson.sources[0]}: {error}")
        else:
            proposed += [entry] if entry else []
    _list(proposed, as_json, "nothing new was found in that run")
    if proposed:
        warn("none is used until you approve it with `cogc memory review`")
