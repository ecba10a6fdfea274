"""XML, on one line or many: elements under their parents' tags."""

import re
from collections.abc import Iterator, Sequence

from cogc.readers.groups import Groups, Span
from cogc.readers.reports.junit import read_junit
from cogc.readers.trees import Node, tree_reading
from cogc.readers.units import PIECE, Focus, Reading, cut
from cogc.text.xml_spans import Element, parse

_SUFFIXES = (".xml", ".xsd", ".xsl", ".wsdl", ".csproj", ".plist", ".rss", ".atom", ".trx")
_OPENS = re.compile(r"\ufeff?\s*+<(?:\?xml |testsuites?[ >])")


class XmlReader:
    name = "xml"

    def detect(self, sample: str, path: str) -> float:
        return 0.86 if _OPENS.match(sample) or path.lower().endswith(_SUFFIXES) else 0.0

    def read(self, text: str, focus: Focus) -> Reading | None:
        if not (elements := parse(text)):
            return None
        return read_junit(text, elements, focus) or tree_reading(Groups(text), _nodes(text, elements), focus)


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
