"""Families that sample a topic for each token, and keep sparse tables of integer counts."""
