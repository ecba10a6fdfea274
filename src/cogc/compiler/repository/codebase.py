"""The files of a repository, each parsed when it is first needed, and which definitions use which.

Uses are found by name, since no types are known. A name that could mean several things counts only in a file that
also names its class or its module, and a method of such a name only if it is called on something named like its class.
"""

import functools
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from cogc.compiler.packet import EVIDENCE
from cogc.compiler.repository.files import File
from cogc.compiler.repository.index import Repository, identifiers, is_compound
from cogc.compiler.sections import DocumentSection, Place
from cogc.compiler.sources import Document
from cogc.readers.code.blocks import CodeReading
from cogc.readers.code.recognise import is_numbered, is_program
from cogc.readers.code.roles import Role, role_of
from cogc.readers.units import SAMPLE
from cogc.text.paths import paths

# Tests and the like are often most of the text, so only so many of their characters are indexed.
_OPENING = 20_000
_INDEXED_WHOLE = ("source", "docs")
# The search for uses parses at most this many files.
_MOST_SEARCHED = 12
# A name that more files define, such as `new`, is looked for only in those that its line names.
_MOST_NAMESAKES = 4
_RECEIVER = re.compile(r"(\w*+)\)?(?:\??\.|::|->)\Z")
_LONGEST_RECEIVER = 60
_SELF = ("self", "this")
_CONSTRUCTORS = ("__init__", "__construct", "constructor", "initialize")


class CodeSection(DocumentSection):
    """A parsed file. No unit has a score until one is given."""

    def __init__(self, file: File, code: CodeReading) -> None:
        super().__init__(file.document, code)
        self.file, self.code = file, code

    def add_rows(self, first: int, stop: int) -> Place:
        """A new unit of these rows, as far as the definition that they start in goes, under its signature."""
        code, owner = self.code, self.code.owner_of(first)
        end = code.definitions[owner].stop if owner >= 0 else len(code.lines)
        code.rows.add(first, min(stop, end), 0.0, (code.signatures[owner],) if owner >= 0 else ())
        code.units.append(code.rows.units.pop())
        self.scores.append(0.0)
        return self, len(code.units) - 1


class Symbol(NamedTuple):
    """A definition, by its place in its file's list. One that the file no longer has is at -1."""

    section: CodeSection
    name: str
    place: int = -1

    @classmethod
    def at(cls, section: CodeSection, place: int) -> "Symbol":
        """The definition at a place. A callback counts as part of what holds it, and a constructor as its class."""
        while place >= 0 and not section.code.name_of(place) and section.code.parents[place] >= 0:
            place = section.code.parents[place]
        name = section.code.name_of(place)
        return cls(section, section.code.outer_name(place) if name in _CONSTRUCTORS else name, place)

    @property
    def rows(self) -> range:
        each = self.section.code.definitions[self.place] if self.place >= 0 else None
        return range(each.first, each.stop) if each else range(0)

    @property
    def outer_name(self) -> str:
        return self.section.code.outer_name(self.place)

    @property
    def is_type(self) -> bool:
        """Whether it has members, or is named like a type and takes no parameters."""
        code = self.section.code
        opening = code.lines[code.definitions[self.place].body - 1]
        return self.name[:1].isupper() and (self.place in code.members or "(" not in opening or "class " in opening)

    @property
    def holders(self) -> list["Symbol"]:
        """The definitions that it is inside, the innermost first."""
        code = self.section.code
        if self.place < 0 or (place := code.parents[self.place]) < 0:
            return []
        parent = Symbol(self.section, code.name_of(place), place)
        return [parent, *parent.holders]

    @property
    def scope(self) -> range:
        """The rows of the function that it is local to. Empty if it is not local."""
        code, functions = self.section.code, (each for each in self.holders[:1] if each.name and not each.is_type)
        return next((each.rows for each in functions if "(" in code.lines[each.rows.start]), range(0))

    @property
    def role(self) -> Role:
        """Its file's role, unless it is in a module of tests, which in Rust stands in the file that it tests."""
        return "test" if any(each.name == "tests" for each in self.holders) else self.section.file.role

    @property
    def signature(self) -> Place:
        return self.section, self.section.code.signatures[self.place]

    @property
    def blocks(self) -> list[Place]:
        rows = self.rows
        return [(self.section, block.unit) for block in self.section.code.blocks if block.stop - 1 in rows]


