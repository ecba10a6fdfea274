"""One store for originals, journals, memory and figures, on SQLite or PostgreSQL."""
