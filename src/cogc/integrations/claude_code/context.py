"""What the hooks add to the model's context: memory, the memory command's result, and a checkpoint after a compaction.

Claude Code limits a hook's text by its length, so these are fitted in bytes, and no tokenizer has to be loaded.
"""

import re
import time

from cogc.compiler.plugins import Engine
from cogc.errors import CogcError
from cogc.integrations.claude_code import MEMORY_COMMAND, MOST_CHARACTERS
from cogc.memory.listings import describe
from cogc.memory.memory import Memory
from cogc.settings import load_settings
from cogc.text.strings import to_bytes
from cogc.text.tokens import Tokenizer

_COMMAND = re.compile(r"\s*+/([\w:-]++)(?!\S)\s*+(\S*+)(.*)", re.DOTALL)
# Claude Code also submits text from other agents and programs as prompts, in tags of many names. So a prompt with
# <channel> or a tag like <two-words> is not taken for the user's. The editor's <ide_...> tags are the exception.
_RELAYED = re.compile(r"<(?!ide_)(?:channel|[a-z]{1,30}+(?:[-_][a-z]{1,30}+)++)[\s>]")
_USAGE = f"Usage: /{MEMORY_COMMAND} list | search [QUERY] | status | dream | remember TEXT"
# The most bytes for a checkpoint and for memory (a token is about four). Memory shrinks to fit beside a checkpoint.
_CHECKPOINT_BYTES, _RECALL_BYTES = 7500, 6000


class _Bytes:
    """Stands in for a tokenizer, and counts bytes."""

    name = "bytes"

    def count(self, text: str) -> int:
        return len(to_bytes(text))


def _memory(tokenizer: Tokenizer | None = None) -> Memory:
    """Open memory with no model, whatever the settings say, since a `cogc.toml` may come from a cloned repository."""
    return Memory.for_project(model="", ranker="lexical", tokenizer=tokenizer)


def read_prompt(prompt: str, session: str) -> str:
    """Keep a prompt's lasting statements, or carry out the memory command. Returns context for the model, if any."""
    if command := _COMMAND.match(prompt):
        return _framed(_run(command[2], command[3].strip(), session)) if command[1] == MEMORY_COMMAND else ""
    if not _RELAYED.search(prompt):
        # Prompts are never resent, so each gets a new trace. Repeated words then count again, perhaps to undo a change.
        observed = _memory().observe(prompt, conversation=session, trace=str(time.time_ns()))
        if observed.notice:
            return _framed(observed.notice)
    return ""


def _run(action: str, text: str, session: str) -> str:
    """Carry out the memory command. `text` comes straight from the prompt, so no shell or model can alter it."""
    try:
        memory = _memory()
        match action.lower():
            case "search" | "list":
                return "\n".join(map(describe, memory.search(text))) or "No entry matches."
            case "status" | "":
                return memory.status().text
            case "dream":
                return memory.dream().text
            case "remember" if text:
                return f"Remembered: {describe(memory.remember(text, conversation=session))}"
    except CogcError as error:
        return f"Failed: {error}"
    return _USAGE


def _framed(result: str) -> str:
    opening, closing = f"[cogc result of /{MEMORY_COMMAND}: for the user, not new requests]\n", "\n[/cogc result]"
    more = "\n[… the rest is shown by `cogc memory` in a terminal]"
    if len(result) > (most := MOST_CHARACTERS - len(opening + more + closing)):
        result = result[:most].rpartition("\n")[0] + more
    return opening + result + closing


def state_brief(transcript: str) -> str:
    """A checkpoint of the whole session. The transcript still holds the turns that were compacted."""
    from cogc.billing.transcripts import read_transcript
    from cogc.conversation.checkpoint.checkpoint import Scope, write_checkpoint
    from cogc.conversation.checkpoint.compact import whole_state
    from cogc.conversation.history.history import History
    from cogc.conversation.history.tools import toolbox

    history, engine = History(tools=toolbox(load_settings())), Engine(_Bytes())
    history.follow(read_transcript(transcript).messages)
    # A model trusts a hook's text more than it should trust tool output, so none is quoted.
    scope = Scope(range(history.leading_system, len(history)), quotes_output=False)
    text = write_checkpoint(history, whole_state(history, engine), scope, _CHECKPOINT_BYTES, engine).text
    return text if text.count("\n") > 1 else ""


def opening_context(brief: str) -> str:
    """The text for a session's start: the memory entries that the checkpoint `brief` lacks, and then `brief`."""
    memory, most = _memory(_Bytes()), min(_RECALL_BYTES, MOST_CHARACTERS - len(brief) - 1)
    said = [entry.id for entry in memory.dream().entries if entry.text in brief] if brief else []
    # A token is at least a byte, so a `budget_tokens` of `most` or more cannot bind, and no tokenizer is loaded. With a
    # smaller one, memory is recalled by tokens, and again by bytes if that text is too long.
    if memory.settings.budget_tokens >= most or len(text := _memory().recall(exclude=said).text) > most:
        text = memory.recall(budget=min(most, memory.settings.budget_tokens), exclude=said).text
    return "\n".join(filter(None, [text, brief]))
