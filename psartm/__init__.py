"""Fast, reproducible topic models on an MPI parameter server."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from psartm.util.errors import ConfigError, InputError, PsartmError, PsartmWarning

if sys.platform == "win32":
    raise ImportError("psartm needs the signals and files of Unix. On Windows, run it in WSL.")

if TYPE_CHECKING:
    from psartm.estimators import ARTM, GCTM, LDA, LSA, AuthorTopic, LabeledLDA, StreamingLDA, load

__all__ = [
    "ARTM",
    "GCTM",
    "LDA",
    "LSA",
    "AuthorTopic",
    "ConfigError",
    "InputError",
    "LabeledLDA",
    "PsartmError",
    "PsartmWarning",
    "StreamingLDA",
    "load",
]


def __getattr__(name: str) -> object:
    """Estimators load on first use, so that a thousand ranks do not each import scikit-learn."""
    if name in __all__:
        return getattr(import_module("psartm.estimators"), name)
    raise AttributeError(f"module 'psartm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
