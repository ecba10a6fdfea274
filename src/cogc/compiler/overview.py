"""The shape of the whole, for a task that little or nothing matches: openings, sections, folders and definitions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cogc.compiler.classify import Document
from cogc.compiler.pack import CHARACTERS_A_TOKEN, Share, cut_oversized
from cogc.compiler.plugins import Engine
from cogc.compiler.repository import shape
from cogc.compiler.repository.calls import in_turn
from cogc.compiler.repository.codebase import Codebase
from cogc.compiler.sections import DocumentSection, Item, Place, Scores, best_first, listing, note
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


class _Reserved:
    """The fraction that each part gets of what the parts before it left."""

    opening = 0.25
    manifest = 0.2
    folders = 0.25
    entry_points = 0.3
    definitions = 0.5
    largest_files = 0.5
    other_openings = 0.8
    headings = 0.5


def subject_terms(task_terms: Iterable[str]) -> set[str]:
    """The terms of a task that could point at a part of the sources."""
    return set(task_terms) - _REQUEST_TERMS


def project_name(documents: Sequence[Document]) -> str:
    """The first word of the README's title, in lower case."""
    readme = _readme(documents)
    title = _TITLE.search(readme.text, 0, SAMPLE) if readme else None
    return (title[1] or title[2]).lower() if title else ""


def with_note(matches: Scores, focus: Focus) -> Scores:
    """The same scores under the overview's heading, and the note that says why."""
    shares = [Share(note(_NOTE), 1.0)] if focus.query else []
    return replace(matches, shares=[*shares, *matches.shares], is_overview=True)


def overview(
    documents: Sequence[Document], codebase: Codebase, matches: Scores, fraction: float, focus: Focus, engine: Engine
) -> Scores:
    """The overview of these documents. The little that `matches` the task gets this fraction of the budget."""
    matches = matches if fraction else Scores([])
    known = {each.document.source.id: each for each in matches.sections}
    shares = [Share(best_first(matches.sections), fraction)]
    chosen = _chosen(documents, codebase, focus)
    sections = [known.get(each.source.id) or _read(each, focus, engine) for each in chosen]
    headings = [_headings(section) for section in sections]
    size = _Reserved.opening * CHARACTERS_A_TOKEN * focus.budget
    openings = [_opening(section, 0, size) for section in sections]
    asked = set(terms(focus.query))
    for section, index in in_turn(headings):
        # "Explain the architecture" means the section of that name, if there is one.
        if set() < set(terms(section.show(index))) <= asked:
            shares.append(Share(_opening(section, index, size), _Reserved.opening))
    shares += [Share(opening, _Reserved.opening) for opening in openings[:1]]
    folders = Share(_folders(documents), _Reserved.folders)
    rest = in_turn(map(_breadth_first, sections, headings))
    if codebase.files:
        manifest = [place for place in shape.manifest(codebase) if place[0].document.source.id not in known]
        shares += [Share(manifest, _Reserved.manifest), folders]
        shares.append(Share(shape.entry_points(codebase, project_name(documents)), _Reserved.entry_points))
        shares.append(Share(shape.most_used(codebase), _Reserved.definitions))
        shares.append(Share(shape.largest_files(codebase), _Reserved.largest_files))
    else:
        shares += [folders, Share(in_turn(opening[:2] for opening in openings[1:]), _Reserved.other_openings)]
    shares += [Share(in_turn(headings), _Reserved.headings), Share(rest, 1.0)]
    in_order = dict.fromkeys([*sections, *matches.sections])
    return with_note(Scores(list(in_order), shares, matches.further), focus)


def _is_readme(document: Document) -> bool:
    return document.source.id.rpartition("/")[2].lower().startswith("readme")


def _readme(documents: Sequence[Document]) -> Document | None:
    readmes = filter(_is_readme, documents)
    return min(readmes, key=lambda each: (each.source.id.count("/"), len(each.source.id)), default=None)


