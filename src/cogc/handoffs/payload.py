"""Report items as sections for `pack`, and the kept sentences as a payload in JSON or text."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from textwrap import shorten
from typing import Any, Literal

from cogc.compiler.pack import Kept, Section
from cogc.handoffs import marks, wording
from cogc.handoffs.expansion import StageReport
from cogc.handoffs.items import DETAILS_KEY, Record, ReportItem, Sentence, shaped
from cogc.handoffs.outline import ReportBlock
from cogc.handoffs.routing import BY_FILE, NOTES, SINGLE
from cogc.handoffs.stages import Field
from cogc.language.failures import ERROR_WORD, is_test_summary
from cogc.readers.units import Reading, Unit
from cogc.text.markers import GAP, quote
from cogc.text.paths import listed_files, longest_forms, paths, references, without_folders
from cogc.text.values import exact_values
from cogc.text.words import stems, words

Format = Literal["json", "text"]

# Writers put what matters first, so worth falls with the place in a section and among an item's details.
_LATER_ITEM, _LATER_DETAIL = 0.2, 0.15
# A field that is one text is a headline: its opening is worth much, and more of it little.
_LATER_TEXT = 1.0
# Names, numbers and paths are what the next stage cannot guess.
_EXACT_VALUE, _MOST_VALUES = 0.15, 4
# What must change, what must not, and what went wrong count for more than what is only described.
_ORDER, _BOUNDARY, _FAILURE, _WANTED = 0.5, 1.5, 0.4, 4
# A path is paid for anyway, so a sentence that says what the file is for gains this much a token of the path.
_PATH = 0.4
# A section's handle tells the reader what else there is.
_HANDLE, _SHORTEST_SECTION = 0.3, 8
# This is below 1, so that of two equally dense sentences the shorter wins.
_LENGTH_EXPONENT = 0.9
# A label of up to this many words is worth nothing without what follows it.
_LONGEST_LABEL = 10
# In characters. A handle costs as much as a short sentence, so a task that lacks less than this only gets a gap mark.
_WORTH_A_HANDLE = 300
# In characters. A section of notes up to this long is shown whole or not at all.
_SHORT_NOTES = 450
# In characters. A heading that is named as left out is cut to this.
_LONGEST_HEADING = 40
_MAY_BE_PATH = re.compile(r"`[^` ./]*+[./]")
# A task or a rule that the report does not number gets an id with this prefix.
_ID_PREFIX = {"tasks": "D", "rules": "N"}


class _Sentences(Reading):
    flowing = True

    def __init__(self, texts: Sequence[str], needs: Iterable[int | None]) -> None:
        spans = zip(accumulate((len(text) + 1 for text in texts), initial=0), texts, needs, strict=False)
        units = [Unit(at, at + len(text), needs=() if need is None else (need,)) for at, text, need in spans]
        super().__init__(" ".join(texts), units)


@dataclass(frozen=True)
class _Element:
    """An item, the value of its own words, and the handle of its whole text."""

    item: ReportItem
    value: Any
    handle: str


class PayloadLayout:
    """Everything that could go into one payload, and the payload for any choice of it."""

    gap_cost = 4

    def __init__(
        self, fields: Mapping[str, Field], reports: Sequence[StageReport], frame: Record, form: Format
    ) -> None:
        self.fields, self.reports, self.frame, self.form = fields, reports, frame, form
        named = _references(report.tree for report in reports)
        self.fullest = longest_forms(path for path, _ in named)
        # Each path in its fullest form, with the first lines that the report points at.
        self.paths: dict[str, str] = {}
        for path, lines in named:
            self.paths[self.fullest[path]] = self.paths.get(self.fullest[path]) or lines
        self.elements: dict[Section, _Element] = {}
        # How many of the headings that are left out may be named. The others are counted.
        self.most_headings = 0
        self.left_behind: Counter[str] = Counter()
        # The handle and the title of each long section.
        self.handles: dict[Section, tuple[str, str]] = {}
        for report, node in [(each, node) for each in reports for node in each.tree.children]:
            if node.kind == "heading" and node.last - node.first >= _SHORTEST_SECTION:
                text = f'"{report.handle(node)}":"{node.text}",'
                self.handles[Section(_Sentences([text], [None]), [_HANDLE * _size(text)])] = (
                    report.handle(node),
                    node.text,
                )
        self._under: dict[ReportItem, list[str]] = {}
        self._said: dict[Hashable, tuple[str, bool]] = {}

    @property
    def sections(self) -> list[Section]:
        return [*self.elements, *self.handles]

    def add(self, items: Sequence[ReportItem], report: StageReport) -> None:
        """Offer a report's items, less those that say what has been said."""
        places: Counter[tuple[str, str]] = Counter()
        self.left_behind.update(item.field for item in items if not item.sentences)
        items = [item for item in items if item.sentences]
        new = [item for item in items if not self._is_repeat(item, self.fields[item.field].shape, report.name)]
        for item in _notes_by_section(new):
            spec = self.fields[item.field]
            later = 0 if spec.shape in (*BY_FILE, "tasks") else _LATER_ITEM
            later = _LATER_TEXT if spec.shape == "text" and not is_test_summary(item.text) else later
            group = item.field, "" if item.field == NOTES else item.section
            rate = spec.worth / (1 + later * places[group])
            places[group] += 1
            self._offer(item, spec.shape, rate, report)

    def _is_repeat(self, item: ReportItem, shape: str, report: str) -> bool:
        said = " ".join(each.text or str(each.node.first) for each in item.sentences)
        # "id: string" under two endpoints is two facts.
        scope = item.section if shape == "sections" and item.field != NOTES else ""
        key = (scope, item.node.done, *words(said), *exact_values(said), *(c for c in said if c in "<>=!≤≥✅❌✓✗"))
        earlier, was_required = self._said.get(key, ("", False))
        # One plan may well have "Run the tests" as a step of every task.
        if earlier and (earlier != report or shape != "tasks") and was_required >= item.required:
            return True
        self._said[key] = (report, item.required)
        return False

    def _offer(self, item: ReportItem, shape: str, rate: float, report: StageReport) -> None:
        for each in item.sentences if shape != "tasks" else ():
            each.text = each.text or f"[code: {report.handle(each.node)}]"
        value = shaped(item, shape)
        for key in ("file", "path") if isinstance(value, dict) else ():
            if key in value:
                value[key] = self.fullest.get(value[key], value[key])
        texts = [json.dumps(value, ensure_ascii=False), *(_detail(each, value) for each in item.sentences[1:])]
        later = 0 if item.field == NOTES else _LATER_TEXT / 2 if shape == "text" else _LATER_DETAIL
        worths = [rate * _worth(each) / (1 + later * n) for n, each in enumerate(item.sentences)]
        section = Section(
            _Sentences(texts, (each.needs for each in item.sentences)),
            [worth if text else 0 for worth, text in zip(worths, texts, strict=True)],
            heading=f"{item.field} {item.section if shape == 'sections' else ''}",
            required=[n for n, each in enumerate(item.sentences) if each.required],
            covers={
                n: tuple((path, _PATH * len(path) / 4) for path in paths(text) if path in self.paths)
                for n, text in enumerate(texts)
            },
        )
        self.elements[section] = _Element(item, value, report.handle(item.node))

    def payload(self, kept: Kept) -> Record:
        """Each field that has something in it, in the transition's order. `a.b` is the key `b` of the object `a`."""
        shown: dict[str, list[tuple[ReportItem, Any]]] = {name: [] for name in self.fields}
        for section, element in self.elements.items():
            if section in kept:
                shown[element.item.field].append((element.item, self._value(section, kept[section])))
        payload = dict(self.frame)
        for name, values in shown.items():
            if values:
                outer, _, inner = name.partition(".")
                holder = payload.setdefault(outer, {}) if inner else payload
                holder[inner or outer] = _gather(self.fields[name].shape, values)
        present = set(paths("\n".join(strings(payload))))
        absent = {path: f"{path}:{at}" if at else path for path, at in self.paths.items() if path not in present}
        # A path that stands under a task goes with that task, the innermost first.
        for name in (name for name, field in self.fields.items() if field.shape == "tasks" and shown[name]):
            outer, _, inner = name.partition(".")
            records = payload[outer][inner] if inner else payload[outer]
            for (item, _), record in reversed(list(zip(shown[name], records, strict=True))):
                if named := [absent.pop(path) for path in self._paths_under(item) if path in absent]:
                    record["mentions"] = named
        payload["other_paths"] = list(absent.values())
        payload["left_out"] = self._left_out(kept)
        payload["none_found"] = self.absent
        payload["expandable"] = {report.name: "the full report" for report in self.reports}
        payload["expandable"] |= dict(pair for section, pair in self.handles.items() if section in kept)
        return {name: value for name, value in payload.items() if value or value == 0}

    def _left_out(self, kept: Kept) -> Record:
        """How many more items each field has, and the headings whose text is absent. Gaps in an item have a mark."""
        shown: set[ReportBlock] = set()
        cut: list[_Element] = []
        for section, element in self.elements.items():
            if section in kept:
                shown.update(element.item.sentences[n].node for n in kept[section])
            elif any(section.worths) and self.fields[element.item.field].shape not in SINGLE:
                cut.append(element)
        counts = self.left_behind + Counter(each.item.field for each in cut)
        lost = {each.item.node: each.item.field for each in cut}
        found = [each for report in self.reports for each in _lost_headings(report.tree, shown, lost)]
        # The longest are named, in the report's order.
        longest = set(sorted(found, key=lambda node: node.first - node.last)[: self.most_headings])
        titles = list(dict.fromkeys(_short_heading(node.text) for node in found if node in longest))
        if len(found) > len(longest):
            titles.append(f"{len(found) - len(longest)} more")
        said = {name: f"{counts[name]} more" for name in self.fields if counts[name] and not (titles and name == NOTES)}
        return {**said, "sections": titles} if titles else said

    def _paths_under(self, item: ReportItem) -> list[str]:
        if item not in self._under:
            # A task that is one sentence of a paragraph does not own the rest of it.
            own = [item.node] if item.node.children else []
            self._under[item] = [self.fullest.get(path, path) for path, _ in _references(own)]
        return self._under[item]

    def render(self, kept: Kept) -> str:
        payload = self.payload(kept)
        if self.form == "json":
            return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
        return "\n".join(_field_text(name, value) for name, value in payload.items())

    @cached_property
    def absent(self) -> list[str]:
        """What no report has any sign of, so that the reader does not take it for something that was cut."""
        nodes = [node for report in self.reports for node in report.tree.walk()]
        finds = {find for element in self.elements.values() for find in self.fields[element.item.field].finds}
        may_forbid = "prohibitions" in finds or any(wording.BOUNDARY.search(node.text) for node in nodes)
        may_check = "checks" in finds or any(
            node.kind == "code" or any(map(wording.command_purpose, wording.CODE_SPAN.findall(node.text)))
            for node in nodes
            if node.kind != "code" or marks.is_script(node) or not node.cells["language"]
        )
        may_name = self.paths or any(_MAY_BE_PATH.search(node.text) for node in nodes)
        has_rules = any(field.shape == "rules" for field in self.fields.values())
        found = {"file paths": may_name, "prohibitions": may_forbid or not has_rules, "check commands": may_check}
        return [name for name, is_found in found.items() if not is_found]

    def _value(self, section: Section, kept: Sequence[int]) -> Any:
        element = self.elements[section]
        item, value, shape = element.item, element.value, self.fields[element.item.field].shape
        if shape in SINGLE:
            return value
        if not isinstance(value, dict):
            return _joined(value, item, section, kept)
        key = DETAILS_KEY.get(shape, "details")
        # A step needs no mark or handle of its own, since those of its task's heading serve it too.
        record = value | {key: _joined(value[key], item, section, kept)}
        if shape != "tasks" or item.is_step:
            return record
        cut = [each for n, each in enumerate(item.sentences) if n not in kept and (section.show(n) or not each.text)]
        has_steps = item.node.kind == "heading" and len(list(item.node.walk())) > len(item.sentences)
        if has_steps or sum(len(each.text or each.node.text) for each in cut) > _WORTH_A_HANDLE:
            return record | {"more": element.handle}
        return record | {key: record[key] or GAP * bool(cut)}


