"""Nested settings and data: YAML with any number of documents, TOML, INI and lock files.

A line is shown with its parent keys, and with the lines that name its document or item. The XML reader uses this too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from cogc.language.failures import HEAD
from cogc.readers.context import LONGEST_NAME, NAMING_KEYS, indent
from cogc.readers.groups import Groups, parents, tally
from cogc.readers.notable import FEW, USUAL, Weight, standing_out
from cogc.readers.units import Focus, Reading, Span
from cogc.readers.weights import TOTALS, decayed, matches

# The priority of a node at the top. Each level down weighs less, and so does each later child of one parent.
_TOP, _DEEPER = 0.5, 0.6
# The factor for a comment, and for a long line, which is usually a checksum or a URL.
_ASIDE = 0.2
_NAMING = frozenset((*NAMING_KEYS, "kind", "version", "namespace"))

_ENTRY = re.compile(r"""[\s-]*+["']?(?P<key>[^\s:="']*+)["']?\s*+[:=]?\s*+(?P<value>.*)""")
_TABLE = re.compile(r"\[(\[)?([^\[\]]++)\]")
_SETTING = re.compile(r""" *+(?:- )?(?:["']?[\w./@^~-]++["']?(?::(?: |\r?$)| = )|\[\[?[\w.-]++\]|---|#)| *+- \S""")
_OPENS = re.compile(r"(?m)^(?:apiVersion: |\[\[package\]\]|lockfileVersion: |# yarn lockfile)")
_LEAST_SHARE = 0.9


class Node(msgspec.Struct):
    """A line or a tag. `parent` is an earlier node's index, or -1."""

    span: Span
    parent: int
    key: str
    value: str
    # What must be shown with it, such as its closing tag.
    closer: Span | None = None


def is_config(sample: str) -> bool:
    """Whether a text opens as a manifest or a lock file does, or is several documents of settings."""
    lines = [line for line in sample.split("\n")[:-1] if line.strip()] if _has_documents(sample) else []
    settings = sum(_SETTING.match(line) is not None for line in lines)
    return settings > max(FEW, _LEAST_SHARE * len(lines)) or _OPENS.search(sample, 0, 300) is not None


def read(text: str, focus: Focus) -> Reading:
    groups = Groups(text, focus)
    nodes = list(_nodes(groups))
    documents = {-1, *(n for n, node in enumerate(nodes) if node.parent < 0)}
    kinds = Counter(node.value for node in nodes if node.key == "kind" and node.parent in documents)
    if _has_documents(text) and kinds.total() > 1:
        groups.remark(f"documents by kind: {tally(kinds, focus.budget)}", TOTALS)
    add_tree(groups, nodes)
    return groups.reading("excerpt")


def _has_documents(text: str) -> bool:
    return "\n---\n" in text or "\n---\r\n" in text


def _nodes(groups: Groups) -> Iterator[Node]:
    """Each line under the nearest one above that is less deep. A document's start and a table's name are least deep."""
    contents = {row: content for row, line in enumerate(groups.lines) if (content := line.lstrip("\ufeff").strip())}
    depths: list[int] = []
    comments: list[int] = []
    # The first of several YAML documents may have no "---", so its first key is treated as its start.
    has_documents, array = _has_documents(groups.text), ""
    for row, content in contents.items():
        # An item of a list, or a closing bracket, is deeper than a key with the same indentation.
        depth = 2 * indent(groups.lines[row]) + (1 if content.startswith(("- ", "]", "}")) else 0)
        if content.startswith("#"):
            comments.append(depth)
            continue
        if not depth and (table := _TABLE.match(content)):
            array = table[2] if table[1] and not table[2].startswith(f"{array}.") else array
            depth = -1 if array and table[2].startswith(f"{array}.") else -2
        elif not depth and ((has_documents and not depths) or content.split()[0] == "---"):
            depth = -3
        # A comment is at least as deep as the next line, so it never ends the block that this line is in.
        depths += [*(max(depth, own) for own in comments), depth]
        comments = []
    depths += comments
    for (row, content), parent in zip(contents.items(), parents(depths), strict=True):
        entry = None if content.startswith("#") else _ENTRY.match(content, 0, HEAD)
        yield Node(groups.span(row), parent, entry["key"] if entry else "#", entry["value"] if entry else "")


def add_tree(groups: Groups, nodes: Sequence[Node]) -> None:
    """Offer the upper levels first, and the values that stand out. A query is matched against a node's whole path."""
    named = _naming(nodes)
    members: defaultdict[int, list[int]] = defaultdict(list)
    for index, owner in named.items():
        members[owner].append(index)
    units: dict[int, tuple[int, ...]] = {-1: ()}
    paths = {-1: ""}
    searched = [""] * len(groups.units)
    names: dict[int, str] = {}
    for index, (node, priority) in enumerate(zip(nodes, _priorities(nodes), strict=True)):
        if index in named:
            units[index], paths[index] = units[named[index]], paths[named[index]]
            continue
        parts = [node, *(nodes[member] for member in members.get(index, ()))]
        spans = sorted(span for part in parts for span in (part.span, part.closer) if span)
        units[index] = (groups.record(spans, priority, units[node.parent]),)
        own = " ".join(groups.text[start:end] for start, end in spans) if groups.focus.query else ""
        paths[index] = f"{paths[node.parent]} {own}"[:HEAD]
        searched += f"{paths[node.parent]} {own}", *[""] * (len(spans) - 1)
        if index in members:
            names[units[index][0]] = own
    # The record that a query names goes before those that only mention it.
    indices = list(names)
    for place, weight in matches(names.values(), groups.focus):
        groups.boost(indices[place], weight)
    groups.boost_matches(searched)


def _naming(nodes: Sequence[Node]) -> dict[int, int]:
    """Map each node that identifies another, as a `name` key does, to that other.

    Keys under `metadata` identify the parent of `metadata`.
    """
    named: dict[int, int] = {}
    taken: set[tuple[int, str]] = set()
    for index, node in enumerate(nodes):
        owner = node.parent
        if owner < 0 or node.key.lower() not in _NAMING or not 0 < len(node.value) < LONGEST_NAME:
            continue
        if owner in named and nodes[owner].key != "metadata":
            continue
        if nodes[owner].key == "metadata" and nodes[owner].parent >= 0:
            owner = named.setdefault(owner, named.get(nodes[owner].parent, nodes[owner].parent))
        if (owner, node.key) not in taken:
            taken.add((owner, node.key))
            named[index] = owner
    # Records with no such key are named by their first field, where that tells them apart.
    firsts: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    owners = {*named, *named.values()}
    for index, node in enumerate(nodes):
        if 0 <= node.parent == index - 1 and node.parent not in owners and 0 < len(node.value) < LONGEST_NAME:
            firsts[nodes[node.parent].key, node.key].append(index)
    for alike in firsts.values():
        if len({nodes[index].value for index in alike}) >= max(FEW, USUAL * len(alike)):
            named |= {index: named.get(index - 1, index - 1) for index in alike}
    return named


def _priorities(nodes: Sequence[Node]) -> list[float]:
    shares: dict[int, float] = {-1: _TOP / _DEEPER}
    children: defaultdict[int, int] = defaultdict(int)
    paths = {-1: 0}
    columns: dict[tuple[int, str], tuple[int, list[int]]] = {}
    for index, node in enumerate(nodes):
        shares[index] = decayed(shares[node.parent] * _DEEPER, children[node.parent])
        if node.key == "#" or node.span[1] - node.span[0] > LONGEST_NAME:
            shares[index] *= _ASIDE
        children[node.parent] += 1
        paths[index], holders = columns.setdefault((paths[node.parent], node.key), (len(columns) + 1, []))
        holders.append(index)
    alike = [(key, found) for (_, key), (_, found) in columns.items() if len(found) >= FEW]
    notable = standing_out((key, found, [nodes[n].value for n in found]) for key, found in alike)
    # An odd value is shown with the keys above it, so its weight is doubled to cover their cost.
    odd = {index: 2 * weight if weight > Weight.hint else weight for index, weight in notable.items()}
    return [max(shares[index], odd.get(index, 0.0)) for index in range(len(nodes))]
