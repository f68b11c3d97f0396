"""Several cores and ranks, real and simulated."""
