"""What to send for a history: the steps that plan a request, the journal of what was sent, and the gate."""
