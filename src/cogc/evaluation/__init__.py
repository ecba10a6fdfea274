"""The same tasks run with and without cogc."""
