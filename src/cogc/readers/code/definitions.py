"""Where the functions and types of a source are: by its grammar, or else by its indentation."""

import functools
import importlib
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from cogc.readers.code import recognise
from cogc.text.strings import word_set

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_LOADERS = {
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "php": ("php", "language_php"),
}
# Node types across all the grammars, which do not use one name for different things.
_FUNCTIONS = word_set(
    """function_definition function_declaration generator_function_declaration method_definition method_declaration
    constructor_declaration function_item function_signature_item method_signature abstract_method_signature
    macro_definition method singleton_method destructor_declaration operator_declaration secondary_constructor"""
)
_TYPES = word_set(
    """class_definition class_declaration abstract_class_declaration interface_declaration enum_declaration
    record_declaration annotation_type_declaration type_alias_declaration internal_module type_spec struct_item
    enum_item union_item trait_item impl_item mod_item type_item struct_declaration trait_declaration object_declaration
    companion_object namespace_declaration namespace_definition module singleton_class"""
)
# In C and C++ these nodes also appear where a type is only used. They are definitions only if they have a body.
_SPECIFIERS = word_set("struct_specifier union_specifier enum_specifier class_specifier")
# These nodes take their name from what they are assigned to, as in `const f = () => {`.
_ANONYMOUS = frozenset(("arrow_function", "function_expression", "class"))
# Definitions inside a function shorter than this many lines are details of its body.
_LONG_FUNCTION = 60
# Recovery from syntax errors can take quadratic time, and a file this large was not written by hand.
_LARGEST_PARSED = 400_000
# The parser is fed _CHUNK bytes at a time, and may read the source _MOST_READINGS times over.
_CHUNK, _MOST_READINGS = 1024, 10
_LONGEST_SIGNATURE, _DEEPEST = 12, 6

_KEYWORD_AND_NAME = (
    r"(?:(?:export|default|pub(?:\(\w++\))?|public|private|protected|internal|static|abstract|final|async|local"
    r"|override|open|data|unsafe) )*+(?:def|defp|defmodule|class|module|func|fun|fn|function|sub|struct|enum|interface"
    r"|trait|object|namespace|type|message|service|resource|record|(?<=export )const) \*?"
    r"(?:\([^()\n]{0,80}+\) |self\.)?(\w++)"
)
# These two find a name at the start of a line, after a defining word or before parameters.
AFTER_KEYWORD = re.compile(rf"\n[ \t]{{0,12}}+(?:[\w.]++ = )?+{_KEYWORD_AND_NAME}")
_BEFORE_PARAMETERS = re.compile(
    r"\n(?:[A-Z_]++\([\w *]++\) )?+ {0,4}+\t?+(?:[\w<>\[\],.*&?]++ ){0,6}+[*&]?+(?:\w++::)?+(\w++)\([^;\n]{0,200}+\n"
)
_ALWAYS_KEYWORD = frozenset({"python", "go", "rust", "ruby", "php", "kotlin"})
_CONTROL = re.compile(
    r"(?:if|else|elif|elsif|unless|for|foreach|while|do|switch|case|when|match|try|catch|except|finally|with|return"
    r"|default|new|raise|throw|assert|import|from|await|yield)\b|[^\w<\[.@-]"
)
_NAME = re.compile(r"\b(\w++) ?[(=:]")
_ATTRIBUTES = ("@", "#[", "template <", "template<")


class Definition(msgspec.Struct, frozen=True, order=True):
    """A function or type. Its signature is rows `first` up to `body`, and it ends before `stop`. Rows count from 0."""

    first: int
    body: int
    stop: int
    name: str


def definitions(lines: list[str], language: str | None) -> list[Definition]:
    """The definitions in source order, with their decorators. Two overlap only if one is in the other's body."""
    found, broken = _by_grammar(lines, language) if language else ([], True)
    if broken:
        # An excerpt that starts inside a string or a block can defeat the grammar, so indentation is tried too, keeping
        # any names that the grammar found. C's `goto` labels are blanked: unindented, they would end their function.
        kept = ["" if language in ("c", "cpp") and _is_label(line) else line for line in lines]
        names = {each.first: each.name for each in found}
        guessed = [replace(each, name=names.get(each.first) or each.name) for each in _by_indentation(kept)]
        found = max(found, guessed, key=len)
    nested: list[Definition] = []
    around: list[Definition] = []
    for each in sorted(found):
        floor = nested[-1].body if nested else 0
        while around and around[-1].stop <= each.first:
            floor = max(floor, around.pop().stop)
        if each.first < floor or len(around) >= _DEEPEST:
            continue
        first, stop = each.first, min(each.stop, around[-1].stop if around else len(lines))
        while first > floor and lines[first - 1].lstrip().startswith(_ATTRIBUTES):
            first -= 1
        body = min(each.body, each.first + _LONGEST_SIGNATURE, stop)
        nested.append(Definition(first, body, stop, _past_macro(each.name, lines[each.first])))
        around.append(nested[-1])
    return nested


def _is_label(line: str) -> bool:
    name, colon, rest = line.partition(":")
    return name.isidentifier() and bool(colon) and not rest.strip()


def _past_macro(name: str, line: str) -> str:
    """In C a macro may wrap a function's type, as in `API(int) parse(`, and the grammar takes it for the name."""
    if name.isupper() and line.startswith(f"{name}("):
        return line.partition(")")[2].partition("(")[0].strip(" *{\r") or name
    return name


