"""The shape of a repository: its manifest, its entry points and its most used definitions."""

import re
from collections import Counter

from cogc.compiler.pack import Item
from cogc.compiler.repository.codebase import Codebase, CodeSection, Symbol
from cogc.compiler.repository.files import File
from cogc.compiler.repository.index import identifiers
from cogc.compiler.sections import DocumentSection, Place, in_turn, listing
from cogc.readers.code.blocks import COMMENT_OPENINGS
from cogc.readers.groups import parents
from cogc.readers.lines import line_spans
from cogc.readers.units import Reading, Unit
from cogc.text.paths import file_name
from cogc.text.words import words

# How their names end, the most telling first.
_MANIFESTS = (
    *("pyproject.toml", "Cargo.toml", "go.mod", "pom.xml", ".gemspec", "composer.json", ".csproj", "pubspec.yaml"),
    *("package.json", "setup.cfg", "CMakeLists.txt", ".cabal", "Gemfile"),
)
# The keys of a manifest that say what the project is, and those under which it lists its programs and its parts.
_ABOUT = frozenset({"name", "description", "summary", "module", "project", "main"})
_LISTS = ("bin", "members", "modules", "scripts", "dependencies", "require")
_KEY = re.compile(r"[\W]*+(?:\w++\.)*+(\w++)")
_ENTRY_NAMES = ("main", "__main__", "cli", "index", "lib", "app", "server", "__init__")
# This many items of a manifest's list are shown, and this many files of a note.
_FEW = 6
_MOST_USED = 16
# A name that more files define is a convention, such as `new`, and not one thing.
_NAMESAKES = 2


def manifest(codebase: Codebase) -> list[Place]:
    """The lines of the topmost manifest that name and describe the project, and the start of each of its lists."""
    found = [(file, n) for file in codebase.files for n, name in enumerate(_MANIFESTS) if file.path.endswith(name)]
    if not found:
        return []
    document = min(found, key=lambda each: (each[0].path.count("/"), each[1], len(each[0].path)))[0].document
    reading = Reading(document.text, _nested_lines(document.text))
    section = DocumentSection(document, reading)
    keys = [key[1] if (key := _KEY.match(reading.show(unit))) else "" for unit in reading.units]
    about = [keys.index(key) for key in dict.fromkeys(keys) if key in _ABOUT]
    about += [index + 1 for index in about if reading.show(reading.units[index]).endswith('"""') and keys[index + 1 :]]
    lists = [[n for n, unit in enumerate(reading.units) if name in (keys[m] for m in unit.needs)] for name in _LISTS]
    return [(section, index) for index in (*about, *in_turn(items[:_FEW] for items in lists))]


def _nested_lines(text: str) -> list[Unit]:
    """A unit for each line with a value. It needs the lines that it is indented under, and its table's header."""
    spans = [(a, b) for a, b in line_spans(text) if words(text[a:b]) and not text[a:b].lstrip().startswith(("#", "</"))]
    depths = [-1 if text[a] == "[" else b - a - len(text[a:b].lstrip()) for a, b in spans]
    units: list[Unit] = []
    for span, parent in zip(spans, parents(depths), strict=True):
        units.append(Unit(*span, needs=(*units[parent].needs, parent) if parent >= 0 else ()))
    return units


def landmarks(codebase: Codebase, project: str) -> list[list[Item]]:
    """The likely entry points, the most used definitions and the largest source files: each a note and signatures."""
    names = (project, *_ENTRY_NAMES)
    sources = [file for file in codebase.programs if file.role == "source"] or codebase.programs
    ranks = {
        file: (file.path.count("/") - (name in (project, "main")), names.index(name))
        for file in sources
        if (name := file_name(file.path).partition(".")[0].lower()) in names and file.document.text.count("\n") > 1
    }

    def outlined(opening: str, files: list[File], most: int | None = None) -> list[Item]:
        signatures = in_turn(outline(codebase.section(file))[:most] for file in files[:_FEW])
        return [*listing(opening, [file.document.id for file in files[:_FEW]]), *signatures]

    return [
        outlined("likely entry points:", sorted(ranks, key=ranks.__getitem__), most=_FEW // 2),
        _most_used(codebase),
        outlined("the largest source files:", sorted(sources, key=lambda file: -len(file.document.text))),
    ]


def outline(section: CodeSection) -> list[Place]:
    """The signatures of a file's public definitions: `main`, and then the longest first."""
    symbols = [Symbol.at(section, place) for place in range(len(section.code.definitions))]
    public = [each for each in symbols if _is_public(each) and each.role == section.file.role]
    return [each.signature for each in sorted(public, key=lambda each: (each.name != "main", -len(each.rows)))]


def _is_public(symbol: Symbol) -> bool:
    opening = symbol.section.code.lines[symbol.section.code.definitions[symbol.place].first]
    is_unexported = opening.startswith(("func ", "type ")) and symbol.name[:1].islower() and symbol.name != "main"
    is_private = opening.startswith("static ") or opening.lstrip().startswith("private ")
    return symbol.name[:1].isalpha() and not (is_unexported or is_private or symbol.scope or symbol.name == "tests")


def _most_used(codebase: Codebase) -> list[Item]:
    """A note of the public types and top-level functions that the most other files name, and their signatures.

    Tests and examples count too, since they use what the project's users do.
    """
    homes = {
        name: max(files, key=lambda file: len(file.document.text))
        for name, files in codebase.definers.items()
        if len(files) <= _NAMESAKES
    }
    counts: Counter[str] = Counter()
    for file in (each for each in codebase.programs if each.role in ("source", "test", "example")):
        lines = file.document.text.split("\n")
        text = "\n".join(line for line in lines if not line.lstrip().startswith(COMMENT_OPENINGS))
        for name in sorted(identifiers(text) & homes.keys()):
            # A word in lower case may be any variable, unless it is called.
            is_used = not (name.islower() and name.isalpha()) or f"{name}(" in text
            if is_used and file is not homes[name] and codebase.can_see(file, homes[name], name):
                counts[name] += 1
    symbols: list[Symbol] = []
    for name, _ in counts.most_common():
        if len(symbols) == _MOST_USED:
            break
        section = codebase.section(homes[name])
        code = section.code
        places = (n for n, each in enumerate(code.definitions) if each.name == name and each.stop > each.body)
        place = next((n for n in places if not code.outer_name(n) or (n in code.members and name[0].isupper())), None)
        if place is not None and _is_public(symbol := Symbol.at(section, place)):
            symbols.append(symbol)
    note = listing("the most used definitions:", [each.name for each in symbols])
    return [*note, *(each.signature for each in symbols)]
