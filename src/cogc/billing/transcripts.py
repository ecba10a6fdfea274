"""Saved conversations: a request, a list of messages, or what a coding agent keeps of a session."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cogc.billing.sessions import SentRequest, read_session
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Json
from cogc.conversation.history.wire import Format
from cogc.errors import InputError
from cogc.inputs.files import place_of, read_text
from cogc.inputs.json_yaml import parse_document
from cogc.settings import load_settings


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
    limits, place = load_settings().limits, place_of(path)
    # JSON has no raw carriage return inside a string, so each one ends a line.
    text = read_text(path, limits).replace("\r\n", "\n").replace("\r", "\n")
    return from_document(json_lines(text, place) or parse_document(text, place, limits), place)


def transcripts_in(path: str | Path) -> list[SavedTranscript]:
    """The one transcript in a file, or each session in opencode's database."""
    file = Path(path)
    if file.suffix != ".db":
        changed = file.stat().st_mtime if file.is_file() else 0
        return [SavedTranscript(place_of(path), changed, partial(read_transcript, path))]
    with _database(file) as database:
        sessions = database.execute("SELECT id, time_updated FROM session WHERE parent_id IS NULL").fetchall()
    return [SavedTranscript(f"{file}#{id}", time / 1000, partial(_opencode_session, file, id)) for id, time in sessions]


def from_document(document: Any, place: str) -> Transcript:
    """Raises an `InputError` that names the place if the document is no conversation, or has a wrong message."""
    try:
        transcript = _from_session(document) or _from_messages(document)
        if transcript:
            History().follow(transcript.messages)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if not transcript:
        raise InputError(f"{place} is not a conversation; give a list of messages, or a request with messages or input")
    return transcript


def json_lines(text: str, place: str) -> list[Any] | None:
    """The records of JSON Lines text, or None if it is not that. A last line that is still being written is skipped."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # One document cannot end in two whole records, which tells JSON Lines whose first line is broken.
    if len(lines) < 2 or not (_is_record(lines[0][1]) or all(_is_record(line) for _, line in lines[-2:])):
        return None
    records = []
    for number, line in lines:
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            if number != lines[-1][0] or text.endswith("\n"):
                why = f" from column {error.colno}" if isinstance(error, json.JSONDecodeError) else f" ({error})"
                raise InputError(f"{place}, line {number}: not JSON{why}; mend or remove the line") from None
    return records


def _is_record(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _from_session(document: Any) -> Transcript | None:
    if (session := read_session(document)) is None:
        return None
    key = "input" if session.format == "responses" else "messages"
    body = {"instructions": session.system} if session.system else {}
    facts = session.compactions, session.client, session.folder, session.billed_requests()
    return Transcript(session.messages, session.system, None, session.format, body, key, *facts)


def _from_messages(document: Any) -> Transcript | None:
    if isinstance(document, dict) and isinstance(document.get("messages"), list):
        format: Format | None = "anthropic" if "system" in document else None
        return Transcript(document["messages"], document.get("system"), document.get("tools"), format, document)
    if isinstance(document, dict) and isinstance(given := document.get("input"), list | str):
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        return Transcript(items, document.get("instructions"), document.get("tools"), "responses", document, "input")
    records = [document] if isinstance(document, dict) and document.keys() & {"role", "type"} else document
    return Transcript(records) if isinstance(records, list) and all(isinstance(r, dict) for r in records) else None


def _opencode_session(file: Path, session: str) -> Transcript:
    """A session's rows, in the form that `opencode export` gives them."""
    with _database(file) as database:
        (folder,) = database.execute("SELECT directory FROM session WHERE id = ?", [session]).fetchone() or [""]
        rows = database.execute(
            "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", [session]
        )
        messages = {id: {"info": json.loads(data), "parts": []} for id, data in rows}
        parts = database.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", [session])
        for id, data in parts:
            if id in messages:
                messages[id]["parts"].append(json.loads(data))
    return from_document({"info": {"directory": folder}, "messages": list(messages.values())}, f"{file}#{session}")


@contextmanager
def _database(file: Path) -> Iterator[sqlite3.Connection]:
    # SQLite would create a write-ahead log even for a reader. With none there, the file itself is complete.
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", uri=True)) as database:
            yield database
    except (sqlite3.Error, ValueError) as error:
        raise InputError(f"cannot read {file} as opencode's database: {error}") from None
