"""Report items as sections for `pack`, and the kept sentences as a payload in JSON or text."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from textwrap import shorten
from typing import Any, Literal

from cogc.compiler.pack import CHARACTERS_A_TOKEN, Kept, Section, Share
from cogc.compiler.reports import StageReport
from cogc.handoffs import wording
from cogc.handoffs.items import BY_FILE, DETAILS_KEY, SINGLE, Record, ReportItem, Sentence, in_context, shaped
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.stages import NOTES, Field
from cogc.readers.prose import ProseReading
from cogc.readers.units import Unit
from cogc.text.markers import GAP, quote
from cogc.text.paths import listed_files, longest_forms, paths, references, without_folders
from cogc.text.values import exact_values
from cogc.text.words import words

Format = Literal["json", "text"]


@dataclass(frozen=True)
class _Weights:
    """The factors that, multiplied by a field's `worth`, give a sentence's score."""

    # Prose paragraphs score lower than lists, commands and code.
    prose: float = 0.5
    # A sentence with a name, number or path scores higher, since the next stage cannot guess those.
    exact_value: float = 1.3
    # Writers put what matters first, so a score is divided by 1 plus this for each sentence before it in its section.
    decay: float = 0.15
    # A score grows as the length to this power, so that a long block of code does not crowd out many short lines.
    length_exponent: float = 0.85


_WEIGHTS = _Weights()
# In characters. A section this short is included whole if a sentence refers to it. A longer sentence is no opening.
_SHORT_SECTION = 600
# In characters. Headings in `left_out` are cut to this, and a paragraph this short is a last choice for an opening.
_LONGEST_HEADING = 40
_BOXES = {None: "", False: "[ ] ", True: "[x] "}
# A task or a rule that the report does not number gets an id with this prefix.
_ID_PREFIX = {"tasks": "D", "rules": "N"}


class PayloadLayout:
    """Everything that could go into one payload, and the payload for any choice of it.

    Attributes:
        section: All the sentences as units for `pack`.
        openings: The sentences that get the budget first: the first of each section, field and task, and each that
            reports a failure.
        most_headings: How many of the headings that are left out may be named. The others are counted.
    """

    gap_cost = 3

    def __init__(
        self,
        fields: Mapping[str, Field],
        reports: Sequence[tuple[StageReport, ReportBlock, Sequence[ReportItem]]],
        frame: Record,
        format: Format,
    ) -> None:
        self.fields, self.frame, self.format, self.most_headings = fields, frame, format, 0
        self.trees = {report.name: tree for report, tree, _ in reports}
        named = _references(self.trees.values())
        self.fullest = longest_forms(path for path, _ in named)
        # Maps each path, in its fullest spelling, to the first line numbers that the report gives for it.
        self.paths: dict[str, str] = {}
        for path, lines in named:
            self.paths[self.fullest[path]] = self.paths.get(self.fullest[path]) or lines
        # Maps each item to its record or single value, or to None if it is shown as plain text.
        self.values: dict[ReportItem, Any] = {}
        # Maps each task to the handle of its lines and the paths that they name.
        self.tasks: dict[ReportItem, tuple[str, list[str]]] = {}
        # Maps each top-level task to a list of itself and its steps, all of which its handle covers.
        self.steps: dict[ReportItem, list[ReportItem]] = {}
        self.by_heading: dict[ReportBlock, list[Sentence]] = {}
        said: dict[Hashable, tuple[str, bool]] = {}
        for report, tree, items in reports:
            new = [item for item in items if not _is_repeat(item, fields[item.field].shape, report.name, said)]
            for item in new:
                self._add(item, report)
            self.by_heading |= _by_heading(tree, new)
        self.sentences = [sentence for item in self.values for sentence in item.sentences]
        self.index = {sentence: number for number, sentence in enumerate(self.sentences)}
        self._follow_references()
        self.section = self._section()
        self.openings = self._openings()

    def _add(self, item: ReportItem, report: StageReport) -> None:
        shape = self.fields[item.field].shape
        value = self.values[item] = shaped(item, shape)
        for key in ("file", "path"):
            if isinstance(value, dict) and key in value:
                value[key] = self.fullest.get(value[key], value[key])
        for sentence in item.sentences:
            sentence.text = sentence.text or f"[code: {report.handle(sentence.node.first, sentence.node.last)}]"
        for before, sentence in pairwise(item.sentences):
            if value is not None:
                sentence.needs.append(item.sentences[0])
                sentence.text = _detail(sentence, value)
            # A heading, or a line that introduces a list, is shown only with the first block under it.
            introduces = before.node.introduces or before.node.kind == "heading"
            if introduces and not before.required and sentence.node in before.node.children[:1]:
                before.needs.append(sentence)
        if shape == "tasks":
            named = [self.fullest.get(path, path) for path, _ in _references([item.node])]
            self.tasks[item] = report.handle(item.node.first, item.node.last), named
            self.steps.setdefault(item.outermost, []).append(item)

    def _follow_references(self) -> None:
        """Make a sentence depend on the section that it refers to, or on the start and code of a long section."""
        headings = list(self.by_heading)
        targets = wording.heading_references([each.text for each in headings])
        said = [(each, each.text) for each in self.sentences if each.node.kind not in ("heading", "code")]
        said += [(item.sentences[0], item.context) for item in self.values if item.context not in item.section]
        links: list[tuple[Sentence, list[Sentence]]] = []
        for sentence, text in said:
            for heading in (headings[targets[phrase]] for phrase in wording.phrases(text) if phrase in targets):
                needed = self.by_heading[heading]
                # If the heading is itself an item, such as a task or an issue, it is enough to show the heading.
                if needed and needed[0].node is heading:
                    needed = needed[:1]
                elif sum(len(each.text) for each in needed) > _SHORT_SECTION:
                    code = [each for each in needed if each.node.kind == "code" and len(each.text) <= _SHORT_SECTION]
                    needed = [needed[0], *code[:1]]
                links.append((sentence, needed))
        # References are followed one step, or a chain of them would bring the whole report.
        brought = {each for _, needed in links for each in needed}
        for sentence, needed in links:
            if sentence.required or sentence not in brought:
                sentence.needs += needed

    def _section(self) -> Section:
        """The input to `pack`: a unit per sentence, then one per field or section name, so that names are counted."""
        texts, scores, needs = list[str](), list[float](), list[tuple[int, ...]]()
        names: dict[str, int] = {}
        places: Counter[tuple[str, str]] = Counter()
        for item, value in self.values.items():
            field = self.fields[item.field]
            name = f"{item.field} {item.section}" if field.shape == "sections" else item.field
            names.setdefault(name, len(self.index) + len(names))
            # The details of a late task or file count as much as those of an early one.
            start = 0 if field.shape in (*BY_FILE, "tasks") else places[item.field, item.section]
            places[item.field, item.section] += len(item.sentences) if field.shape == "text" else 1
            for place, sentence in enumerate(item.sentences, start):
                is_value = value is not None and sentence is item.sentences[0]
                texts.append(json.dumps(value, ensure_ascii=False) if is_value else sentence.text)
                scores.append(0 if item.left_behind else field.worth * _score(sentence) / (1 + _WEIGHTS.decay * place))
                needs.append((names[name], *(self.index[each] for each in sentence.needs if each in self.index)))
        texts += names
        units, start = [], 0
        for text, needed in zip_longest(texts, needs):
            units.append(Unit(start, start + len(text), needs=needed or ()))
            start += len(text) + 1
        required = [number for sentence, number in self.index.items() if sentence.required]
        return Section(ProseReading(" ".join(texts), units), [*scores, *(0.0 for _ in names)], required=required)

    def _openings(self) -> Share:
        by_field: dict[str, list[Sentence]] = {name: [] for name in self.fields}
        for item in self.values:
            by_field[item.field] += item.sentences
        groups = [
            *by_field.values(),
            *(self.by_heading[each] for tree in self.trees.values() for each in _main_sections(tree)),
        ]
        if any("unfinished" in field.finds for field in self.fields.values()):
            groups += [[each] for each in self.index if each.node.kind != "code" and wording.reports_failure(each.text)]
        for item in self.values:
            if item.node.kind == "heading" and item.required:
                groups.append([each for each in item.sentences[1:] if not each.required])
        # Numbered sections are a series, such as ranked causes, which misleads if some of it is missing.
        groups += [held for heading, held in self.by_heading.items() if wording.NUMBERING.match(heading.text)]
        openings, scores = [], self.section.scores
        for group in groups:
            offered = [each for each in group if scores[self.index[each]] and len(each.text) <= _SHORT_SECTION]
            # A line such as "Date: 3 May" or "Severity: high" does not say what a section is about, so it is skipped.
            telling = [each for each in offered if len(each.text) > _LONGEST_HEADING or each.node.kind != "paragraph"]
            openings += [(self.section, self.index[each]) for each in (telling or offered)[:1]]
        return Share(openings, reserved=1)

    def payload(self, kept: Kept) -> Record:
        """Each field that has something in it, in the transition's order. `a.b` is the key `b` of the object `a`."""
        chosen = {self.sentences[n] for n in kept.get(self.section, ()) if n < len(self.sentences)}
        shown: dict[str, list[tuple[ReportItem, Any]]] = {name: [] for name in self.fields}
        cut: Counter[str] = Counter()
        for item in self.values:
            values, shape = shown[item.field], self.fields[item.field].shape
            if not chosen.isdisjoint(item.sentences):
                values.append((item, self._value(item, chosen)))
            elif shape in ("sections", "text") and values and values[-1][0].section == item.section:
                values[-1] = values[-1][0], f"{values[-1][1].removesuffix(f' {GAP}')} {GAP}"
            elif shape not in SINGLE and item.field != NOTES:
                cut[item.field] += 1
        values_shown = [value for values in shown.values() for _, value in values]
        titles = [item.section for name in shown if self.fields[name].shape == "sections" for item, _ in shown[name]]
        present = set(paths("\n".join(strings([self.frame, values_shown, titles]))))
        absent = {path: f"{path}:{at}" if at else path for path, at in self.paths.items() if path not in present}
        # List a path that is not shown yet under the task that names it. A step takes it before its parent task.
        for item, record in reversed([each for values in shown.values() for each in values if each[0] in self.tasks]):
            if named := [absent.pop(path) for path in self.tasks[item][1] if path in absent]:
                record["mentions"] = named
        # A user's field may be named `progress`, and then takes the place of cogc's count of ticked boxes.
        taken = {name.partition(".")[0] for name in self.fields}
        payload = {name: value for name, value in self.frame.items() if name not in taken}
        for name, values in shown.items():
            outer, _, inner = name.partition(".")
            if values:
                holder = payload.setdefault(outer, {}) if inner else payload
                holder[inner or outer] = _gather(self.fields[name].shape, values)
        payload["other_paths"] = list(absent.values())
        payload["left_out"] = {name: f"{count} more" for name, count in cut.items()} | self._lost_sections(chosen)
        payload["expandable"] = dict.fromkeys(self.trees, "the full report")
        return {name: value for name, value in payload.items() if value or value == 0}

    def render(self, kept: Kept) -> str:
        payload = self.payload(kept)
        if self.format == "json":
            return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
        return "\n".join(_field_text(name, value) for name, value in payload.items())

    def _lost_sections(self, chosen: Set[Sentence]) -> Record:
        """The top-most headings of which nothing is shown, except those that the transition omits on purpose."""
        offered = {each for item in self.values if not item.left_behind for each in item.sentences}

        def lost(node: ReportBlock) -> Iterator[ReportBlock]:
            for heading in (child for child in node.children if child.kind == "heading"):
                if not chosen.isdisjoint(self.by_heading[heading]):
                    yield from lost(heading)
                elif not offered.isdisjoint(self.by_heading[heading]):
                    yield heading

        found = [heading for tree in self.trees.values() for heading in lost(tree)]
        longest = set(sorted(found, key=lambda node: node.first - node.last)[: self.most_headings])
        titles = [shorten(each.text, _LONGEST_HEADING, placeholder="…") for each in found if each in longest]
        if len(found) > len(longest):
            titles.append(f"{len(found) - len(longest)} more")
        return {"sections": titles} if titles else {}

    def _value(self, item: ReportItem, chosen: Set[Sentence]) -> Any:
        value, shape = self.values[item], self.fields[item.field].shape
        if shape in SINGLE:
            return value
        if value is None:
            text = _joined("", item, item.sentences, chosen)
            if shape == "text":
                return span[1] if (span := wording.CODE_SPAN.fullmatch(text)) else text
            return _BOXES[item.node.done] + (text if shape in ("sections", "risks") else in_context(item, text))
        key = DETAILS_KEY.get(shape, "details")
        record = value | {key: _joined(value[key], item, item.sentences[1:], chosen)}
        # A handle costs as much as a short sentence, so a task gets one only if much of its text was dropped.
        parts = self.steps.get(item, ())
        if sum(len(each.text) for part in parts for each in part.sentences if each not in chosen) > _SHORT_SECTION / 2:
            return record | {key: "" if record[key] == GAP else record[key], "more": self.tasks[item][0]}
        return record