class Use(NamedTuple):
    """A row that uses a name, and the definition that it is in."""

    user: Symbol
    row: int


class Codebase:
    """The documents that are files. There are none unless one of them is source code."""

    def __init__(self, documents: Sequence[Document], repository: Repository, budget: int) -> None:
        self.repository, self.budget = repository, budget
        self.files = _files(documents, repository)
        self.programs = [each for each in self.files if is_program(each.path)]
        self._sections: dict[File, CodeSection] = {}

    def section(self, file: File) -> CodeSection:
        if file not in self._sections:
            text = file.document.text
            reading = CodeReading(text, self.repository.definitions(text, file.path), self.budget)
            reading.numbers_runs = True
            self._sections[file] = CodeSection(file, reading)
        return self._sections[file]

    @functools.cached_property
    def definers(self) -> dict[str, list[File]]:
        """For each name, the source files that seem to define it."""
        found: dict[str, list[File]] = {}
        for file in self.programs:
            if file.role == "source":
                for name in file.vocabulary.names:
                    found.setdefault(name, []).append(file)
        return found

    def uses(self, symbol: Symbol, role: Role) -> list[Use]:
        """The first use of a symbol in each other definition, in the code of a role that is nearest to its own."""
        name, home = symbol.name, symbol.section.file
        if not name.strip("#?!").isidentifier():
            return []
        word = re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)})(?!\w)")
        files = [each for each in self.programs if each is home or each.role == role]
        files = [each for each in files if word.search(each.document.text)]
        files = [each for each in files if self.can_see(each, home, name, symbol.outer_name)]
        files.sort(key=lambda each: (each is not home, each.folder != home.folder, home.stem not in each.path))
        found: dict[tuple[CodeSection, str, str], Use] = {}
        scope = symbol.scope
        for section in [symbol.section] if scope else map(self.section, files[:_MOST_SEARCHED]):
            for row, line in enumerate(section.code.lines):
                if name in line and (not scope or row in scope) and section.code.is_code[row]:
                    user = Symbol.at(section, section.code.owner_of(row))
                    columns = (match.start() for match in islice(word.finditer(line), _MOST_NAMESAKES))
                    if user.role == role and any(self._is_use(symbol, user, row, each) for each in columns):
                        found.setdefault((section, user.outer_name, user.name), Use(user, row))
        return list(found.values())

    def callees(self, symbol: Symbol) -> list[Symbol]:
        """The definitions in source files that a symbol's body uses: functions, then types, each in order of use."""
        code, found = symbol.section.code, dict[Symbol, None]()
        for row in symbol.rows[1:]:
            if code.is_code[row] and len(code.lines[row]) < SAMPLE:
                for name in sorted(identifiers(code.lines[row]), key=lambda name: (code.lines[row].find(name), name)):
                    found |= dict.fromkeys(self._meant(name, symbol, row))
        return sorted(found, key=lambda each: each.is_type)

    def can_see(self, user: File, home: File, name: str, outer_name: str = "") -> bool:
        """Whether a name in one file is likely to mean its definition in another."""
        definers = self.definers.get(name, [])
        if user is home or (self._is_distinct(name) and user not in definers):
            return True
        if outer_name not in ("", name):
            # A method with a name of its own is also called through the classes that it overrides.
            kin = [each.stem for each in definers] if is_compound(name) and len(definers) <= _MOST_NAMESAKES else []
            return any(each in user.document.text for each in (outer_name, *kin))
        if user in definers:
            return any(f"{module}.{name}" in user.document.text for module in home.module[-2:])
        return user.folder == home.folder or any(module in user.document.text for module in home.module[-2:])

    def _meant(self, name: str, user: Symbol, row: int) -> list[Symbol]:
        """The definition that a name in a row stands for. Empty if it could be in one of several files."""
        here, line = user.section.file, user.section.code.lines[row]
        homes = self.definers.get(name, [])
        if len(homes) > _MOST_NAMESAKES:
            homes = [each for each in homes if each is here or each.stem.lower() in line.lower()][:_MOST_NAMESAKES]
        meant = []
        word = re.search(rf"\b{re.escape(name)}\b", line) if homes else None
        for section in map(self.section, homes):
            places = [n for n, each in enumerate(section.code.definitions) if each.name == name]
            for symbol in (Symbol.at(section, place) for place in places):
                is_visible = self.can_see(here, section.file, name, symbol.outer_name)
                if word and is_visible and self._is_use(symbol, user, row, word.start()):
                    meant.append(symbol)
        meant = [each for each in meant if each.section is user.section] or meant
        if len({symbol.section for symbol in meant}) != 1:
            return []
        return [max(meant, key=lambda symbol: (symbol.outer_name == user.outer_name, len(symbol.rows)))]

    def _is_use(self, symbol: Symbol, user: Symbol, row: int, column: int) -> bool:
        """Whether a name in a row is a use of the symbol, and not a definition, an import or a variable."""
        name, outer, code = symbol.name, symbol.outer_name, user.section.code
        line = code.lines[row]
        is_call = line.startswith("(", column + len(name))
        is_signature = user.place >= 0 and row < code.definitions[user.place].body
        is_inside = user.section is symbol.section and (row in symbol.rows or user.outer_name == name)
        # Outside any definition a name may be imported, or declared after its type.
        is_declared = user.place < 0 and (not is_call or line[:column].rstrip("*) ")[-1:].isalnum())
        is_comment = " // " in line[:column] or " # " in line[:column]
        is_parameter = (
            is_signature and name[0].islower() and line[column + len(name) :].startswith((":", ",", ")", "="))
        )
        if is_inside or is_declared or is_comment or is_parameter or (is_signature and user.name == name):
            return False
        if name[0] == "#":
            # A private member in JavaScript.
            return user.section is symbol.section
        if outer in ("", name) or (name[0].isupper() and not is_call) or self._is_distinct(name):
            return is_call or is_compound(name) or name[0].isupper()
        if not (receiver := _RECEIVER.search(line, max(0, column - _LONGEST_RECEIVER), column)):
            return (is_call or is_compound(name)) and user.outer_name == outer
        called_on = receiver[1].lower().strip("_")
        if called_on in _SELF:
            return user.outer_name == outer or (user.section is symbol.section and is_call)
        if is_compound(name) and len(self.definers.get(name, ())) <= _MOST_NAMESAKES:
            return is_call
        # In a chain of calls the receiver has no name, and its class is most often made in the same function.
        is_chained = not called_on or ")" in receiver[0]
        is_made_here = is_chained and any(outer in code.lines[each] for each in user.rows)
        return is_call and (is_made_here or _is_named_after(called_on, outer.lower()))

    def _is_distinct(self, name: str) -> bool:
        return is_compound(name) and len(self.definers.get(name, ())) <= 1


