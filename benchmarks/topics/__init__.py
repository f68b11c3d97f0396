"""Whether the topics are the right ones."""
