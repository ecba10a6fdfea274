"""`cogc chat`: talk to a model through a worker."""

import asyncio
import contextlib
import secrets
import sys
from collections.abc import Iterator
from typing import Any, Literal

import click

from cogc.cli.common import api_key_option, base_url_option, budget_option, emit, profile_option, store_option, warn
from cogc.engine import resolve_model
from cogc.errors import CogcError
from cogc.inputs.files import decode
from cogc.memory.listings import describe
from cogc.settings import load_settings
from cogc.worker.worker import Worker

_PROPOSING: dict[str, Literal["procedure", "note"]] = {"/procedure": "procedure", "/note": "note"}
_LONGEST_CALL = 160


@click.command("chat")
@click.argument("message", required=False)
@click.option("--model", metavar="NAME", help="The model; by default the settings'.")
@base_url_option
@api_key_option
@click.option("--thread", metavar="ID", help="The thread to go on with, or to start.  [default: a new one]")
@click.option("--worker", "home", metavar="DIR", help="A worker's folder: identity, instructions, skills and hooks.")
@click.option("--folder", metavar="DIR", help="A folder whose files the model may read.")
@click.option("--goal", default="", help="What a new thread is for. The model is reminded of it.")
@click.option("--no-memory", is_flag=True, help="Neither recall nor capture.")
@budget_option
@profile_option
@store_option
def chat_command(
    message: str | None,
    model: str | None,
    base_url: str | None,
    api_key_env: str | None,
    thread: str | None,
    folder: str | None,
    goal: str,
    no_memory: bool,
    **options: Any,
) -> None:
    """Chat with a model that stays within a budget and remembers you.

    Answers MESSAGE, or else each line of stdin. /procedure and /note propose what the thread has taught, for
    `cogc memory review`. /exit ends the chat.

    \b
    cogc chat --model qwen3:4b --base-url http://localhost:11434/v1
    cogc chat --folder docs "How is a release made?"
    """
    chosen = resolve_model(model, load_settings(), base_url=base_url, api_key_env=api_key_env)
    worker = Worker(chosen, memory=not no_memory, **options)
    if thread is None:
        thread = secrets.token_hex(4)
        warn(f"to come back to this thread, give --thread {thread}")
    at_terminal = message is None and sys.stdin.isatty()
    # One loop for the whole chat, since closing a loop waits for a model call that Ctrl-C has abandoned.
    runner = click.get_current_context().with_resource(asyncio.Runner())
    for text in [message] if message is not None else _typed() if at_terminal else _piped():
        if text == "/exit":
            break
        try:
            runner.run(_take(worker, text, thread, goal, folder))
        except (CogcError, KeyboardInterrupt) as error:
            if not at_terminal:
                raise
            warn(str(error) or "interrupted")


async def _take(worker: Worker, text: str, thread: str, goal: str, folder: str | None) -> None:
    if text in _PROPOSING:
        proposal = await worker.propose(thread, kind=_PROPOSING[text])
        warn(f"for `cogc memory review`: {describe(proposal)}" if proposal else "that is known, or was rejected")
        return
    answer = await worker.run(text, thread_id=thread, goal=goal, folder=folder)
    for step in answer.steps:
        warn(f"{step.outcome}: {step.tool} {step.arguments[:_LONGEST_CALL]}")
    warn(*answer.warnings)
    if answer.status == "refused":
        raise CogcError(f"a hook refused the message: {answer.text}")
    if answer.status == "out_of_steps":
        raise CogcError("there is no answer")
    emit(answer.text)
    if answer.status == "cut_off":
        warn("the answer was cut off at the model's limit")


def _typed() -> Iterator[str]:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401 - importing it gives `input` line editing
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            if text := input("> " if sys.stdout.isatty() else "").strip():
                yield text


def _piped() -> Iterator[str]:
    return filter(None, (decode(line).strip() for line in sys.stdin.buffer))
