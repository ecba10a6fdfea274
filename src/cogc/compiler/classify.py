"""Sources to documents: identical texts merged, and each given its class."""

from collections.abc import Iterable

import msgspec

from cogc.compiler.sources import Criticality, Source
from cogc.text.sentences import Span

_MOST_IDS = 3


class Document(msgspec.Struct, frozen=True):
    """One text, with the ids of all the sources that had it. `source` is the one with the strongest class."""

    source: Source
    ids: tuple[str, ...]
    level: Criticality
    # Sentences that are protected though the document is not.
    rules: tuple[Span, ...] = ()

    @property
    def text(self) -> str:
        return self.source.text

    @property
    def label(self) -> str:
        """What stands before its text in a package: its ids, and the time and speaker in its metadata."""
        ids, source = self.ids, self.source
        label = f"[{', '.join(ids)}]" if len(ids) <= _MOST_IDS else f"[{source.id}, +{len(ids) - 1}]"
        return " ".join(filter(None, (label, source.time, f"{source.speaker}:"))) if source.speaker else label


def classify(sources: Iterable[Source]) -> list[Document]:
    """A document for each distinct text that is not blank, in order of first appearance."""
    alike: dict[tuple[str, str, str], list[Source]] = {}
    for source in sources:
        if source.text and not source.text.isspace():
            # The same words from another speaker, or at another time, are another turn.
            speaker = source.speaker
            alike.setdefault((source.text, speaker, speaker and source.time), []).append(source)
    return [_merged(group) for group in alike.values()]


def stated_rules(source: Source) -> tuple[Span, ...]:
    """The rules in a user's or system's own words. A class given by the caller outranks them."""
    if not source.trusted or source.criticality is not None:
        return ()
    # Late, since the grammar takes a tenth of a second to load and most compiles have no use for it.
    from cogc.language.statements import rule_spans

    return rule_spans(source.text)


def _merged(group: list[Source]) -> Document:
    strongest = group[0] if len(group) == 1 else min(group, key=lambda source: source.level)
    level = strongest.level
    rules = () if level.protected else next(filter(None, map(stated_rules, group)), ())
    return Document(strongest, tuple(source.id for source in group), level, rules)
