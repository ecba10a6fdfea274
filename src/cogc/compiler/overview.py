"""An overview of the sources, for a task that little or nothing matches: openings, headings, folders, definitions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile

from cogc.compiler.pack import CHARACTERS_A_TOKEN, Item, Share, cut_oversized
from cogc.compiler.plugins import Engine
from cogc.compiler.repository import shape
from cogc.compiler.repository.codebase import Codebase
from cogc.compiler.sections import DocumentSection, NoteSection, Place, Scores, best_first, in_turn, listing
from cogc.compiler.sources import Document
from cogc.readers.code.roles import folder_role
from cogc.readers.detect import read
from cogc.readers.markdown import outline
from cogc.readers.units import SAMPLE, Focus
from cogc.text.strings import counted
from cogc.text.words import terms

# Words that say what to do with the sources, and not which part of them is meant.
_REQUEST_TERMS = frozenset(
    terms(
        """give tell show explain describe summarise summarize summary overview outline introduce introduction walk
        tour understand learn know read write look need want help let please get start begin new work short brief
        briefly quick high level big picture general overall main key important point idea thing gist tldr architecture
        structure layout organised organized purpose repo repository codebase code project folder file document doc
        text paper report manual review check change diff branch patch pull commit"""
    )
)
_NOTE = "little or nothing matches the task in particular, so this shows the shape of the whole"
_LINK_OR_TAG = re.compile(
    r"!\[[^\[\]]*+\]|\[[^\[\]]*+\](?=[(\[])|\([^()\s]*+\)|<a\b[^<>]*+>[^<]*+|<[^<>]*+>|\S*://\S*+"
)
_TITLE = re.compile(r"^(?:# ++\W*+(\w++)|(\w++).*+\n[=-]{3})", re.MULTILINE)
# One document is opened for each so many tokens of the budget.
_TOKENS_A_DOCUMENT = 40
# Each of an overview's first parts may take this fraction of what those before it left. The later ones may take more.
_PART = 0.3
_MOST_FOLDERS = 16


def subject_terms(task_terms: Iterable[str]) -> set[str]:
    """The terms of a task that could point at a part of the sources."""
    return set(task_terms) - _REQUEST_TERMS


def project_name(documents: Sequence[Document]) -> str:
    """The first word of the README's title, in lower case."""
    readme = _readme(documents)
    title = _TITLE.search(readme.text, 0, SAMPLE) if readme else None
    return (title[1] or title[2]).lower() if title else ""


def with_note(sections: list[DocumentSection], shares: Sequence[Share], focus: Focus) -> Scores:
    """Scores marked as an overview. If there is a query, a note first says that little or nothing matched it."""
    note = [(NoteSection(_NOTE), 0)] if focus.query else []
    return Scores(sections, [Share(note, 1.0), *shares], is_overview=True)


def overview(
    documents: Sequence[Document], codebase: Codebase, matches: Scores, fraction: float, focus: Focus, engine: Engine
) -> Scores:
    """The overview of these documents. `fraction` of the budget is reserved for the weak `matches` of the task."""
    known = {each.document.id: each for each in matches.sections if fraction}
    sections = [known.get(each.id) or _read(each, focus, engine) for each in _chosen(documents, codebase, focus)]
    outlines = [_Outline(section, _PART * CHARACTERS_A_TOKEN * focus.budget) for section in sections]
    asked = set(terms(focus.query))
    # "Explain the architecture" means the section of that name, if there is one.
    parts: list[Sequence[Item]] = [
        each.opening(index)
        for each in outlines
        for section, index in each.headings
        if set() < set(terms(section.show(index))) <= asked
    ]
    parts += [*(each.opening() for each in outlines[:1]), _folders(documents)]
    parts.append([place for place in shape.manifest(codebase) if place[0].document.id not in known])
    shares = [Share(best_first(list(known.values())), fraction), *(Share(part, _PART) for part in parts)]
    shares += [Share(part, 0.5) for part in shape.landmarks(codebase, project_name(documents))]
    shares.append(Share(in_turn(each.opening()[:2] for each in outlines[1:]), 1 - _PART))
    shares.append(Share(in_turn(each.headings for each in outlines), 0.5))
    shares.append(Share(in_turn(each.breadth_first for each in outlines), 1.0))
    return with_note(list(dict.fromkeys([*sections, *known.values()])), shares, focus)


