"""Source code in a compile: the index, the ranking of files and blocks, calls, changes and the overview."""
