"""Measures of a model, one module each."""
