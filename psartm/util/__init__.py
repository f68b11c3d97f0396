"""Small parts that any layer may use. They know nothing of topic models."""
