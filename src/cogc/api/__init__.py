"""Settings, and the public calls wired to a tokenizer, ranker and store."""
