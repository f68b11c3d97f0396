"""A model of a cluster: the real protocol code, run with costs that were measured."""
