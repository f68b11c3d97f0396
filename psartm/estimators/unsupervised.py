"""The estimators of LDA, of streams, and of LSA. `TopicModel` has their other parameters.

The parameters are the keys of [model] in the configuration, and None stands for a key's default.
"""

from dataclasses import KW_ONLY, dataclass
from os import PathLike

import numpy as np
from sklearn.utils.metaestimators import available_if

from psartm.estimators.base import TopicModel

File = str | PathLike[str] | None


@dataclass(eq=False, repr=False)
class LDA(TopicModel):
    """Latent Dirichlet allocation. `method` is "gibbs", "map" or "vb"."""

    family = "lda"

    n_topics: int = 20
    _: KW_ONLY
    method: str = "gibbs"
    alpha: float | None = None
    beta: float | None = None
    learn_alpha: bool = False
    schedule: str = "auto"
    passes: int | None = None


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

    # It has no probabilities, and cannot be updated.
    partial_fit = available_if(lambda _: False)(TopicModel.partial_fit)
    score = available_if(lambda _: False)(TopicModel.score)
