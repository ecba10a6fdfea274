"""A small agent loop for those with no framework."""
