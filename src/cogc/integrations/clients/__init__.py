"""Coding agents: how each is pointed at the proxy, and where it keeps its transcripts."""
