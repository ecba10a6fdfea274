"""`cogc compact`: one saved conversation into a budget."""

import uuid
from pathlib import Path

import click

from cogc.cli.options import output_option, profile_option
from cogc.cli.output import emit_json, warn


@click.command("compact")
@click.argument("file")
@click.option("--budget", type=click.IntRange(min=1), help="Tokens for the whole request. Default: the profile's.")
@profile_option
@click.option("--keep-recent", type=click.IntRange(min=0), help="How many of the latest turns stay exact.")
@click.option("--id", "thread", help="Keep the conversation's state under this id, for `cogc state`.")
@click.option("--model", help="A model that adds to the state, at the endpoint of the settings.")
@click.option(
    "--format", "form", type=click.Choice(["json", "packet"]), default="json", help="packet: for another agent."
)
@output_option
def command(
    file: str,
    budget: int | None,
    profile: str | None,
    keep_recent: int | None,
    thread: str | None,
    model: str | None,
    form: str,
    output: Path | None,
) -> None:
    """Fit a saved conversation into a budget, and print it as JSON in its own format.

    FILE is a request or a list of messages for OpenAI Chat, OpenAI Responses or Anthropic Messages, or a transcript
    file of Claude Code or Codex. Use - for standard input. Exits 3 if the budget cannot be met.
    """
    from cogc.api.conversing import Conversation
    from cogc.api.replaying import read_transcript

    transcript = read_transcript(file)
    # A journal of its own: the result must not depend on earlier runs, nor alter a live conversation with this history.
    journal = f"compact {uuid.uuid4()}"
    conversation = Conversation(
        thread, budget=budget, profile=profile, journal=journal, keep_recent=keep_recent, model=model
    )
    if form == "packet":
        from cogc.cli.request import check_outcome

        package = conversation.package(transcript.messages)
        emit_json(package.to_packet(), output)
        check_outcome(package.fidelity, package.receipt.compiled_token_estimate, conversation.budget)
        return
    fitted = conversation.fit(
        transcript.messages, system=transcript.system, tools=transcript.tools, format=transcript.format
    )
    emit_json(transcript.holding(fitted.messages), output)
    warn(f"{fitted.tokens_before:,} → {fitted.tokens_after:,} tokens of {fitted.budget:,} ({fitted.format} format)")
    for warning in fitted.warnings:
        warn(warning)
    if not fitted.fits:
        raise click.exceptions.Exit(3)
