from pathlib import Path


def texts(entries):
    return [entry.text for entry in entries]


def on_disk(store):
    """Every byte of a SQLite store's files, as lower-case text."""
    files = Path(store.database.location).parent.iterdir()
    return b"".join(path.read_bytes() for path in files if path.is_file()).decode("utf-8", "replace").lower()
