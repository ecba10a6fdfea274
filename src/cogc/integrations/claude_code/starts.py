"""What a session is told as it starts: memory, and after a compaction the state that the summary may have lost."""

from collections.abc import Callable

from cogc.integrations.claude_code import MOST_CHARACTERS
from cogc.integrations.claude_code.prompts import project_memory
from cogc.memory.recall import SMALLEST_BUDGET

# In tokens. Together they come to about the most that Claude Code takes from a hook.
_BRIEF_BUDGET, _RECALL_BUDGET = 1500, 1500
# The brief leaves memory this many characters.
_LEAST_FOR_MEMORY = 2500
_STEP = 0.85


def state_brief(transcript: str, session: str) -> str:
    """The standing rules, open questions and file trail. The transcript still holds the turns that were compacted."""
    from cogc.api.conversing import Conversation
    from cogc.api.replaying import read_transcript

    conversation = Conversation(f"claude-code:{session}", extraction="heuristic", ranker="lexical")
    conversation.update_from_history(read_transcript(transcript).messages)
    return _within(MOST_CHARACTERS - _LEAST_FOR_MEMORY, _BRIEF_BUDGET, lambda tokens: conversation.brief(budget=tokens))


def opening_context(brief: str) -> str:
    """What is remembered, less what the brief says already, and then the brief."""
    memory = project_memory()
    budget = min(_RECALL_BUDGET, memory.settings.budget_tokens)
    said = [entry.id for entry in memory.dream().entries if entry.text in brief] if brief else []
    room = MOST_CHARACTERS - len(brief) - 1
    recalled = _within(room, budget, lambda tokens: memory.recall(budget=tokens, exclude=said).text)
    return "\n".join(filter(None, [recalled, brief]))


def _within(characters: int, budget: int, write: Callable[[int], str]) -> str:
    while budget >= SMALLEST_BUDGET:
        if len(text := write(budget)) <= characters:
            return text
        budget = int(budget * _STEP * characters / len(text))
    return ""
