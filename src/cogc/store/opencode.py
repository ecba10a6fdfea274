"""opencode's own database of sessions, which cogc only reads."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cogc.errors import InputError


def sessions(file: Path, parent: str | None = None) -> dict[str, float]:
    """The user's sessions, or the subagents of one, each with the time of its last change in seconds since 1970."""
    with _opened(file) as database:
        rows = database.execute("SELECT id, time_updated FROM session WHERE parent_id IS ?", [parent])
        return {id: changed / 1000 for id, changed in rows}


def exported(file: Path, session: str) -> dict[str, Any]:
    """A session in the form that `opencode export` gives it."""
    with _opened(file) as database:
        (folder,) = database.execute("SELECT directory FROM session WHERE id = ?", [session]).fetchone() or [""]
        query = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        messages = {id: {"info": json.loads(data), "parts": []} for id, data in database.execute(query, [session])}
        parts = database.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", [session])
        for id, data in parts:
            if id in messages:
                messages[id]["parts"].append(json.loads(data))
    return {"info": {"directory": folder}, "messages": list(messages.values())}


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    # SQLite would create a write-ahead log even for a reader. With none there, the file itself is complete.
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "mode=ro&immutable=1"
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?{mode}", uri=True)) as database:
            yield database
    except (sqlite3.Error, TypeError, ValueError) as error:
        raise InputError(f"cannot read {file} as opencode's database: {error}") from None
