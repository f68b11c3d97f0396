"""Measurements. Run each as `python -m benchmarks.NAME --help` from the top of the repository."""
