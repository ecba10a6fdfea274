"""`cogc state`: what a conversation remembers of itself."""

from typing import TYPE_CHECKING

import click

from cogc.cli.options import json_option
from cogc.cli.output import emit, emit_json, warn
from cogc.core.errors import InputError

if TYPE_CHECKING:
    from cogc.conversation.state import Item, State

_COLLECTIONS = ("constraints", "overflow", "context", "actions", "entities")


@click.command("state")
@click.argument("thread", metavar="[ID]", required=False)
@json_option
def command(thread: str | None, as_json: bool) -> None:
    """Show a conversation's bounded state, each item with its turn. With no ID, list the conversations."""
    from cogc.api.settings import load_settings
    from cogc.api.wiring import resolve_store
    from cogc.conversation.threads import load_thread, thread_ids

    store = resolve_store(None, load_settings())
    known = thread_ids(store)
    if thread is None:
        return emit_json(known) if as_json else emit("".join(f"{name}\n" for name in known), exact=True)
    if thread not in known or (saved := load_thread(store, thread)) is None:
        raise InputError(f"no conversation has the id {thread!r}; `cogc state` lists those in the store")
    state = saved[0]
    for warning in state.warnings:
        warn(warning)
    return emit_json(state.to_dict()) if as_json else emit(_report(state))


def _report(state: "State") -> str:
    from cogc.conversation.calls import one_line

    lines = [f"turns: {state.turns}", f"goal: {one_line(state.goal)}", f"task: {one_line(state.task)}"]
    lines += [f"narrative, written by a model: {state.narrative}"] * bool(state.narrative)
    for name in _COLLECTIONS:
        if items := getattr(state, name):
            lines += f"\n{name} ({len(items)})", *map(_line, items)
    return "\n".join(lines)


def _line(item: "Item") -> str:
    text = f"{item.kind}{', ' * bool(item.status)}{item.status}: {item.text}{' | ' * bool(item.detail)}{item.detail}"
    return f"{item.turn:6}  {' '.join(''.join(c if c.isprintable() else ' ' for c in text).split())}"
