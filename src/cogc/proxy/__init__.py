"""cogc between a client and its model provider."""
