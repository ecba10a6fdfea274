"""XML, on one line or many: elements under their parents' tags. A JUnit report is read as test results.

The text is scanned here, since tree parsers do not keep offsets and refuse a document that was cut short.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from html import unescape

import msgspec

from cogc.readers.groups import Groups, Span
from cogc.readers.lines import line_spans
from cogc.readers.reports.results import Failure, add_failures, telling_lines
from cogc.readers.trees import Node, tree_reading
from cogc.readers.units import PIECE, Focus, Reading, cut
from cogc.readers.weights import TOTALS
from cogc.text.strings import counted

_SUFFIXES = (".xml", ".xsd", ".xsl", ".wsdl", ".csproj", ".plist", ".rss", ".atom", ".trx")
_OPENS = re.compile(r"\ufeff?\s*+<(?:\?xml |testsuites?[ >])")
_TAG = re.compile(
    r"""<(?:(/?)([^\s<>/!?]++)(?:"[^"<]*+"|'[^'<]*+'|[^<>"'])*+>
      | !\[CDATA\[(?:[^\]]++|\](?!\]>))*+(?:\]\]>)? | !--(?:[^-]++|-(?!->))*+(?:-->)? | [!?][^<>]*+>)""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_OUTCOMES = {"failure": "failed", "error": "had an error", "skipped": "skipped"}


class _Element(msgspec.Struct):
    name: str
    parent: int
    opening: Span
    closing: Span | None = None
    children: list[int] = []


class XmlReader:
    name = "xml"

    def detect(self, sample: str, path: str) -> float:
        return 0.86 if _OPENS.match(sample) or path.lower().endswith(_SUFFIXES) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        if not (elements := _elements(text)):
            return None
        groups = Groups(text)
        if elements[0].name in ("testsuites", "testsuite") and any(each.name == "testcase" for each in elements):
            _add_tests(groups, elements, focus)
            return groups.reading("excerpt", focus)
        return tree_reading(groups, _nodes(text, elements), focus)


def _elements(text: str) -> list[_Element]:
    elements: list[_Element] = []
    opened = [-1]
    for tag in _TAG.finditer(text):
        if tag[1] and opened[-1] >= 0 and elements[opened[-1]].name == tag[2]:
            elements[opened.pop()].closing = tag.span()
        elif tag[2] and not tag[1]:
            if opened[-1] >= 0:
                elements[opened[-1]].children.append(len(elements))
            elements.append(_Element(tag[2], opened[-1], tag.span()))
            if not tag[0].endswith("/>"):
                opened.append(len(elements) - 1)
    return elements


def _nodes(text: str, elements: Sequence[_Element]) -> list[Node]:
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


def _own_text(text: str, element: _Element, elements: Sequence[_Element]) -> Iterator[Span]:
    """An element's text and comments, less its children, in pieces."""
    at = element.opening[1]
    for child in (elements[index] for index in element.children):
        yield from cut(text, at, child.opening[0], PIECE)
        at = (child.closing or child.opening)[1]
    yield from cut(text, at, (element.closing or element.opening)[0], PIECE)


def _attributes(text: str, element: _Element) -> dict[str, str]:
    return {name: unescape(double or single) for name, double, single in _ATTRIBUTE.findall(text, *element.opening)}


def _add_tests(groups: Groups, elements: Sequence[_Element], focus: Focus) -> None:
    outcomes: Counter[str] = Counter()
    failures: list[Failure] = []
    cases = [each for each in elements if each.name == "testcase"]
    has_classes = len({_attributes(groups.text, each).get("classname") for each in cases}) > 1
    for case in cases:
        inner = next((elements[n] for n in case.children if elements[n].name in _OUTCOMES), None)
        outcomes[_OUTCOMES[inner.name] if inner else "passed"] += 1
        if inner and inner.name != "skipped":
            failures.append(_failure(groups.text, case, inner, has_classes))
        else:
            groups.record([case.opening, *([inner.opening] if inner else [])], 0.0, budget=focus.budget)
    said = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    groups.remark(f"{counted(len(cases), 'test')}: {said}", TOTALS)
    add_failures(groups, failures, focus.budget)


def _failure(text: str, case: _Element, inner: _Element, has_classes: bool) -> Failure:
    given, said = _attributes(text, case), _attributes(text, inner).get("message", "")
    spans = list(line_spans(text, inner.opening[1], inner.closing[0])) if inner.closing else []
    lines = [unescape(text[start:end]).removeprefix("<![CDATA[") for start, end in spans]
    message, places, details = telling_lines(lines)
    # The text often repeats the tag's message.
    message = [n for n in message if not said or said.split("\n")[0] not in lines[n]]
    name = f"{given.get('name', '')} ({given.get('classname', '')})" if has_classes else given.get("name", "")
    shown = [case.opening, inner.opening, *(spans[n] for n in sorted({*message, *places}))]
    return Failure(name, "\n".join([said, *(lines[n] for n in message)]), shown, [spans[n] for n in details])
