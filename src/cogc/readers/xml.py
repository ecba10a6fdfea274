"""XML, on one line or many: elements under their parents' tags. A JUnit report is shown as any other test run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import unescape

from cogc.readers.groups import Groups
from cogc.readers.lines import line_spans
from cogc.readers.reports.results import Failure, add_failures, telling_lines
from cogc.readers.trees import Node, add_tree
from cogc.readers.units import PIECE, Focus, Reading, Span, cut
from cogc.readers.weights import TOTALS
from cogc.text.strings import counted
from cogc.text.xml_spans import Element, attributes, parse

OPENS = re.compile(r"\ufeff?\s*+<(?:\?xml |testsuites?[ >])")
_SUITES = ("testsuites", "testsuite")
_OUTCOMES = {"failure": "failed", "error": "had an error", "skipped": "skipped"}
# GoogleTest and CTest mark a disabled test only by its status, with no inner element.
_NOT_RUN = ("notrun", "disabled")


def read(text: str, focus: Focus) -> Reading | None:
    if not (elements := parse(text)):
        return None
    groups, cases = Groups(text, focus), [each for each in elements if each.name == "testcase"]
    if cases and elements[0].name in _SUITES:
        _add_tests(groups, cases, elements)
    else:
        add_tree(groups, _nodes(text, elements))
    return groups.reading("excerpt")


def _nodes(text: str, elements: Sequence[Element]) -> list[Node]:
    nodes: list[Node] = []
    places = {-1: -1}
    for index, each in enumerate(elements):
        places[index], (start, inside) = len(nodes), each.opening
        if not each.closing:
            nodes.append(Node(each.opening, places[each.parent], each.name, text[start:inside]))
        elif not each.children and each.closing[1] - start <= PIECE:
            nodes.append(Node((start, each.closing[1]), places[each.parent], each.name, text[inside : each.closing[0]]))
        else:
            nodes.append(Node(each.opening, places[each.parent], each.name, "", each.closing))
            nodes += (Node(span, places[index], "", "") for span in _own_text(text, each, elements))
    return nodes


def _own_text(text: str, element: Element, elements: Sequence[Element]) -> Iterator[Span]:
    """An element's text and comments, less its children, in pieces."""
    at = element.opening[1]
    for child in (elements[index] for index in element.children):
        yield from cut(text, at, child.opening[0], PIECE)
        at = (child.closing or child.opening)[1]
    yield from cut(text, at, (element.closing or element.opening)[0], PIECE)


def _add_tests(groups: Groups, cases: Sequence[Element], elements: Sequence[Element]) -> None:
    text = groups.text
    outcomes: Counter[str] = Counter()
    failures: list[Failure] = []
    has_classes = len({attributes(text, each).get("classname") for each in cases}) > 1
    for case in cases:
        inner = next((elements[n] for n in case.children if elements[n].name in _OUTCOMES), None)
        plain = "skipped" if attributes(text, case).get("status") in _NOT_RUN else "passed"
        outcomes[_OUTCOMES[inner.name] if inner else plain] += 1
        if inner and inner.name != "skipped":
            failures.append(_failure(text, case, inner, has_classes))
        else:
            groups.record([case.opening, *([inner.opening] if inner else [])], 0.0)
    said = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    # A suite can fail outside any test, as in its set-up.
    errors = [each for each in elements if each.name in ("error", "failure") and elements[each.parent].name in _SUITES]
    if errors:
        said += f"; {counted(len(errors), 'error')} outside any test"
    if f"</{elements[0].name}" not in text:
        said += "; the report breaks off, so there may be more"
    groups.remark(f"{counted(len(cases), 'test')}: {said}", TOTALS)
    failures[:0] = (_failure(text, elements[each.parent], each, has_classes=False) for each in errors)
    add_failures(groups, failures)
    groups.boost_matches()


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