def _is_named_after(variable: str, kind: str) -> bool:
    """Whether a variable has the end of a type's name or abbreviates it, as `adapter` and `cmd` do."""
    letters = iter(kind)
    is_abbreviation = variable[:1] == kind[0] and all(letter in letters for letter in variable)
    return is_abbreviation or (bool(variable) and kind.endswith(variable))


def _files(documents: Sequence[Document], repository: Repository) -> list[File]:
    named = [(each, path) for each in documents if (path := _path_of(each))]
    if not any(is_program(path) for _, path in named):
        return []
    # The folders above the repository say nothing of a file's role.
    first, last = min(path for _, path in named), max(path for _, path in named)
    shared = next((n for n, (one, other) in enumerate(zip(first, last, strict=False)) if one != other), len(first))
    top, files = first.rfind("/", 0, shared) + 1, []
    for document, path in repository.track(named, "Indexing"):
        role = role_of(path[top:], document.text)
        vocabulary = repository.vocabulary(document.text, path, None if role in _INDEXED_WHOLE else _OPENING)
        files.append(File(document, path, role, vocabulary))
    return files


def _path_of(document: Document) -> str:
    """A document's path, if it is a whole file. A viewer's numbered lines are a tool's output."""
    source = document.source
    if EVIDENCE in source.metadata:
        # A packet's claim is an excerpt, so its line numbers and the calls in it are not the file's.
        return ""
    if isinstance(path := source.metadata.get("path"), str) and path == source.id:
        return path
    path = path if isinstance(path, str) else source.id if is_program(source.id) and paths(source.id) else ""
    return "" if not path or is_numbered(source.text[:SAMPLE].split("\n")) else path.replace("\\", "/")