def strings(value: Any) -> Iterable[str]:
    """Every key and every value in a payload."""
    if isinstance(value, dict):
        return (text for key, each in value.items() for text in (key, *strings(each)))
    return (text for each in value for text in strings(each)) if isinstance(value, list) else (str(value),)


def _references(trees: Iterable[ReportBlock]) -> list[tuple[str, str]]:
    """Every file that the blocks name in prose or in a listing. Other paths in code are imports and samples."""
    found: list[tuple[str, str]] = []
    for node in (node for tree in trees for node in tree.walk()):
        if node.kind != "code" or node.cells["language"] in ("markdown", "md"):
            found += references(node.text)
        else:
            found += [(path, "") for _, path, _ in listed_files(node.text)]
    return without_folders(found)


def _lost_headings(
    node: ReportBlock, shown: Set[ReportBlock], lost: Mapping[ReportBlock, str]
) -> Iterator[ReportBlock]:
    """The outermost headings of which nothing is shown, and those whose own notes are not."""
    for heading in (child for child in node.children if child.kind == "heading"):
        if shown.isdisjoint(heading.walk()):
            yield from [heading] * any(each in lost for each in heading.walk())
            continue
        if any(lost.get(child) == NOTES for child in heading.children):
            yield heading
        yield from _lost_headings(heading, shown, lost)


