"""JUnit reports, which the XML reader hands over. Their failures are shown as those of any other test run."""

from collections import Counter
from collections.abc import Sequence
from html import unescape

from cogc.readers.groups import Groups
from cogc.readers.lines import line_spans
from cogc.readers.reports.results import Failure, add_failures, telling_lines
from cogc.readers.units import Focus, Reading
from cogc.readers.weights import TOTALS
from cogc.text.strings import counted
from cogc.text.xml_spans import Element, attributes

_OUTCOMES = {"failure": "failed", "error": "had an error", "skipped": "skipped"}


def read_junit(text: str, elements: Sequence[Element], focus: Focus) -> Reading | None:
    """The totals and the failures of a report, or None if the elements are some other XML."""
    cases = [each for each in elements if each.name == "testcase"]
    if not cases or elements[0].name not in ("testsuites", "testsuite"):
        return None
    groups = Groups(text)
    outcomes: Counter[str] = Counter()
    failures: list[Failure] = []
    has_classes = len({attributes(text, each).get("classname") for each in cases}) > 1
    for case in cases:
        inner = next((elements[n] for n in case.children if elements[n].name in _OUTCOMES), None)
        outcomes[_OUTCOMES[inner.name] if inner else "passed"] += 1
        if inner and inner.name != "skipped":
            failures.append(_failure(text, case, inner, has_classes))
        else:
            groups.record([case.opening, *([inner.opening] if inner else [])], 0.0, budget=focus.budget)
    said = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    groups.remark(f"{counted(len(cases), 'test')}: {said}", TOTALS)
    add_failures(groups, failures, focus.budget)
    return groups.reading("excerpt", focus)


def _failure(text: str, case: Element, inner: Element, has_classes: bool) -> Failure:
    given, said = attributes(text, case), attributes(text, inner).get("message", "")
    spans = list(line_spans(text, inner.opening[1], inner.closing[0])) if inner.closing else []
    lines = [unescape(text[start:end]).removeprefix("<![CDATA[") for start, end in spans]
    message, places, details = telling_lines(lines)
    # The text often repeats the tag's message.
    message = [n for n in message if not said or said.split("\n")[0] not in lines[n]]
    name = f"{given.get('name', '')} ({given.get('classname', '')})" if has_classes else given.get("name", "")
    shown = [case.opening, inner.opening, *(spans[n] for n in sorted({*message, *places}))]
    return Failure(name, "\n".join([said, *(lines[n] for n in message)]), shown, [spans[n] for n in details])
