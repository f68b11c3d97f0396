"""The Python interface, in scikit-learn's manner."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from psartm.estimators.artm import ARTM
from psartm.estimators.base import TopicModel
from psartm.estimators.tagged import AuthorTopic, LabeledLDA
from psartm.estimators.unsupervised import GCTM, LDA, LSA, StreamingLDA
from psartm.ingest.language.tokenizer import Splitter
from psartm.training.loading import load_model, located_settings

__all__ = [
    "ARTM",
    "GCTM",
    "LDA",
    "LSA",
    "AuthorTopic",
    "LabeledLDA",
    "StreamingLDA",
    "TopicModel",
    "load",
]

ESTIMATORS = {kind.family: kind for kind in TopicModel.__subclasses__()}


def load(path: str | PathLike[str], tokenizer: Splitter | None = None) -> Any:
    """The fitted estimator in a model file or a run folder. No file holds a `tokenizer`."""
    model = load_model(Path(path))
    located = replace(model, settings=located_settings(model, Path(path)))
    return ESTIMATORS.get(model.family, TopicModel).of(located, tokenizer)