def _is_repeat(item: ReportItem, shape: str, report: str, earlier: dict[Hashable, tuple[str, bool]]) -> bool:
    """Whether an item repeats an earlier one. If it does not, it is recorded in `earlier`."""
    said = " ".join(each.text or str(each.node.first) for each in item.sentences)
    # "id: string" under two endpoints is two facts, and so is "Passed" under two tests.
    scope = item.section if shape == "sections" else item.field if shape in (*BY_FILE, *SINGLE) else item.context
    key = (scope, item.node.done, *words(said), *exact_values(said), *(c for c in said if c in "<>=!≤≥✅❌✓✗"))
    source, was_required = earlier.get(key, ("", False))
    # One plan may well have "Run the tests" as a step of every task.
    if source and (source != report or shape != "tasks") and was_required >= item.required:
        return True
    if item.required or not item.left_behind:
        earlier[key] = (report, item.required)
    return False


def _by_heading(tree: ReportBlock, items: Sequence[ReportItem]) -> dict[ReportBlock, list[Sentence]]:
    """The sentences under each heading, in the report's order."""
    by_line: dict[int, list[Sentence]] = {}
    for sentence in (each for item in items for each in item.sentences):
        by_line.setdefault(sentence.node.first, []).append(sentence)
    headings = [node for node in list(tree.walk())[1:] if node.kind == "heading"]
    return {node: [each for n in range(node.first, node.last + 1) for each in by_line.get(n, ())] for node in headings}


