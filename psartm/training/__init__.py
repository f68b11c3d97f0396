"""Wires a corpus, a family, a runtime and a run folder together."""
