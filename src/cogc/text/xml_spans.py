"""Where an XML text's elements are. Tree parsers do not keep offsets, and refuse a document that was cut short."""

import re
from html import unescape

import msgspec

_TAG = re.compile(
    r"""<(?:(/?)([^\s<>/!?]++)(?:"[^"<]*+"|'[^'<]*+'|[^<>"'])*+>
      | !\[CDATA\[(?:[^\]]++|\](?!\]>))*+(?:\]\]>)? | !--(?:[^-]++|-(?!->))*+(?:-->)? | [!?][^<>]*+>)""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")


class Element(msgspec.Struct):
    """The spans of an element's two tags. `parent` and `children` are indices, and the root's parent is -1."""

    name: str
    parent: int
    opening: tuple[int, int]
    closing: tuple[int, int] | None = None
    children: list[int] = []


def parse(text: str) -> list[Element]:
    elements: list[Element] = []
    opened = [-1]
    for tag in _TAG.finditer(text):
        if tag[1] and opened[-1] >= 0 and elements[opened[-1]].name == tag[2]:
            elements[opened.pop()].closing = tag.span()
        elif tag[2] and not tag[1]:
            if opened[-1] >= 0:
                elements[opened[-1]].children.append(len(elements))
            elements.append(Element(tag[2], opened[-1], tag.span()))
            if not tag[0].endswith("/>"):
                opened.append(len(elements) - 1)
    return elements


def attributes(text: str, element: Element) -> dict[str, str]:
    return {name: unescape(double or single) for name, double, single in _ATTRIBUTE.findall(text, *element.opening)}
