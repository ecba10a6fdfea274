"""Earlier turns as one text from which an agent can carry on."""
