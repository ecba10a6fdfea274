"""What a run cost, and what it would have cost with cogc or without it."""
