"""Stage reports turned into payloads for the next agent."""
