"""The Python interface: estimators in the manner of scikit-learn."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from psartm.estimators.base import TopicModel
from psartm.estimators.tagged import AuthorTopic, LabeledLDA
from psartm.estimators.unsupervised import ARTM, GCTM, LDA, LSA, StreamingLDA
from psartm.ingest.language.tokenizer import Splitter
from psartm.runtime.grants import confine_libraries
from psartm.training.loading import load_model, located_settings

__all__ = ["ARTM", "GCTM", "LDA", "LSA", "AuthorTopic", "LabeledLDA", "StreamingLDA", "load"]

ESTIMATORS = {kind.family: kind for kind in TopicModel.__subclasses__()}

confine_libraries()


def load(path: str | PathLike[str], tokenizer: Splitter | None = None) -> Any:
    """Load a fitted estimator from a model file or a run folder.

    A file never holds code. If the model was fitted with a `tokenizer` function, give it again.
    """
    model = load_model(Path(path))
    located = replace(model, settings=located_settings(model, Path(path)))
    run = Path(path) if Path(path).is_dir() else None
    return ESTIMATORS.get(model.family, TopicModel).of(located, tokenizer, run)
