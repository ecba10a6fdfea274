"""The history that a caller gives: wire formats, messages and their authors, tools, and counting."""