def _main_sections(node: ReportBlock) -> list[ReportBlock]:
    """The headings of the highest level that has several."""
    headings = [child for child in node.children if child.kind == "heading"]
    return [*headings, *_main_sections(headings[0])] if len(headings) == 1 else headings


def _score(sentence: Sentence) -> float:
    text, node = sentence.text, sentence.node
    score = float((len(text) / CHARACTERS_A_TOKEN) ** _WEIGHTS.length_exponent)
    if node.kind == "paragraph" and not node.introduces:
        score *= _WEIGHTS.prose
    return score * _WEIGHTS.exact_value if node.kind != "code" and exact_values(text) else score


def strings(value: Any) -> Iterable[str]:
    """Every key and every value in a payload."""
    if isinstance(value, dict):
        return (text for key, each in value.items() for text in (key, *strings(each)))
    return (text for each in value for text in strings(each)) if isinstance(value, list) else (str(value),)


def _references(trees: Iterable[ReportBlock]) -> list[tuple[str, str]]:
    """Every file that the blocks name in prose or in a listing. Other paths in code are imports and samples."""
    found: list[tuple[str, str]] = []
    for node in (node for tree in trees for node in tree.walk()):
        if node.kind != "code" or node.language in ("markdown", "md"):
            found += references(node.text)
        else:
            found += [(path, "") for _, path, _ in listed_files(node.text)]
    return without_folders(found)


