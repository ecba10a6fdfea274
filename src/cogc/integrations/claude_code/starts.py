"""What a session is told as it starts: memory, and after a compaction a checkpoint of what the summary may have lost.

Claude Code limits a hook's text by its length, so these are fitted in bytes, and no tokenizer has to be loaded.
"""

from collections.abc import Sequence

from cogc.compiler.plugins import Engine
from cogc.integrations.claude_code import MOST_CHARACTERS
from cogc.integrations.claude_code.prompts import project_memory
from cogc.settings import load_settings
from cogc.text.strings import to_bytes

# A token of English is about four bytes. After a compaction, memory has what the checkpoint leaves.
_CHECKPOINT_BYTES, _RECALL_BYTES = 7500, 6000


class _Bytes:
    """Stands in for a tokenizer, and counts bytes."""

    name = "bytes"

    def count(self, text: str) -> int:
        return len(to_bytes(text))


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
    """What is remembered, less what the brief says already, and then the brief."""
    said = [entry.id for entry in project_memory().dream().entries if entry.text in brief] if brief else []
    room = min(_RECALL_BYTES, MOST_CHARACTERS - len(brief) - 1)
    return "\n".join(filter(None, [_recall(room, said), brief]))


def _recall(room: int, said: Sequence[str]) -> str:
    memory = project_memory(_Bytes())
    # A token is at least a byte, so only a small `memory.budget_tokens` can be the tighter limit.
    if memory.settings.budget_tokens < room and len(text := project_memory().recall(exclude=said).text) <= room:
        return text
    return memory.recall(budget=min(room, memory.settings.budget_tokens), exclude=said).text
