"""Saved conversations: a request, a list of messages, or what a coding agent keeps of a session."""

import json
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from glob import escape
from pathlib import Path
from typing import Any

from cogc.billing.sessions import Reader, SentRequest, Session, read_session, reader_of
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Json
from cogc.conversation.history.wire import Format
from cogc.errors import InputError
from cogc.inputs.files import place_of, read_text
from cogc.inputs.json_yaml import parse_document
from cogc.settings import load_settings
from cogc.store import opencode


@dataclass(frozen=True)
class Transcript:
    messages: list[Json]
    system: Any = None
    tools: Any = None
    # None where only the messages can tell.
    format: Format | None = None
    # The request that held the messages, if one did, and their key in it.
    body: Json | None = None
    key: str = "messages"
    # How often the client compacted by itself. The messages are the whole run all the same.
    compactions: int = 0
    # What only a client's own record tells: its name, its project folder, and each request that it sent.
    client: str = ""
    folder: str = ""
    requests: tuple[SentRequest, ...] = ()
    subagents: tuple["Transcript", ...] = ()

    def holding(self, messages: list[Json]) -> Any:
        """The same document with other messages in it."""
        return messages if self.body is None else self.body | {self.key: messages}


@dataclass(frozen=True)
class SavedTranscript:
    """A transcript that has been found but not yet read. `changed` is in seconds since 1970."""

    place: str
    changed: float
    read: Callable[[], Transcript]


def read_transcript(path: str | Path) -> Transcript:
    """A request or a list of messages as JSON, JSON Lines or YAML, or a client's transcript file."""
    place, text = place_of(path), _text_of(path)
    if not (lines := json_lines(text, place)):
        return from_document(parse_document(text, place, load_settings().limits), place)
    records, inherited = list(lines.values()), _codex_base(Path(path), lines)
    try:
        return from_document([*inherited, *records], place)
    except InputError:
        # The damaged line is the first with which the file cannot be read.
        damaged = bisect_left(range(len(records)), True, key=lambda last: bool(_fault(records, last + 1)))
        if damaged == len(records):
            raise
        raise InputError(f"{place}, line {list(lines)[damaged]}: {_fault(records, damaged + 1)}") from None


def transcripts_in(path: str | Path) -> list[SavedTranscript]:
    """The one run in a file, or each in opencode's database. A run is read with its subagents."""
    file = Path(path)
    if file.suffix != ".db":
        changed = file.stat().st_mtime if file.is_file() else 0
        return [SavedTranscript(place_of(path), changed, partial(_run_in_file, path))]
    sessions = opencode.sessions(file).items()
    return [SavedTranscript(f"{file}#{id}", changed, partial(_opencode_run, file, id)) for id, changed in sessions]


def from_document(document: Any, place: str) -> Transcript:
    """Raises an `InputError` that names the place if the document is no conversation, or has a wrong message."""
    try:
        transcript = _checked(document, reader_of(document))
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if not transcript:
        raise InputError(f"{place} is not a conversation; give a list of messages, or a request with messages or input")
    return transcript


def json_lines(text: str, place: str) -> dict[int, Any]:
    """The records of JSON Lines by line number, or none for other text. A last line still being written is skipped."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # One document cannot end in two whole records, which tells JSON Lines whose first line is broken.
    if len(lines) < 2 or not (_is_record(lines[0][1]) or all(_is_record(line) for _, line in lines[-2:])):
        return {}
    records = {}
    for number, line in lines:
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError) as error:
            if number != lines[-1][0] or text.endswith("\n"):
                why = f" from column {error.colno}" if isinstance(error, json.JSONDecodeError) else f" ({error})"
                raise InputError(f"{place}, line {number}: not JSON{why}; mend or remove the line") from None
        if not isinstance(records.get(number, {}), dict):
            raise InputError(f"{place}, line {number}: not a record; mend or remove the line")
    return records


def _text_of(path: str | Path) -> str:
    # JSON has no raw carriage return inside a string, so each one ends a line.
    return read_text(path, load_settings().limits).replace("\r\n", "\n").replace("\r", "\n")


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _checked(document: Any, reader: Reader | None) -> Transcript | None:
    session = read_session(document, reader) if reader else None
    if transcript := _from_session(session) if session else _from_messages(document):
        History().follow(transcript.messages)
    return transcript


def _fault(records: list[Json], count: int) -> str:
    """What is wrong in the first records, read as the whole file would be."""
    try:
        _checked(records[:count], reader_of(records))
    except InputError as error:
        return str(error)
    return ""


def _codex_base(file: Path, lines: dict[int, Json]) -> list[Json]:
    """The records that a fork of Codex refers to in its parent's file, which is older and lies in a folder by date."""
    match next(iter(lines.values())):
        case {"payload": {"history_base": {"thread_id": str(parent), "end_ordinal_exclusive": int(end)}}}:
            for found in file.absolute().parent.parent.parent.parent.glob(f"*/*/*/rollout-*{escape(parent)}.jsonl"):
                if found.name < file.name and (own := json_lines(_text_of(found), str(found))):
                    return [record | {"inherited": True} for record in [*_codex_base(found, own), *own.values()][:end]]
    return []


def _run_in_file(path: str | Path) -> Transcript:
    """Claude Code keeps each subagent's transcript in a folder that is named after the session's."""
    run, file = read_transcript(path), Path(path)
    subagents = sorted((file.parent / file.stem / "subagents").rglob("agent-*.jsonl"))
    return replace(run, subagents=(*run.subagents, *map(read_transcript, subagents)))


def _opencode_run(file: Path, session: str) -> Transcript:
    run = from_document(opencode.exported(file, session), f"{file}#{session}")
    return replace(run, subagents=tuple(_opencode_run(file, child) for child in opencode.sessions(file, session)))


def _from_session(session: Session) -> Transcript:
    key = "input" if session.format == "responses" else "messages"
    body = {"instructions": session.system} if session.system else {}
    facts = session.compactions, session.client, session.folder, session.billed_requests()
    subagents = tuple(map(_from_session, session.subagents))
    return Transcript(session.messages, session.system, None, session.format, body, key, *facts, subagents)


def _from_messages(document: Any) -> Transcript | None:
    if isinstance(document, dict) and isinstance(document.get("messages"), list):
        format: Format | None = "anthropic" if "system" in document else None
        return Transcript(document["messages"], document.get("system"), document.get("tools"), format, document)
    if isinstance(document, dict) and isinstance(given := document.get("input"), list | str):
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return Transcript(items, document.get("instructions"), document.get("tools"), "responses", document, "input")
    records = [document] if isinstance(document, dict) and document.keys() & {"role", "type"} else document
    return Transcript(records) if isinstance(records, list) and all(isinstance(r, dict) for r in records) else None