def _detail(sentence: Sentence, value: Any) -> str:
    """A detail's text without what the item's record already says. "File: a.py" becomes empty."""
    label, said = sentence.node.labelled
    if not isinstance(value, dict) or not said or not sentence.text.startswith(f"{label}:"):
        return sentence.text
    if label.lower() in wording.PLAIN_LABELS:
        return sentence.text[len(label) + 1 :].strip()
    held = set(words(" ".join(map(str, value.values()))))
    is_column = any(label.lower() in names for names in wording.COLUMNS.values())
    return "" if is_column and all(word in held or word[1:] in held for word in words(said)) else sentence.text


def _joined(text: str, item: ReportItem, sentences: Sequence[Sentence], chosen: Set[Sentence]) -> str:
    """A text followed by the chosen sentences, with a marker at each gap."""
    last, is_gap = item.node, False
    for sentence in (each for each in sentences if each.text):
        if sentence not in chosen:
            is_gap = True
            continue
        if is_gap:
            joint = f" {GAP} "
        elif text.endswith(tuple(".:;!?。：")) or sentence.node is last or not text:
            joint = " "
        else:
            joint = ": " if last.first < sentence.node.first <= last.last else "; "
        box = _BOXES[sentence.node.done] if sentence.node not in (last, item.node) else ""
        text, last, is_gap = f"{text}{joint}{box}{sentence.text}".lstrip(), sentence.node, False
    return f"{text} {GAP}".lstrip() if is_gap else text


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
        values = [value | {"id": name} for value, name in zip(values, _ids(shown, _ID_PREFIX[shape]), strict=True)]
    values = _by_file(values) if shape in BY_FILE else values
    return [{k: v for k, v in each.items() if v != ""} if isinstance(each, dict) else each for each in values]


