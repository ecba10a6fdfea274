"""The chosen pieces as a payload, and the payload as JSON or text."""

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from cogc.handoffs.pieces import SINGLE, Offer, PayloadEntry
from cogc.handoffs.shapes import DETAILS_KEY
from cogc.text.markers import GAP, quote

Format = Literal["json", "text"]

# Given to a task or a rule that the report does not number.
_ID_PREFIX = {"tasks": "D", "rules": "N"}


def fields_shown(offer: Offer, chosen: Collection[int]) -> dict[str, Any]:
    """Each field that has something in it, in the transition's order. `a.b` is the key `b` of the object `a`."""
    shown: dict[str, list[PayloadEntry]] = {name: [] for name in offer.fields}
    for entry in offer.entries:
        if entry.pieces[0] in chosen:
            shown[entry.item.field].append(entry)
    payload: dict[str, Any] = {}
    for name, entries in shown.items():
        if entries:
            shape = offer.fields[name].shape
            values = [_value(entry, offer, chosen) for entry in entries]
            outer, _, inner = name.partition(".")
            (payload.setdefault(outer, {}) if inner else payload)[inner or outer] = _gather(shape, entries, values)
    return payload


def _value(entry: PayloadEntry, offer: Offer, chosen: Collection[int]) -> Any:
    shape = offer.fields[entry.item.field].shape
    if shape in SINGLE:
        return entry.value
    if not isinstance(entry.value, dict):
        return _with_details(entry.value, entry, offer, chosen, GAP)
    key = DETAILS_KEY.get(shape, "details")
    is_partial = entry.partial or not all(n in chosen for n in entry.pieces)
    details = _with_details(entry.value.get(key, ""), entry, offer, chosen, "" if shape == "tasks" else GAP)
    # A step's gaps are within its task's handle.
    is_step = entry.item.parent and entry.item.parent.node.kind == "heading" and entry.item.node.kind != "heading"
    has_handle = shape == "tasks" and is_partial and not is_step
    return entry.value | {key: details, "more": entry.handle if has_handle else ""}


def _with_details(text: str, entry: PayloadEntry, offer: Offer, chosen: Collection[int], gap: str) -> str:
    """The text and its chosen details. A gap inside always shows; `gap` marks one at the end."""
    parts, skipped = [text], False
    for index in entry.pieces[1:]:
        piece = offer.pieces[index]
        if index in chosen:
            is_closed = piece.continues or parts[-1].endswith((".", ":", ";", "!", "?", "。", "："))
            opens = len(parts) == 1
            parts += f" {GAP} " if skipped else " " if is_closed else ": " if opens else "; ", piece.text
        skipped = index not in chosen
    joined = "".join(parts)
    return f"{joined if text else joined.removeprefix(': ')} {gap if skipped or entry.partial else ''}".strip()


def _gather(shape: str, entries: Sequence[PayloadEntry], values: list[Any]) -> Any:
    if shape in SINGLE:
        return values[0]
    if shape == "text":
        return " ".join(value if value[-1] in ".,:;!?。]" else f"{value};" for value in values).removesuffix(";")
    if shape == "sections":
        sections: dict[str, list[str]] = {}
        for entry, value in zip(entries, values, strict=True):
            sections.setdefault(entry.item.section or "general", []).append(value)
        return sections
    if shape in _ID_PREFIX:
        _number(entries, values, _ID_PREFIX[shape])
    if shape in ("files", "changes", "test_files"):
        values = _by_file(values)
    return [{k: v for k, v in each.items() if v != ""} if isinstance(each, dict) else each for each in values]


def _number(entries: Sequence[PayloadEntry], records: list[dict[str, Any]], prefix: str) -> None:
    """Give each record an id of its own. A step is named after its task, since every task has a "Step 1"."""
    ids: dict[object, str] = {}
    taken = {record["id"] for record in records}
    steps: Counter[str | None] = Counter()
    used: set[str] = set()
    for place, (entry, record) in enumerate(zip(entries, records, strict=True), 1):
        name, parent = record["id"], ids.get(entry.item.parent)
        steps[parent] += 1
        if parent and (not name or name.startswith("Step") or name in used):
            name = f"{parent}/{name or steps[parent]}"
        if not name or name in used:
            name = f"{prefix}{place}"
            name += "b" * (name in taken)
        used.add(name)
        record["id"] = ids[entry.item] = name


def _by_file(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One record a file, with all that was said about it."""
    merged: dict[str, dict[str, Any]] = {}
    for record in records:
        held = merged.setdefault(next(iter(record.values())), record)
        for key, value in record.items():
            if held[key] == "":
                held[key] = value
            elif key in ("details", "changes", "target_lines") and value not in held[key]:
                held[key] += f"; {value}"
    return list(merged.values())


def render(payload: Mapping[str, Any], form: Format) -> str:
    if form == "json":
        return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    return "\n".join(_field_text(name, value) for name, value in payload.items())


def _field_text(name: str, value: Any) -> str:
    """Only a field's name starts a line, so a report's words cannot pass for one, nor for a marker."""
    text = "\n".join(line.replace("\n", "\n    ") for line in _lines(name, value, ""))
    first, line_end, rest = text.partition("\n")
    return first + line_end + quote(rest)


def _lines(name: str, value: Any, indent: str) -> list[str]:
    if isinstance(value, dict):
        return [f"{indent}{name}:", *(line for key, each in value.items() for line in _lines(key, each, indent + " "))]
    if isinstance(value, list):
        return [f"{indent}{name}:", *(f"{indent}- {_record(each)}" for each in value)]
    return [f"{indent}{name}: {value}"]


def _record(value: Any) -> str:
    if not isinstance(value, dict):
        return str(value)
    first, *rest = value.items()
    return " | ".join([str(first[1]), *(f"{key}: {each}" for key, each in rest)])
