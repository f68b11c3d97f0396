"""Connects a corpus, a family, a runtime and a run folder into one training.

Start with `start.train`, through which every training begins.
"""