def _short_heading(title: str) -> str:
    return shorten(title, _LONGEST_HEADING, placeholder="…").lstrip("…") or title[:_LONGEST_HEADING]


def _notes_by_section(items: Sequence[ReportItem]) -> Iterator[ReportItem]:
    """The items, with each section's notes joined into one. Sentences picked from all over a section tell no story."""
    for section, run in groupby(
        items, lambda item: item.section if item.field == NOTES and not item.required else None
    ):
        group = list(run)
        if section is None:
            yield from group
            continue
        joined: list[Sentence] = []
        for item in group:
            start = len(joined)
            joined += [
                replace(each, needs=start + each.needs if each.needs is not None else 0) for each in item.sentences
            ]
        if sum(len(each.text) for each in joined) <= _SHORT_NOTES:
            joined = [replace(each, needs=(n + 1) % len(joined)) for n, each in enumerate(joined)]
        yield replace(group[0], sentences=joined)


def _size(text: str) -> float:
    return float((len(text) / 4 + 1) ** _LENGTH_EXPONENT)


def _worth(sentence: Sentence) -> float:
    text = sentence.text
    is_lead_in = text.endswith(":") or (sentence.node.leads and sentence.node.text.endswith(text))
    if is_lead_in and not sentence.wanted and len(text.split()) <= _LONGEST_LABEL:
        return 0
    if sentence.node.kind == "code":
        return _size(text)
    return _size(text) * (
        1
        + _WANTED * sentence.wanted
        + _EXACT_VALUE * min(_MOST_VALUES, len(exact_values(text)))
        + _ORDER * wording.is_order(text)
        + _BOUNDARY * bool(wording.BOUNDARY.search(text))
        + _FAILURE * bool(ERROR_WORD.search(text.lower()))
    )


