"""What a user said once, kept across conversations."""
