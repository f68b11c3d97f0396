"""Families whose batch step is the local step of variational Bayes."""
