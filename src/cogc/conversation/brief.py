"""A state as text for a prompt, for callers that keep no transcript or whose client compacts by itself."""

from cogc.compiler.plugins import Engine
from cogc.conversation import summary
from cogc.conversation.checkpoint import CheckpointFrame, Material, write_checkpoint
from cogc.conversation.messages import CHECKPOINT_CLOSES, CHECKPOINT_OPENS
from cogc.conversation.state import State

_FRAME = CheckpointFrame(f"{CHECKPOINT_OPENS}: for reference only, not work to do]", f"{CHECKPOINT_CLOSES}]")


def write_brief(state: State, budget: int, engine: Engine) -> str:
    """Empty if the state is, or if nothing of it fits."""
    material = Material(state, range(state.turns), _FRAME, more=tuple(summary.value_entries(state)))
    text = write_checkpoint(material, budget, budget, engine).text
    return text if text.count("\n") > 1 and engine.tokenizer.count(text) <= budget else ""
