"""Report items as sections for `pack`, and the kept sentences as a payload in JSON or text."""

import json
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import accumulate, pairwise
from textwrap import shorten
from typing import Any, Literal

from cogc.compiler.pack import Kept, Section, Share
from cogc.compiler.reports import StageReport
from cogc.handoffs import wording
from cogc.handoffs.items import BY_FILE, DETAILS_KEY, SINGLE, Record, ReportItem, Sentence, in_context, shaped
from cogc.handoffs.report import ReportBlock
from cogc.handoffs.stages import NOTES, Field
from cogc.language.failures import ERROR_WORD
from cogc.readers.prose import ProseReading
from cogc.readers.units import Unit
from cogc.text.markers import GAP, quote
from cogc.text.paths import listed_files, longest_forms, paths, references, without_folders
from cogc.text.values import exact_values
from cogc.text.words import words

Format = Literal["json", "text"]


@dataclass(frozen=True)
class _Weights:
    """What multiplies a field's `worth` to give a sentence's score for each token."""

    # Running prose comes after lists, commands and code.
    prose: float = 0.5
    # An order, a limit or a failure says what to do, where other sentences describe.
    directs: float = 1.6
    # Names, numbers and paths are what the next stage cannot guess.
    exact_value: float = 1.3
    # Writers put what matters first, so a score is divided by 1 plus this for each sentence before it in its section.
    decay: float = 0.15
    # A score grows as the length to this power, so that a long block of code does not crowd out many short lines.
    length_exponent: float = 0.85


