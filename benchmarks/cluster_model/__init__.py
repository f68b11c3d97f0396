"""A model of a cluster: the real protocol code on measured costs."""
