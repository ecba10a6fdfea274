"""What a session is told as it starts: memory, and after a compaction the state that the summary may have lost.

Claude Code limits a hook's text by its length, so these are fitted in bytes, and no tokenizer has to be loaded.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from cogc.compiler.plugins import Engine
from cogc.integrations.claude_code import MOST_CHARACTERS
from cogc.integrations.claude_code.prompts import project_memory
from cogc.text.strings import to_bytes

# Each is about 1,500 tokens of English. After a compaction, memory has what the brief leaves.
_BRIEF_BYTES, _RECALL_BYTES = 6000, 6000


class _Bytes:
    """Stands in for a tokenizer, and counts bytes."""

    name = "bytes"

    def count(self, text: str) -> int:
        return len(to_bytes(text))


def state_brief(transcript: str) -> str:
    """The standing rules, open questions and file trail. The transcript still holds the turns that were compacted."""
    from cogc.conversation.brief import write_brief
    from cogc.conversation.conversation import Conversation
    from cogc.conversation.replay import read_transcript

    conversation = Conversation(tokenizer=_Bytes(), extraction="heuristic", ranker="lexical")
    state = conversation.update_from_history(read_transcript(transcript).messages)
    # The other entities are lines of tool output, and a model trusts a hook's text more than it should trust those.
    return write_brief(replace(state, entities=state.files), _BRIEF_BYTES, Engine(_Bytes()))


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