class _Outline:
    """The units of one document that an overview may show: prose in source order, other text by weight per token."""

    def __init__(self, section: DocumentSection, size: float) -> None:
        reading, self._size, levels = section.reading, size, {}
        if reading.flowing:
            self._places = [(section, index) for index in range(len(reading.units)) if _is_telling(section, index)]
            levels = {each.start: each.level for each in outline(reading.text) if each.kind == "heading"}
        else:
            weighed = DocumentSection(section.document, reading, [unit.weight for unit in reading.units])
            self._places = [(section, index) for _, index in best_first([weighed])]
        headings: dict[Place, int] = {}
        runs: list[list[Place]] = [[]]
        for place in self._places:
            if level := levels.get(reading.units[place[1]].start):
                headings[place] = level
                runs.append([])
            else:
                runs[-1].append(place)
        # Headings are sorted by level. `breadth_first` has the first sentence under each, then the second, and so on.
        self.headings, self.breadth_first = sorted(headings, key=headings.__getitem__), in_turn(runs)

    def opening(self, first: int = 0) -> list[Place]:
        """About `size` characters from a unit on, and at least two units."""
        places = [(section, index) for section, index in self._places if index >= first]
        sizes = accumulate(len(section.show(index)) for section, index in places)
        return places[: max(2, len(list(takewhile(lambda size: size <= self._size, sizes))))]


def _is_readme(document: Document) -> bool:
    return document.id.rpartition("/")[2].lower().startswith("readme")


def _readme(documents: Sequence[Document]) -> Document | None:
    readmes = filter(_is_readme, documents)
    return min(readmes, key=lambda each: (each.id.count("/"), len(each.id)), default=None)


def _chosen(documents: Sequence[Document], codebase: Codebase, focus: Focus) -> list[Document]:
    """The documents to open, the README first. A repository's other files must be docs that the task or user names."""
    asked, named, readme = set(terms(focus.query)), codebase.repository.named, _readme(documents)
    passed_over = {
        file.document.id
        for file in codebase.files
        if file.role != "docs" or not (file.path in named or set() < set(terms(file.stem)) <= asked)
    }
    first = [readme] if readme else []
    others = [each for each in documents if each.id not in passed_over and each is not readme]
    # If there are too many, an evenly spaced sample says more than the first few would.
    return [*first, *others[:: 1 + len(others) * _TOKENS_A_DOCUMENT // (focus.budget + _TOKENS_A_DOCUMENT)]]


def _read(document: Document, focus: Focus, engine: Engine) -> DocumentSection:
    reading = read(document.text, Focus("", focus.budget, json_depth=focus.json_depth), path=document.path)
    cut_oversized(reading, max(focus.budget // 2, 1), engine.tokenizer)
    return DocumentSection(document, reading)


def _is_telling(section: DocumentSection, index: int) -> bool:
    """False for a badge, a link, a README's licence, and a line of a long example, which needs its closing fence."""
    unit, text, shown = section.reading.units[index], section.document.text, section.show(index).strip()
    before = text[max(0, unit.start - SAMPLE) : unit.start]
    is_link = before.rfind("<a ") > before.rfind("</a>") or not any(map(str.isalnum, _LINK_OR_TAG.sub("", shown)))
    is_fence = shown.startswith("```") and "\n" not in shown
    is_licence = _is_readme(section.document) and any("licen" in section.show(need).lower() for need in unit.needs)
    return not (is_link or is_fence or is_licence) and all(need < index for need in unit.needs)


def _folders(documents: Sequence[Document]) -> list[Item]:
    """Two notes: the top folders, and their largest subfolders. Subfolders of tests and the like are skipped."""
    paths = [path.split("/") for path in dict.fromkeys(str(each.source.metadata.get("path", "")) for each in documents)]
    sizes = Counter("/".join(parts[:depth]) for parts in paths for depth in range(len(parts)))
    top = max((folder for folder in sizes if sizes[folder] == len(paths)), key=len, default="")
    # Of a chain of folders that hold the same files, only the innermost is listed.
    chained = {parent for folder in sizes if sizes[parent := folder.rpartition("/")[0]] == sizes[folder]}
    outer: dict[str, str] = {}
    inner = []
    for folder, size in sizes.most_common():
        name = folder.removeprefix(top).lstrip("/")
        is_hidden = "/." in f"/{name}" or folder_role(name.rpartition("/")[0]) is not None
        if len(folder) > len(top) and folder not in chained and not is_hidden:
            entry = f"{name}/ ({counted(size, 'file')})"
            # A folder holds more files than any inside it, so it comes first.
            if outer.setdefault(name.partition("/")[0], entry) != entry:
                inner.append(entry)
    opening = f"folders in {top}/:" if top else "folders:"
    return [*listing(opening, list(outer.values()), most=_MOST_FOLDERS), *listing("the largest inside those:", inner)]
