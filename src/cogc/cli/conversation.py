"""`cogc compact` and `cogc state`: a saved conversation in a budget, and what one remembers of itself."""

import uuid
from pathlib import Path

import click

from cogc.billing.transcripts import read_transcript
from cogc.cli.common import (
    emit,
    emit_json,
    json_option,
    open_store,
    output_option,
    profile_option,
    store_option,
    tenant_option,
    warn,
)
from cogc.cli.compile import check_outcome
from cogc.compiler.plugins import LEXICAL
from cogc.conversation.checkpoint.compact import DEFAULT_BUDGET, compact
from cogc.conversation.conversation import Conversation
from cogc.conversation.state.state import COLLECTIONS, Item, State
from cogc.conversation.state.tracker import load_state
from cogc.errors import BudgetError, InputError
from cogc.store import threads
from cogc.text.strings import one_line


@click.command("compact")
@click.argument("file")
@click.option(
    "--budget", type=click.IntRange(min=1), help="Tokens for the whole request. Default: the profile's; for text, 3000."
)
@profile_option
@click.option("--keep-recent", type=click.IntRange(min=0), help="How many of the latest turns stay exact.")
@click.option("--id", "thread", help="Keep the conversation's state under this id, for `cogc state`.")
@click.option("--model", help="A model that adds to the state, at the endpoint of the settings.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["json", "text", "packet"]),
    default="json",
    help="text: the whole history as one checkpoint. packet: for another agent.",
)
@output_option
def compact_command(
    file: str,
    budget: int | None,
    profile: str | None,
    keep_recent: int | None,
    thread: str | None,
    model: str | None,
    form: str,
    output: Path | None,
) -> None:
    """Fit a saved conversation into a budget, and print it as JSON in its own format, or as one checkpoint.

    FILE is a request or a list of messages for OpenAI Chat, OpenAI Responses or Anthropic Messages, or a transcript
    file of Claude Code or Codex. Use - for standard input. Exits 3 if the budget cannot be met.
    """
    transcript = read_transcript(file)
    if form == "text":
        if (keep_recent, thread, model) != (None, None, None):
            raise click.UsageError("--format text keeps no turns or state; leave out --keep-recent, --id and --model")
        store = open_store(None)
        checkpoint = compact(transcript.messages, budget=budget or DEFAULT_BUDGET, profile=profile, store=store)
        emit(checkpoint.text, output)
        warn(*checkpoint.warnings)
        return
    # A fresh journal keeps the result independent of earlier runs, and leaves a live conversation's own journal alone.
    journal = f"compact {uuid.uuid4()}"
    conversation = Conversation(
        thread, budget=budget, profile=profile, journal=journal, keep_recent=keep_recent, model=model
    )
    if form == "packet":
        package = conversation.package(transcript.messages)
        emit_json(package.to_packet(), output)
        check_outcome(package.fidelity, package.receipt.compiled_token_estimate, conversation.budget)
        return
    fitted = conversation.fit(
        transcript.messages, system=transcript.system, tools=transcript.tools, format=transcript.format
    )
    emit_json(transcript.holding(fitted.messages), output)
    warn(f"{fitted.tokens_before:,} → {fitted.tokens_after:,} tokens of {fitted.budget:,} ({fitted.format} format)")
    warn(*fitted.warnings)
    if not fitted.fits:
        raise click.exceptions.Exit(BudgetError.exit_code)


@click.command("state")
@click.argument("thread", metavar="[ID]", required=False)
@store_option
@tenant_option
@json_option
def state_command(thread: str | None, store: str | None, tenant: str, as_json: bool) -> None:
    """Show a conversation's bounded state, each item with its turn. With no ID, list the conversations."""
    opened = open_store(store, tenant)
    known = threads.ids(opened)
    if thread is None:
        return emit_json(known) if as_json else emit("".join(f"{name}\n" for name in known), exact=True)
    if thread not in known or (state := load_state(opened, thread, LEXICAL)) is None:
        raise InputError(f"no conversation has the id {thread!r}; `cogc state` lists those in the store")
    warn(*state.warnings)
    return emit_json(state.to_dict()) if as_json else emit(_report(state))


def _report(state: State) -> str:
    lines = [f"turns: {state.turns}"]
    lines += [f"{name}: {one_line(text)}" for name, text in (("goal", state.goal), ("task", state.task)) if text]
    if state.narrative:
        lines.append(f"narrative, written by a model: {state.narrative}")
    for name in COLLECTIONS:
        if items := getattr(state, name):
            lines += f"\n{name} ({len(items)})", *map(_line, items)
    return "\n".join(lines)


def _line(item: Item) -> str:
    text = f"{item.kind}, {item.status}: {item.text}" if item.status else f"{item.kind}: {item.text}"
    text = f"{text} | {item.detail}" if item.detail else text
    return f"{item.turn:6}  {' '.join(''.join(c if c.isprintable() else ' ' for c in text).split())}"
