"""The ARTM estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from sklearn.utils.validation import check_is_fitted

from psartm.analysis.prediction import Predictor
from psartm.estimators.base import TopicModel
from psartm.regularizers import Regularizer


@dataclass(eq=False, repr=False)
class ARTM(TopicModel):
    """A topic model with additive regularizers. `TopicModel` has the other parameters.

    Parameters
    ----------
    n_topics : The number of topics, T.
    schedule : "auto", "detsync", "online" or "offline".
    passes : Over the documents. None trains until converged.
    inner_passes : Iterations of the E-step for each document. None chooses by `e_step`.
    e_step : "collapsed", which does not overfit short documents, or "classic", as in BigARTM.
    regularizers : Objects from `psartm.regularizers`, or dicts like the [[regularizer]] tables.
    """

    family = "artm"

    n_topics: int = 20
    _: KW_ONLY
    schedule: str = "auto"
    passes: int | None = None
    inner_passes: int | None = None
    e_step: str = "collapsed"
    regularizers: Sequence[Regularizer | Mapping[str, Any]] = ()

    def predict_tokens(self, X: Any, modality: str, n: int = 1) -> list[list[tuple[str, float]]]:
        """Each document's n likeliest tokens of a modality, from its other modalities."""
        check_is_fitted(self)
        predictor = Predictor(self.model_, modality)
        return list(predictor.ranked(self._infer(predictor.inference, X).values, n))
