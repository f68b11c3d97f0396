"""The Python interface, in scikit-learn's manner."""

from psartm.estimators.artm import ARTM, load

__all__ = ["ARTM", "load"]
