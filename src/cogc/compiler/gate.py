"""The gate: does a finished text keep what was protected, and state no value that its sources lack?

It knows nothing of how the text was chosen, so it can check anyone's summary, and it can fail.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from cogc.compiler.classify import stated_rules
from cogc.compiler.request import Request
from cogc.text.terminal import without_codes
from cogc.text.values import exact_values, is_number

# What a text may add without inventing anything: cogc's markers, and the numbers of a list.
_FRAME = re.compile(
    r"""\[…\ (?:[@\d]|[0-9a-f]{8})[^\]\n]{0,400}\]          # a gap
    | \[cogc:\ [^\]\n]{0,100}?expand\ [^\]\n]{0,400}\]    # how to expand
    | (?:\]|\[cogc:)\ ×\d++                              # how often a line came
    | ,\ \+\d++\]                                        # how many more ids a label stands for
    | ^[ \t]{0,12}\d{1,3}[.)](?=\s)                      # a list item""",
    re.MULTILINE | re.VERBOSE,
)
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_LINE_END = re.compile(r"\r\n?")


class Fidelity(msgspec.Struct, frozen=True):
    """What the gate found. Each retention is the share of what was protected that the text has."""

    passed: bool
    critical_retention: float
    exact_number_retention: float
    exact_identifier_retention: float
    missing_critical_ids: tuple[str, ...]
    missing_numbers: tuple[str, ...]
    missing_identifiers: tuple[str, ...]
    invented_values: tuple[str, ...]
    warnings: tuple[str, ...]


def check(request: Request, text: str, *, quoted: Iterable[str] = (), warnings: Sequence[str] = ()) -> Fidelity:
    """Judge a text by a request. `quoted` are parts of the sources to try first, which saves reading all of them."""
    protected = list(_protected(request))
    evened = _evened(text)
    lost = [name for name, part in protected if _evened(part).strip() not in evened]
    wanted = dict.fromkeys(value for _, part in protected for value in exact_values(part))
    absent = wanted.keys() - exact_values(text) if wanted else set()
    numbers = [value for value in wanted if is_number(value)]
    names = [value for value in wanted if not is_number(value)]
    invented = invented_values(text, itertools.chain(quoted, _everything(request)))
    return Fidelity(
        passed=not (lost or absent or invented),
        critical_retention=_share_kept(len(lost), len(protected)),
        exact_number_retention=_share_kept(len(absent.intersection(numbers)), len(numbers)),
        exact_identifier_retention=_share_kept(len(absent.intersection(names)), len(names)),
        missing_critical_ids=tuple(dict.fromkeys(lost)),
        missing_numbers=tuple(value for value in numbers if value in absent),
        missing_identifiers=tuple(value for value in names if value in absent),
        invented_values=invented,
        warnings=(*warnings, *([] if protected else ["nothing is protected, so only invented values were looked for"])),
    )


def invented_values(text: str, sources: Iterable[str]) -> tuple[str, ...]:
    """The exact values of a text that none of the sources has, in order."""
    outside_frame = set(exact_values(_FRAME.sub("\n", text)))
    unexplained = dict.fromkeys(value for value in exact_values(text) if value in outside_frame)
    for source in sources:
        if not unexplained:
            break
        for value in exact_values(source):
            # "30 seconds" also vouches for a bare "30".
            unexplained.pop(value, None)
            unexplained.pop(value.partition(" ")[0], None)
    return tuple(unexplained)


def _protected(request: Request) -> Iterator[tuple[str, str]]:
    """Each text that must survive, with its name."""
    named = [("goal", request.goal), ("task", request.task), ("next_action", request.next_action)]
    named += [(f"success_conditions[{n}]", text) for n, text in enumerate(request.success_conditions)]
    named += [(f"stop_conditions[{n}]", text) for n, text in enumerate(request.stop_conditions)]
    for source in request.sources:
        spans = [(0, len(source.text))] if source.level.protected else stated_rules(source)
        named += [(source.id, source.text[start:end]) for start, end in spans]
    return ((name, text) for name, text in named if text.strip())


def _everything(request: Request) -> Iterator[str]:
    yield "\n".join([request.goal, request.task, request.next_action])
    yield "\n".join([*request.success_conditions, *request.stop_conditions])
    yield from ("\n".join([each.id, each.title, *each.steps]) for each in request.procedures)
    yield "\n".join(source.id for source in request.sources)
    yield from (source.text for source in request.sources)
    # A colour code, or a line end escaped in JSON, runs into the value after it.
    coded = (source.text for source in request.sources if "\x1b" in source.text or "\\" in source.text)
    yield from (_ESCAPED_SPACE.sub("\n", without_codes(text)) for text in coded)


def _evened(text: str) -> str:
    """Line ends differ with the editor that saved a summary, and say nothing."""
    return _LINE_END.sub("\n", text)


def _share_kept(lost: int, total: int) -> float:
    return 1 - lost / total if total else 1.0
