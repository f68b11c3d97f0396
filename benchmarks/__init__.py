"""Measurements of psartm. Run `python -m benchmarks --help` in the top folder of the repository."""