def _detail(sentence: Sentence, value: Any) -> str:
    """A detail, less what the item's record already says: nothing is left of "File: a.py"."""
    label, said = sentence.node.labelled
    if not isinstance(value, dict) or not said or not sentence.text.startswith(f"{label}:"):
        return sentence.text
    if label.lower() in wording.PLAIN_LABELS:
        return sentence.text[len(label) + 1 :].strip()
    held = set(words(" ".join(map(str, value.values()))))
    is_column = any(label.lower() in names for names in wording.COLUMNS.values())
    return "" if is_column and all(word in held or word[1:] in held for word in words(said)) else sentence.text


def _joined(opening: str, item: ReportItem, section: Section, kept: Sequence[int]) -> str:
    """An item's opening and its kept details. Each gap shows, as does a list or code that a colon announces in vain."""
    text, skipped, opens = opening, False, True
    for index, sentence in list(enumerate(item.sentences))[1:]:
        if index in kept and (shown := section.show(index)):
            is_closed = text.endswith(tuple(".:;!?。：")) or sentence.node is item.sentences[index - 1].node
            is_under = item.field != NOTES or sentence.node in item.node.children
            joint = f" {GAP} " if skipped else " " if is_closed or not text else ": " if opens and is_under else "; "
            text, skipped, opens = (text + joint + shown).lstrip(), False, False
        elif section.show(index) or not sentence.text:
            skipped = True
    return f"{text} {GAP}" if text and (skipped or text.endswith(":")) else text