def guessed_names(text: str, path: str) -> list[str]:
    """The names that a file seems to define, found many times quicker than by parsing it."""
    grammar, lines = recognise.language("", path), f"\n{text}\n"
    names: list[str] = AFTER_KEYWORD.findall(lines)
    return names + _BEFORE_PARAMETERS.findall(lines) if grammar and grammar not in _ALWAYS_KEYWORD else names


def parents_of(found: Sequence[Definition]) -> list[int]:
    """For each definition, the place of the one that holds it, or -1."""
    parents: list[int] = []
    for place, each in enumerate(found):
        parent = place - 1
        while parent >= 0 and found[parent].stop <= each.first:
            parent = parents[parent]
        parents.append(parent)
    return parents


@functools.cache
def _grammar(language: str) -> "Language":
    from tree_sitter import Language

    package, loader = _LOADERS.get(language, (language, "language"))
    return Language(getattr(importlib.import_module(f"tree_sitter_{package}"), loader)())


def _by_grammar(lines: list[str], language: str) -> tuple[list[Definition], bool]:
    """The definitions, and whether the grammar failed anywhere."""
    source = "\n".join((*lines, "")).encode("utf-8", "replace")
    if len(source) > _LARGEST_PARSED:
        return [], True
    from tree_sitter import Parser

    allowance = _MOST_READINGS * (len(source) // _CHUNK + 8)

    def chunk(offset: int, _: object) -> bytes:
        """Feed the parser, but stop early if it keeps rereading, as it does for each unclosed comment."""
        nonlocal allowance
        allowance -= 1
        return source[offset : offset + _CHUNK] if allowance > 0 else b""

    root = Parser(_grammar(language)).parse(chunk).root_node
    found, waiting = [], [root]
    while waiting:
        for node in waiting.pop().named_children:
            kind, first, last = node.type, node.start_point[0], node.end_point[0]
            is_function = kind in _FUNCTIONS or (kind in _ANONYMOUS and last > first)
            if is_function or kind in _TYPES or (kind in _SPECIFIERS and node.child_by_field_name("body")):
                stop = last + (node.end_point[1] > 0)
                found.append(
                    Definition(first, _signature_end(node, source) + 1, stop, _name(node, source, lines[first]))
                )
            if last - first >= (_LONG_FUNCTION if is_function and kind != "class" else 1):
                waiting.append(node)
    return found, root.has_error or allowance <= 0


def _signature_end(node: "Node", source: bytes) -> int:
    """The row of the brace that opens the body, or else the last row before the body."""
    body = node.child_by_field_name("body") or next((n for n in node.children if n.type.endswith("_body")), None)
    if body is None:
        return node.end_point[0] if "signature" in node.type else node.start_point[0]
    if source.startswith((b"{", b"="), body.start_byte):
        return body.start_point[0]
    before = [child for child in node.children if child.end_byte <= body.start_byte and not child.is_extra]
    return before[-1].end_point[0] if before else node.start_point[0]


def _name(node: "Node", source: bytes, line: str) -> str:
    name = node.child_by_field_name("name") or node.child_by_field_name("declarator")
    # C and C++ wrap a name in declarators, for its parameters, a pointer or a reference, and in its scopes.
    while name and (inner := _within(name)):
        name = inner
    if name := name or node.child_by_field_name("type"):
        written = source[name.start_byte : name.end_byte].decode("utf-8", "replace").partition("\n")[0].rstrip()
        return written.partition("<")[0] if name.type == "generic_type" else written
    if node.parent and node.parent.type == "arguments":
        # The name on a callback's line is that of the function that it is passed to.
        return ""
    return match[1] if (match := _NAME.search(line, 0, 200)) else ""


def _within(node: "Node") -> "Node | None":
    if node.type.endswith("_declarator"):
        return node.child_by_field_name("declarator") or next(iter(node.named_children), None)
    return node.child_by_field_name("name")


def _by_indentation(lines: list[str]) -> Iterator[Definition]:
    """Guess definitions: lines with deeper ones below, that have a keyword such as `def` or are barely nested."""
    rows = [(row, len(line) - len(text), text) for row, line in enumerate(lines) if (text := line.lstrip())]
    # The blocks that are open: indentation, first row, first row of the body, and name if it is a definition.
    blocks: list[tuple[int, int, int, str | None]] = []
    previous = -1
    for row, indent, text in (*rows, (len(lines), -1, "")):
        closes = text.startswith(("}", ")", "]", "</")) or text.rstrip() == "end"
        # The end of a signature that spans lines, or a brace on a line of its own.
        goes_on = text.startswith((")", "{")) and text.rstrip().endswith((":", "{"))
        while blocks and blocks[-1][0] >= indent + goes_on:
            opened, first, body, name = blocks.pop()
            stop = row + 1 if closes and opened == indent else previous + 1
            if name is not None and stop > body:
                yield Definition(first, body, stop, name)
        if blocks and blocks[-1][0] == indent:
            blocks[-1] = (indent, blocks[-1][1], row + 1, blocks[-1][3])
        else:
            blocks.append((indent, row, row + 1, None if closes else _defined_name(text[:200], indent, len(blocks))))
        previous = row


def _defined_name(text: str, indent: int, depth: int) -> str | None:
    if defining := AFTER_KEYWORD.match(f"\n{text}"):
        return defining[1]
    is_heading = indent == 0 or (depth == 1 and text.rstrip().endswith((":", ">")))
    # A call has no type before its name.
    is_function = depth <= 2 and " " in text.partition("(")[0] and _BEFORE_PARAMETERS.match(f"\n{text}\n")
    if (is_heading or is_function) and not _CONTROL.match(text):
        return match[1] if (match := _NAME.search(text)) else ""
    return None
