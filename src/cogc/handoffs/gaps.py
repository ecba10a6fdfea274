"""What a receiver says that it lacks, and the section of a report that answers it."""

import re
from collections.abc import Iterator, Sequence

from cogc.compiler.plugins import Ranker
from cogc.handoffs.cues import is_nothing, percent
from cogc.handoffs.outline import Node, outline
from cogc.handoffs.stages import Headings
from cogc.text.words import terms

# Under this, a stage is taken to have missed something.
LOW_CONFIDENCE = 60
_SIGNALS = Headings(
    [
        *(
            (alias, "confidence")
            for alias in ("=confidence", "confidence level", "confidence score", "overall confidence")
        ),
        *((alias, "gap") for alias in ("=gap", "missing context", "missing information", "context needed")),
    ]
)
_OWN_CONFIDENCE = re.compile(r"\bI(?: am|'m) (?:\w++ ){0,2}(\d{1,3}%) (?:confident|sure|certain)\b")
_LOW = re.compile(r"(?:very )?low\b", re.IGNORECASE)
# "40%" or "low, 40%" gives no reason, so the whole reply stands in for the question.
_BARE_FIGURE = 2
# A section named for the question beats one that only mentions it.
_TITLE_WEIGHT = 0.7


def gaps(report: str) -> list[str]:
    """What a stage's report asks for: each gap that it names, or if it is only unsure, what it says of that."""
    named, doubts = [], []
    for node in outline(report).walk():
        label, value = node.labelled
        signal = _SIGNALS.match(label or node.text, least=1) if label or node.kind == "heading" else None
        said = [value] * bool(label and value) + [each.text for each in node.walk() if each is not node]
        if signal == "gap":
            # A section of a test report that is headed "Gaps" is about coverage, so only its questions count.
            is_named = bool(label) or len(node.text.split()) > 1
            named += [text for text in said if not is_nothing(text) and (is_named or text.endswith("?"))]
        elif signal == "confidence" and _is_low([*said[:1], node.text, *said[1:]]):
            doubts.append(" ".join(said) if len(terms(" ".join(said))) > _BARE_FIGURE else report)
        elif node.kind != "code" and (own := _OWN_CONFIDENCE.search(node.text)) and _is_low([own[1]]):
            doubts.append(node.text)
    return named or doubts


def _is_low(texts: Sequence[str]) -> bool:
    """By the first figure in these texts, else by the word that opens them."""
    level = next((level for text in texts if (level := percent(text)) is not None), None)
    return _LOW.match(texts[0]) is not None if level is None else level < LOW_CONFIDENCE


def best_section(trees: Sequence[Node], question: str, ranker: Ranker) -> tuple[int, Node] | None:
    """The section that best answers a question, and which of the reports it is in."""
    found = [(number, section) for number, tree in enumerate(trees) for section in _sections(tree)]
    bodies = ranker.rank(question, [_own_text(section) for _, section in found])
    titles = ranker.rank(question, [section.text for _, section in found])
    scores = [body + _TITLE_WEIGHT * title for body, title in zip(bodies, titles, strict=True)]
    return found[scores.index(max(scores))] if any(scores) else None


def section_at(tree: Node, first: int, last: int) -> Node:
    """The smallest section that holds these lines."""
    return [tree, *(each for each in _sections(tree) if each.first <= first and min(last, tree.last) <= each.last)][-1]


def _sections(tree: Node) -> Iterator[Node]:
    """Every section, and what stands before the first one. Without headings, every block."""
    opening = [node for node in tree.children if node.kind != "heading"]
    if len(opening) == len(tree.children):
        yield from (Node("heading", "", node.first, node.last, children=[node]) for node in opening)
        return
    if opening:
        yield Node("heading", "", 1, opening[-1].last, children=opening)
    yield from (node for node in tree.walk() if node.kind == "heading" and node is not tree)


def _own_text(section: Node) -> str:
    own = (node for child in section.children if child.kind != "heading" for node in child.walk())
    return "\n".join([section.text, *(node.text for node in own)])