def _gather(shape: str, shown: Sequence[tuple[ReportItem, Any]]) -> Any:
    values = [value for _, value in shown]
    if shape in SINGLE:
        return values[0]
    if shape == "text":
        return " ".join(value if value[-1] in ".,:;!?。]" else f"{value};" for value in values).removesuffix(";")
    if shape == "sections":
        sections: dict[str, list[str]] = {}
        for item, value in shown:
            sections.setdefault(item.section or "general", []).append(value)
        return sections
    if shape in _ID_PREFIX:
        _number(shown, _ID_PREFIX[shape])
    values = _by_file(values) if shape in BY_FILE else values
    return [{k: v for k, v in each.items() if v != ""} if isinstance(each, dict) else each for each in values]


def _number(shown: Sequence[tuple[ReportItem, Record]], prefix: str) -> None:
    """Give each record an id of its own. A step is named after its task, since every task has a "Step 1"."""
    ids: dict[ReportItem | None, str] = {}
    steps: Counter[str | None] = Counter()
    given, used = {record["id"] for _, record in shown}, set()
    for place, (item, record) in enumerate(shown, 1):
        name, parent = record["id"], ids.get(item.parent)
        steps[parent] += 1
        if parent and (not name or name.startswith("Step") or name in used):
            name = f"{parent}/{name or steps[parent]}"
        if not name or name in used:
            name = f"{prefix}{place}" + "b" * (f"{prefix}{place}" in given)
        used.add(name)
        record["id"] = ids[item] = name


def _by_file(records: list[Record]) -> list[Record]:
    """One record a file, with all that was said about it."""
    merged: dict[str, Record] = {}
    for record in records:
        held = merged.setdefault(next(iter(record.values())), record)
        for key, value in record.items():
            if held[key] == "":
                held[key] = value
            elif key in ("details", "changes", "target_lines") and not _says(held[key], value):
                held[key] += f" {value}" if held[key].endswith(".") else f"; {value}"
    return list(merged.values())


def _says(held: str, value: str) -> bool:
    """Whether a text has all the words of another, in whatever tense."""
    return set(stems(words(value))) <= set(stems(words(held)))


def _field_text(name: str, value: Any) -> str:
    """Only a field's name starts a line, so a report's words cannot pass for one, nor for a marker."""
    text = "\n".join(line.replace("\n", "\n    ") for line in _lines(name, value, ""))
    first, line_end, rest = text.partition("\n")
    return first + line_end + quote(rest)


def _lines(name: str, value: Any, indent: str) -> list[str]:
    if isinstance(value, dict):
        return [f"{indent}{name}:", *(line for key, each in value.items() for line in _lines(key, each, indent + " "))]
    if isinstance(value, list):
        return [f"{indent}{name}:", *(f"{indent}- {_record_text(each)}" for each in value)]
    return [f"{indent}{name}: {value}"]


def _record_text(value: Any) -> str:
    if not isinstance(value, dict):
        return str(value)
    first, *rest = value.items()
    return " | ".join([str(first[1]), *(f"{key}: {', '.join(strings(each))}" for key, each in rest)])
