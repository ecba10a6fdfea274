"""Readers split a source into units, one file a content type."""
