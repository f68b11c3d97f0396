"""The ARTM estimator."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from psartm.config import Config, dotted
from psartm.corpus.batch import Batch
from psartm.corpus.chunks import CHUNK_DOCUMENTS, encode, groups_of
from psartm.corpus.readers import read_documents
from psartm.errors import ConfigError, InputError
from psartm.estimators.inputs import Counts, Items, as_corpus, classify
from psartm.inference import Inference, Predictor, Thetas, joined
from psartm.regularizers import Regularizer
from psartm.runtime.pools import in_threads
from psartm.scores import Score
from psartm.storage import model_file
from psartm.training.in_memory import fit
from psartm.training.loading import load_model

_KEYS = {
    "n_topics": "model.n_topics",
    "schedule": "train.schedule",
    "passes": "train.passes",
    "inner_passes": "train.inner_passes",
    "e_step": "train.e_step",
    "random_state": "train.seed",
    "n_threads": "cluster.threads",
}


class ARTM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A topic model with additive regularizers.

    X is a matrix of counts (documents, words), token lists, texts, or the path of a corpus file.

    Parameters
    ----------
    n_topics : The number of topics, T.
    schedule : "auto", "detsync", "online" or "offline".
    passes : Over the documents. None trains until converged.
    inner_passes : Iterations of the E-step for each document. None chooses by `e_step`.
    e_step : "collapsed", which does not overfit short documents, or "classic", as in BigARTM.
    regularizers : Objects from `psartm.regularizers`, or dicts like the [[regularizer]] tables.
    scores : Likewise from `psartm.scores`. `history_` holds their values.
    settings : Any other keys of the configuration, such as {"model.alpha": 0.1}.
    n_threads : None uses every core. The model does not depend on it.
    random_state : The seed.

    Attributes
    ----------
    components_ : (T, words), p(word | topic) in the main modality. A dead topic's row is uniform.
    vocabulary_ : The column of each token.
    dead_topics_ : The numbers of the topics that hold no words.
    history_ : The scores of each pass.
    """

    def __init__(
        self,
        n_topics: int = 20,
        *,
        schedule: str = "auto",
        passes: int | None = None,
        inner_passes: int | None = None,
        e_step: str = "collapsed",
        regularizers: Sequence[Regularizer | Mapping[str, Any]] = (),
        scores: Sequence[Score | Mapping[str, Any]] = (),
        settings: Mapping[str, Any] | None = None,
        n_threads: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.schedule = schedule
        self.passes = passes
        self.inner_passes = inner_passes
        self.e_step = e_step
        self.regularizers = regularizers
        self.scores = scores
        self.settings = settings
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        config = self._config()
        with as_corpus(classify(X)) as corpus:
            return self._adopt(fit(corpus, config))

    @cached_property
    def components_(self) -> np.ndarray:
        """It is made on first use, since a sparse model may be too large to hold densely."""
        model = self.model_
        components = model.phi[model.vocabulary.span(model.main_modality)].array().T.copy()
        components[model.topics.dead] = 1 / self.n_features_in_
        return components

    def fit_transform(self, X: Any, y: None = None) -> np.ndarray:
        data = list(X) if isinstance(X, Iterator) else X
        return self.fit(data).transform(data)

    def transform(self, X: Any) -> np.ndarray:
        """Theta (documents, T). Each row sums to 1; it is uniform where no word is known."""
        return self.infer(X).values

    def infer(self, X: Any) -> Thetas:
        """Theta, and each document's flag: "", "no_known_words" or "fallback"."""
        check_is_fitted(self)
        return self._infer(Inference(self.model_), X)

    def predict_tokens(self, X: Any, modality: str, n: int = 1) -> list[list[tuple[str, float]]]:
        """Each document's n likeliest tokens of a modality, from its other modalities."""
        check_is_fitted(self)
        predictor = Predictor(self.model_, modality)
        return list(predictor.ranked(self._infer(predictor.inference, X).values, n))

    def _infer(self, inference: Inference, X: Any) -> Thetas:
        reading = self.model_.reading.with_modalities(self.model_.vocabulary)
        if isinstance(source := classify(X), Counts):
            groups = in_threads(self.n_threads, inference.of_batch, self._batches(source))
        else:
            documents = (
                source.documents()
                if isinstance(source, Items)
                else read_documents([source], reading)
            )
            chunks = (encode(reading, group) for group in groups_of(documents))
            groups = in_threads(self.n_threads, inference.of_chunk, chunks)
        nothing = Thetas(np.empty((0, self.model_.n_topics), np.float32), np.empty(0, str))
        return joined([nothing, *groups])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file. It replaces an earlier model, and nothing else."""
        check_is_fitted(self)
        model_file.FORMAT.check_replaceable(Path(path))
        self.model_.write(Path(path), [self.model_.phi])

    def _config(self) -> Config:
        overrides = {key: getattr(self, name) for name, key in _KEYS.items()}
        if not isinstance(self.random_state, Integral):
            overrides["train.seed"] = check_random_state(self.random_state).randint(2**31)
        for name, key in _KEYS.items():
            if key in (self.settings or {}):
                raise ConfigError(f"Give {key} as the parameter {name}, and not in settings.")
        return Config.of(
            {"regularizer": list(self.regularizers), "score": list(self.scores)},
            {**(self.settings or {}), **overrides},
        )

    def _adopt(self, model: model_file.Model) -> Self:
        self.model_ = model
        span = model.vocabulary.span(model.main_modality)
        self.vocabulary_ = {token: i for i, token in enumerate(model.vocabulary.tokens[span])}
        self.n_features_in_ = len(self.vocabulary_)
        self.__dict__.pop("components_", None)
        self.dead_topics_ = np.flatnonzero(model.topics.dead)
        self.history_ = model.history
        self._n_features_out = model.n_topics
        return self

    def _batches(self, counts: Counts) -> Iterator[Batch]:
        n_documents, n_words = counts.matrix.shape
        if n_words != self.n_features_in_:
            raise InputError(
                f"X has {n_words} features, "
                f"but ARTM is expecting {self.n_features_in_} features as input."
            )
        if counts.columns and counts.columns != list(self.vocabulary_):
            raise InputError("The columns of X must be the words of `vocabulary_`, in its order.")
        first_row = self.model_.vocabulary.span(self.model_.main_modality).start
        for start in range(0, n_documents, CHUNK_DOCUMENTS):
            batch = Batch.from_matrix(counts.matrix[start : start + CHUNK_DOCUMENTS])
            yield batch._replace(rows=batch.rows + first_row)


def load(path: str | PathLike[str]) -> ARTM:
    """The fitted estimator in a model file or a run folder."""
    model = load_model(Path(path))
    config = Config.of({name: model.settings[name] for name in ("model", "train")})
    values = dotted(config.model_dump(exclude_defaults=True))
    parameters = {name: values.pop(key) for name, key in _KEYS.items() if key in values}
    hooks = {"regularizers": model.settings["regularizer"], "scores": model.settings["score"]}
    return ARTM(**parameters, **hooks, settings=values or None)._adopt(model)
