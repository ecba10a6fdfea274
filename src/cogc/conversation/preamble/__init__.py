"""The preamble of a request, which is its system text and its tools, and how it is shortened for a small window."""
