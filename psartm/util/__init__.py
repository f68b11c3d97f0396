"""Small utilities that any layer may use. They know nothing about topic models."""