def _ids(shown: Sequence[tuple[ReportItem, Record]], prefix: str) -> Iterator[str]:
    """A different id for each record. A step is named after its task, since every task has a "Step 1"."""
    ids: dict[ReportItem | None, str] = {}
    steps: Counter[str | None] = Counter()
    given, used = {record["id"] for _, record in shown}, set()
    for place, (item, record) in enumerate(shown, 1):
        name, parent = record["id"], ids.get(item.parent)
        steps[parent] += 1
        if parent and (not name or name.startswith("Step") or name in used):
            name = f"{parent}/{name or steps[parent]}"
        if not name or name in used:
            name = f"{prefix}{place}b" if f"{prefix}{place}" in given else f"{prefix}{place}"
        used.add(name)
        ids[item] = name
        yield name


def _by_file(records: list[Record]) -> list[Record]:
    """One record a file, with all that was said about it."""
    merged: dict[str, Record] = {}
    for record in records:
        held = merged.setdefault(next(iter(record.values())), dict(record))
        for key, value in record.items():
            if held[key] == "":
                held[key] = value
            elif key == "target_lines" and value not in ("", *held[key].split("; ")):
                held[key] += f"; {value}"
            elif key in ("details", "changes") and value not in held[key]:
                held[key] += f" {value}" if held[key].endswith(".") else f"; {value}"
    return list(merged.values())


def _field_text(name: str, value: Any) -> str:
    """A field in the text format. Later lines are indented and escaped, so they cannot pass for a field or marker."""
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
