"""Chat history fitted to a budget, turn after turn."""
