"""The version of cogc."""

VERSION = "0.1.0"
