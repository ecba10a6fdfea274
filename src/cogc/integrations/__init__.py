"""Thin layers for other people's agents."""
