"""cogc's own model clients, and what it knows of models' prices, windows and prompt caches."""
