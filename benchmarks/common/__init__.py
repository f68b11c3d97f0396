"""What the benchmarks share: their data, their processes and their tables."""
