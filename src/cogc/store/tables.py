"""What kinds of table a store has, and how content is packed in them.

Tables are found by their `tenant` column, so a purge also clears one that this file has never heard of.
"""

import zlib
from collections.abc import Callable
from typing import Any

from cogc.compiler.sources import Source
from cogc.store.database import Database
from cogc.text.strings import dump_json, load_json

# Each table's columns, with their types.
Tables = dict[str, dict[str, str]]

# The tables that count towards the size cap, each with its key column. Rows that share a key are removed together.
GROUP_KEYS = {
    "originals": "name",
    "journal": "opening",
    "threads": "id",
    "vectors": "digest",
    "file_index": "digest",
    "worker_tasks": "task",
}
# Text is compressed a slice at a time, since a whole copy may take a gigabyte.
SLICE = 1 << 20


def tenant_tables(db: Database) -> Tables:
    return {table: columns for table, columns in sorted(db.tables().items()) if "tenant" in columns}


def clock_column(columns: dict[str, str]) -> str | None:
    """The column that says when a row was last used."""
    return next((name for name in ("used_at", "at") if name in columns), None)


def empty_originals(db: Database, fate: str, where: str, *parameters: object) -> int:
    """Drop the content of originals. Their rows stay, so that each handle can say what became of it."""
    return db.run(f"UPDATE originals SET content = NULL, fate = ? WHERE fate = '' AND {where}", fate, *parameters)


def pack_sources(sources: tuple[Source, ...]) -> bytes:
    """Compressed JSON: a list of pairs of id and text."""
    packer = zlib.compressobj(1)
    parts = [packer.compress(b"[")]
    for place, source in enumerate(sources):
        parts.append(packer.compress((b",[" if place else b"[") + dump_json(source.id) + b',"'))
        for start in range(0, len(source.text), SLICE):
            parts.append(packer.compress(dump_json(source.text[start : start + SLICE])[1:-1]))
        parts.append(packer.compress(b'"]'))
    return b"".join([*parts, packer.compress(b"]"), packer.flush()])


def unpack_sources(content: bytes) -> tuple[Source, ...]:
    """Raises `zlib.error` if the content is damaged."""
    return tuple(Source(*source) for source in load_json(zlib.decompress(content)))


def without_strings(record: Any, is_unwanted: Callable[[str], bool]) -> Any:
    """A copy of a thread's record without the items whose `text` is unwanted. Any other unwanted string is emptied."""
    if isinstance(record, list):
        kept = (each for each in record if not (isinstance(each, dict) and is_unwanted(each.get("text", ""))))
        return [without_strings(each, is_unwanted) for each in kept]
    if isinstance(record, dict):
        return {key: without_strings(each, is_unwanted) for key, each in record.items()}
    return "" if isinstance(record, str) and is_unwanted(record) else record
