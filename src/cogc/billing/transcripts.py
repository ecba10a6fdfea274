"""Saved conversations in files: a request, a list of messages, or what a coding agent keeps of a session."""

import json
from bisect import bisect_left
from glob import escape
from pathlib import Path
from typing import Any

from cogc.billing.sessions import Transcript, reader_of
from cogc.conversation.history.history import History
from cogc.conversation.history.messages import Json
from cogc.errors import InputError
from cogc.inputs.files import place_of, read_text
from cogc.inputs.json_yaml import parse_document
from cogc.settings import load_settings
from cogc.store import opencode


def read_transcript(path: str | Path) -> Transcript:
    """A request or a list of messages as JSON, JSON Lines or YAML, or a client's transcript file."""
    place, text = place_of(path), _text_of(path)
    if not (lines := _json_lines(text, place)):
        return _read(parse_document(text, place, load_settings().limits), place)
    records, inherited = list(lines.values()), _codex_base(Path(path), lines)

    def error_at(last: int) -> InputError | None:
        try:
            _read(records[: last + 1], f"{place}, line {list(lines)[last]}", whole=records)
        except InputError as error:
            return error
        return None

    try:
        return _read([*inherited, *records], place)
    except InputError as error:
        # Find the damaged line by bisection: it ends the shortest prefix of the file that cannot be read.
        damaged = bisect_left(range(len(records) - 1), True, key=lambda last: bool(error_at(last)))
        raise error_at(damaged) or error from None


def runs_in(path: str | Path) -> dict[str, float]:
    """Map each run in a file to the time of its last change. A key is the path, or `PATH#SESSION` for opencode."""
    if (file := Path(path)).suffix == ".db":
        return {f"{file}#{session}": changed for session, changed in opencode.sessions(file).items()}
    return {str(path): file.stat().st_mtime if file.is_file() else 0}


def read_run(place: str) -> Transcript:
    """Read the run that a key of `runs_in` names, with its subagents."""
    database, _, session = place.rpartition("#")
    if database.endswith(".db"):
        run = _read(opencode.exported(Path(database), session), place)
        run.subagents += (read_run(f"{database}#{child}") for child in opencode.sessions(Path(database), session))
    else:
        run, file = read_transcript(place), Path(place)
        # Claude Code keeps each subagent's transcript in a folder that is named after the session's.
        run.subagents += map(read_transcript, sorted((file.parent / file.stem / "subagents").rglob("agent-*.jsonl")))
    return run


def _read(document: Any, place: str, *, whole: Any = None) -> Transcript:
    """Parse a document and validate its messages. If it is only the start of `whole`, `whole` decides the reader."""
    if not (reader := reader_of(whole or document)):
        raise InputError(f"{place} is not a conversation; give a list of messages, or a request with messages or input")
    try:
        transcript = reader(document)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{place}: a record is damaged, or in a form that cogc does not know ({cause})") from None
    try:
        History().follow(transcript.messages)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    return transcript


def _json_lines(text: str, place: str) -> dict[int, Json]:
    """The records of JSON Lines by line number, or none for other text. A last line still being written is skipped."""
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # One JSON document cannot end in two whole objects, so the last two lines show JSON Lines if the first is broken.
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


def _codex_base(file: Path, lines: dict[int, Json]) -> list[Json]:
    """The records that a forked Codex session inherits from its parent's file, an older one in a dated folder."""
    match next(iter(lines.values())):
        case {"payload": {"history_base": {"thread_id": str(parent), "end_ordinal_exclusive": int(end)}}}:
            for found in file.absolute().parent.parent.parent.parent.glob(f"*/*/*/rollout-*{escape(parent)}.jsonl"):
                if found.name < file.name and (own := _json_lines(_text_of(found), str(found))):
                    return [record | {"inherited": True} for record in [*_codex_base(found, own), *own.values()][:end]]
    return []
