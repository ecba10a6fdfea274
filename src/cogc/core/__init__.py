"""The two import paths that the first release documented."""
