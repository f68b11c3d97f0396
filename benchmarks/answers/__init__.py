"""Whether the answers are right: effects, searches and labels."""
