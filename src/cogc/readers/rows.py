"""The code reader's name for `Groups`."""

from cogc.readers.groups import Groups as Rows

__all__ = ["Rows"]
