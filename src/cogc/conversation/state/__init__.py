"""What a thread has established, within fixed bounds."""
