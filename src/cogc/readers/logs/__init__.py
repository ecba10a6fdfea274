"""Logs, and the output of tests and builds."""