def _chosen(documents: Sequence[Document], codebase: Codebase, focus: Focus) -> list[Document]:
    """The documents to open, the README first. Beside code the others are only those that the task or user names."""
    if codebase.files:
        asked, files = set(terms(focus.query)), {each.document.source.id: each for each in codebase.files}
        named = codebase.repository.named
        others = [each for each in documents if each.source.id not in files]
        for file in codebase.files:
            if file.role == "docs" and (file.path in named or set() < set(terms(file.stem)) <= asked):
                others.append(file.document)
    else:
        others = list(documents)
    first = [each for each in [_readme(documents)] if each]
    others = [each for each in others if all(each is not readme for readme in first)]
    # Of too many pages or files, a sample from start to end says more than the first few.
    return [*first, *others[:: 1 + len(others) * _TOKENS_A_DOCUMENT // (focus.budget + _TOKENS_A_DOCUMENT)]]


def _read(document: Document, focus: Focus, engine: Engine) -> DocumentSection:
    path = str(document.source.metadata.get("path", document.source.id))
    reading = read(document.text, Focus("", focus.budget, json_depth=focus.json_depth), path=path)
    cut_oversized(reading, max(focus.budget // 2, 1), engine.tokenizer)
    return DocumentSection(document, reading, [0.0] * len(reading.units))


def _is_telling(section: DocumentSection, index: int) -> bool:
    """False for a badge, a link, a README's licence, and a line of a long example, which needs its closing fence."""
    unit, text, shown = section.reading.units[index], section.document.text, section.show(index).strip()
    before = text[max(0, unit.start - SAMPLE) : unit.start]
    is_link = before.rfind("<a ") > before.rfind("</a>") or not any(map(str.isalnum, _LINK_OR_TAG.sub("", shown)))
    is_fence = shown.startswith("```") and "\n" not in shown
    is_licence = _is_readme(section.document) and any("licen" in section.show(need).lower() for need in unit.needs)
    return not (is_link or is_fence or is_licence) and all(need < index for need in unit.needs)


def _by_weight(section: DocumentSection) -> list[Place]:
    """The units in the order of their reader's own weights."""
    weighed = DocumentSection(section.document, section.reading, [unit.weight for unit in section.reading.units])
    return [(section, index) for _, index in best_first([weighed])]


def _opening(section: DocumentSection, first: int, size: float) -> list[Place]:
    """About `size` characters of prose from a unit on."""
    if not section.reading.flowing:
        return _by_weight(section)
    places: list[Place] = []
    for index in range(first, len(section.scores)):
        if _is_telling(section, index):
            if (size := size - len(section.show(index))) < 0 and len(places) > 1:
                break
            places.append((section, index))
    return places


def _headings(section: DocumentSection) -> list[Place]:
    """A document's headings, level by level."""
    if not section.reading.flowing:
        return []
    index_at = {unit.start: index for index, unit in reversed(list(enumerate(section.reading.units)))}
    found = [each for each in outline(section.document.text) if each.kind == "heading" and each.start in index_at]
    indices = (index_at[each.start] for each in sorted(found, key=lambda each: each.level))
    return [(section, index) for index in indices if _is_telling(section, index)]


def _breadth_first(section: DocumentSection, headings: Sequence[Place]) -> list[Place]:
    """The first sentence under each heading, then the second under each, and so on."""
    if not section.reading.flowing:
        return _by_weight(section)
    starts, depth, depths = {index for _, index in headings}, 0, {}
    for index in range(len(section.scores)):
        if index in starts:
            depth = 0
        elif _is_telling(section, index):
            depths[index] = depth = depth + 1
    return [(section, index) for index in sorted(depths, key=depths.__getitem__)]


def _folders(documents: Sequence[Document]) -> list[Item]:
    """A note of the top folders with their numbers of files, and then one for each folder that holds many files."""
    paths = [path.split("/") for path in dict.fromkeys(str(each.source.metadata.get("path", "")) for each in documents)]
    sizes = Counter("/".join(parts[:depth]) for parts in paths for depth in range(len(parts)))
    children: dict[str, list[str]] = {}
    for folder, _ in sizes.most_common():
        if folder and not folder.rpartition("/")[2].startswith("."):
            children.setdefault(folder.rpartition("/")[0], []).append(folder)

    def skip_chain(folder: str) -> str:
        """The innermost folder that holds all of this one's files."""
        inner = children.get(folder, [])
        return skip_chain(inner[0]) if inner and sizes[inner[0]] == sizes[folder] else folder

    waiting, places = [skip_chain("")], []
    for parent in waiting:
        inner = list(map(skip_chain, children.get(parent, ())))
        names = [f"{each.removeprefix(parent).lstrip('/')}/ ({counted(sizes[each], 'file')})" for each in inner]
        places += listing(f"folders in {parent}/:" if parent else "folders:", names, most=2 * len(sizes).bit_length())
        waiting += [each for each in inner if sizes[each] ** 2 > 2 * len(paths) and folder_role(each) in (None, "docs")]
    return places
