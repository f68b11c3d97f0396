"""The model families. Each has its options, its training and its inference."""
