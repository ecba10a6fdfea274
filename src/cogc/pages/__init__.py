"""Self-contained HTML pages that show what happened. They hold no script and load nothing."""