_WEIGHTS = _Weights()
# In characters. A reference brings a section whole up to the first size. Headings in `left_out` are cut to the second.
_SHORT_SECTION, _LONGEST_HEADING = 600, 40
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
        form: Format,
    ) -> None:
        self.fields, self.frame, self.form, self.most_headings = fields, frame, form, 0
        self.trees = {report.name: tree for report, tree, _ in reports}
        named = _references(self.trees.values())
        self.fullest = longest_forms(path for path, _ in named)
        # Each path in its fullest form, with the first lines that the report points at.
        self.paths: dict[str, str] = {}
        for path, lines in named:
            self.paths[self.fullest[path]] = self.paths.get(self.fullest[path]) or lines
        # Each item's record or single value, and each task's handle and paths.
        self.values: dict[ReportItem, Any] = {}
        self.tasks: dict[ReportItem, tuple[str, list[str]]] = {}
        self.by_heading: dict[ReportBlock, list[Sentence]] = {}
        said: dict[Hashable, tuple[str, bool]] = {}
        for report, tree, items in reports:
            new = [item for item in items if not _is_repeat(item, fields[item.field].shape, report.name, said)]
            for item in new:
                self._add(item, report)
            self.by_heading |= _by_heading(tree, new)
        self.sentences = [sentence for item in self.values for sentence in item.sentences]
        self._follow_references()
        self.section, self.openings = self._units()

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
            # A lead-in is not shown without the start of what it announces.
            introduces = before.node.introduces or before.node.kind == "heading"
            if introduces and not before.required and sentence.node in before.node.children[:1]:
                before.needs.append(sentence)
        if shape == "tasks":
            named = [self.fullest.get(path, path) for path, _ in _references([item.node])]
            self.tasks[item] = report.handle(item.node.first, item.node.last), named

    def _follow_references(self) -> None:
        """A sentence that points at a section needs it: all of a short one, and the opening and code of a long one."""
        headings = list(self.by_heading)
        targets = wording.heading_references([each.text for each in headings])
        said = [(each, each.text) for each in self.sentences if each.node.kind not in ("heading", "code")]
        said += [(item.sentences[0], item.context) for item in self.values if item.context not in item.section]
        links: list[tuple[Sentence, list[Sentence]]] = []
        for sentence, text in said:
            for heading in (headings[targets[form]] for form in wording.phrases(text) if form in targets):
                needed = self.by_heading[heading]
                # A task or an issue is there by its own heading.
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

    def _units(self) -> tuple[Section, Share]:
        """A unit for each sentence, then one for each name of a field or a section, which its sentences need."""
        index = {sentence: number for number, sentence in enumerate(self.sentences)}
        texts, scores, needs = list[str](), list[float](), list[tuple[int, ...]]()
        names: dict[str, int] = {}
        places: Counter[tuple[str, str]] = Counter()
        for item, value in self.values.items():
            field = self.fields[item.field]
            name = f"{item.field} {item.section}" if field.shape == "sections" else item.field
            names.setdefault(name, len(index) + len(names))
            # The details of a late task or file count as much as those of an early one.
            start = 0 if field.shape in (*BY_FILE, "tasks") else places[item.field, item.section]
            places[item.field, item.section] += len(item.sentences) if field.shape == "text" else 1
            for place, sentence in enumerate(item.sentences, start):
                is_value = value is not None and sentence is item.sentences[0]
                texts.append(json.dumps(value, ensure_ascii=False) if is_value else sentence.text)
                scores.append(0 if item.left_behind else field.worth * _score(sentence) / (1 + _WEIGHTS.decay * place))
                needs.append((names[name], *(index[each] for each in sentence.needs if each in index)))
        texts, needs = [*texts, *names], [*needs, *(() for _ in names)]
        spans = zip(accumulate((len(text) + 1 for text in texts), initial=0), texts, needs, strict=False)
        reading = ProseReading(" ".join(texts), [Unit(at, at + len(text), needs=need) for at, text, need in spans])
        required = [index[sentence] for sentence in self.sentences if sentence.required]
        section = Section(reading, [*scores, *(0.0 for _ in names)], required=required)

        main = [self.by_heading[each] for tree in self.trees.values() for each in _main_sections(tree)]
        fields = [
            [each for item in self.values if item.field == name for each in item.sentences] for name in self.fields
        ]
        checks_work = any("unfinished" in field.finds for field in self.fields.values())
        failures = [
            [each]
            for each in self.sentences
            if checks_work and each.node.kind != "code" and wording.reports_failure(each.text)
        ]
        tasks = [item for item in self.values if item.node.kind == "heading" and item.required]
        details = [[each for each in item.sentences[1:] if not each.required] for item in tasks]
        # Numbered sections are a series, such as ranked causes, which misleads if some of it is missing.
        series = [held for heading, held in self.by_heading.items() if wording.NUMBERING.match(heading.text)]
        openings = []
        for group in (*fields, *main, *failures, *details, *series):
            offered = [each for each in group if scores[index[each]] and len(each.text) <= _SHORT_SECTION]
            # A line such as "Date: 3 May" or "Severity: high" does not say what a section is about.
            telling = [each for each in offered if len(each.text) > _LONGEST_HEADING or each.node.kind != "paragraph"]
            openings += [(section, index[each]) for each in (telling or offered)[:1]]
        return section, Share(openings, reserved=1)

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
        # A path that stands under a task goes with that task, the innermost first.
        for item, record in reversed([each for values in shown.values() for each in values if each[0] in self.tasks]):
            if named := [absent.pop(path) for path in self.tasks[item][1] if path in absent]:
                record["mentions"] = named
        payload = dict(self.frame)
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
        if self.form == "json":
            return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
        return "\n".join(_field_text(name, value) for name, value in payload.items())

    def _lost_sections(self, chosen: Set[Sentence]) -> Record:
        """The outermost headings of which nothing is shown, other than those that are left behind."""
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
        # A handle costs as much as a short sentence, so a task that lacks little has only its gap marks.
        if (
            shape == "tasks"
            and sum(len(each.text) for each in item.sentences if each not in chosen) > _SHORT_SECTION / 2
        ):
            return record | {key: "" if record[key] == GAP else record[key], "more": self.tasks[item][0]}
        return record


def _is_repeat(item: ReportItem, shape: str, report: str, earlier: dict[Hashable, tuple[str, bool]]) -> bool:
    """Whether an item says what an earlier one did. If not, it is added to them."""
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
    text, kind = sentence.text, sentence.node.kind
    score = float((len(text) / 4) ** _WEIGHTS.length_exponent)
    if kind == "code":
        return score
    if kind == "paragraph" and not sentence.node.introduces:
        score *= _WEIGHTS.prose
    if wording.is_order(text) or wording.is_limit(text) or ERROR_WORD.search(text.lower()):
        score *= _WEIGHTS.directs
    return score * _WEIGHTS.exact_value if exact_values(text) else score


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
            elif key in ("details", "changes", "target_lines") and value not in held[key]:
                held[key] += f" {value}" if held[key].endswith(".") else f"; {value}"
    return list(merged.values())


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
