"""The estimators that need no y. `TopicModel` describes the parameters that they have in common.

The other parameters are keys of the configuration, and None stands for a key's default.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from psartm.estimators.base import TopicModel
from psartm.regularizers import Regularizer

File = str | PathLike[str] | None


@dataclass(eq=False, repr=False)
class ARTM(TopicModel):
    """A topic model with additive regularizers. `TopicModel` has the other parameters.

    Parameters
    ----------
    n_topics : The number of topics, T.
    schedule : "auto", "detsync", "online" or "offline".
    passes : The number of passes over the documents. None trains until converged.
    inner_passes : Iterations of the E-step for each document. None chooses by `e_step`.
    e_step : "sparse" for many topics, "collapsed" for few, or "classic", as in BigARTM. "auto"
        chooses between the first two.
    regularizers : Objects from `psartm.regularizers`, or dicts like the [[regularizer]] tables.
    """

    family = "artm"

    n_topics: int = 20
    _: KW_ONLY
    schedule: str = "auto"
    passes: int | None = None
    inner_passes: int | None = None
    e_step: str = "auto"
    regularizers: Sequence[Regularizer | Mapping[str, Any]] = ()

    def predict_tokens(
        self, X: Any, modality: str, n: int = 1, *, vectors: Any = None
    ) -> list[list[tuple[str, float]]]:
        """Each document's n likeliest tokens of a modality, from its other modalities."""
        predictor = self._predictor(modality)
        return list(predictor.ranked(self._infer(predictor.inference, X, vectors).values, n))


@dataclass(eq=False, repr=False)
class LDA(TopicModel):
    """Latent Dirichlet allocation. `method` is "gibbs", "map" or "vb".

    Only "gibbs" takes regularizers.
    """

    family = "lda"

    n_topics: int = 20
    _: KW_ONLY
    method: str = "gibbs"
    alpha: float | None = None
    beta: float | None = None
    learn_alpha: bool | None = None
    schedule: str = "auto"
    passes: int | None = None
    regularizers: Sequence[Regularizer | Mapping[str, Any]] = ()


@dataclass(eq=False, repr=False)
class StreamingLDA(TopicModel):
    """LDA that sees each minibatch once. `method` is "svb", "svb_pp", "hpp" or "pvb"."""

    family = "streaming_lda"

    n_topics: int = 20
    _: KW_ONLY
    method: str | None = None
    minibatch: int | None = None
    period: str | None = None
    alpha: float | None = None
    eta: float | None = None
    rho: float | None = None
    graph: File = None
    wordnet: File = None
    vectors: File = None


@dataclass(eq=False, repr=False)
class GCTM(TopicModel):
    """The graph convolutional topic model, for streams of short texts."""

    family = "gctm"

    n_topics: int = 20
    _: KW_ONLY
    graph: File = None
    wordnet: File = None
    vectors: File = None
    features: File = None
    method: str | None = None
    minibatch: int | None = None
    period: str | None = None
    alpha: float | None = None
    sigma: float | None = None


@dataclass(eq=False, repr=False)
class LSA(TopicModel):
    """The truncated SVD of the tf-idf matrix. `transform` gives coordinates, which have signs."""

    family = "lsa"

    n_topics: int = 20
    _: KW_ONLY
    passes: int | None = None

    @property
    def singular_values_(self) -> np.ndarray:
        return self.model_.arrays["sizes"][0]

    # LSA has no probabilities to score, and cannot be updated.
    partial_fit = available_if(lambda _: False)(TopicModel.partial_fit)
    score = available_if(lambda _: False)(TopicModel.score)
