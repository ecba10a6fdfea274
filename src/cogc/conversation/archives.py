"""Folded turns as stored originals, a source for each turn."""

from collections.abc import Sequence

from cogc.compiler.handles import Keep, Original
from cogc.compiler.sources import Source
from cogc.conversation.history import History
from cogc.conversation.journal import Archive
from cogc.conversation.messages import Message

# Up to this size, one archive holds every folded turn, so that one handle searches them all.
_SMALL = 1 << 18


def archive(history: History, earlier: Sequence[Archive], folded: range, keep: Keep) -> tuple[Archive, ...]:
    """The archives once the newly folded turns are stored.

    An archive absorbs those before it that are not much larger. So a run of any length has few handles, and rewrites
    each turn only a few times.
    """
    archives = list(earlier)
    start = archives[-1].end if archives else folded.start
    if start == folded.stop and archives:
        return tuple(archives)
    size = sum(len(part.text) for message in history.messages[start : folded.stop] for part in message.parts)
    while archives and archives[-1].characters <= max(_SMALL, 2 * size):
        absorbed = archives.pop()
        start, size = absorbed.start, size + absorbed.characters
    sources = tuple(Source(str(index + 1), turn_text(history.messages[index])) for index in range(start, folded.stop))
    return (*archives, Archive(start, folded.stop, size, keep(Original(sources))))


def turn_text(message: Message) -> str:
    """All that a message says. One that holds a single text or result is exactly that text."""
    parts = [part for part in message.parts if part.kind != "reasoning"]
    return "\n".join(f"{part.name} {part.text}" if part.kind == "call" else part.text for part in parts)
