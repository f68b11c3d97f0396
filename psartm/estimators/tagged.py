"""The estimators whose documents have authors or labels: in y, or in X as a modality."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from psartm.authors import Authors
from psartm.corpus.dates import Period
from psartm.corpus.document import bag_of
from psartm.estimators.base import TopicModel
from psartm.estimators.tagging import Tagging
from psartm.inference import Predictor
from psartm.models.sampling.options import PREDICTION_KEYS
from psartm.storage.model_file import Model
from psartm.training.loading import for_predicting

Ranked = list[tuple[str, float]]


@dataclass(eq=False, repr=False)
class AuthorTopic(TopicModel):
    """The author-topic model. y has each document's author, or a list of them.

    `method` is "gibbs", "mcatm", "mhatm" or "ergodic". `TopicModel` has the other parameters.
    """

    family, role = "author_topic", "authors"

    n_topics: int = 20
    _: KW_ONLY
    method: str | None = None
    authors: str | None = None
    alpha: float | None = None
    beta: float | None = None
    passes: int | None = None

    def topics_of(self, author: str) -> np.ndarray:
        known = self._known()
        return known.topics(np.array([known.number_of(author)]))[0]

    def similar_authors(self, author: str, n: int = 10) -> Ranked:
        return self._known().similar_to(author, n)

    def experts(self, subject: int | str, n: int = 10) -> Ranked:
        """On a topic's number or a text, with the tokens that each has written on it."""
        if isinstance(subject, str):
            return self._known().experts(self.infer([subject]).values[0], n)
        return self._known().experts_on_topic(subject, n)

    def topics_by_period(
        self, author: str, X: Any, period: Period = "year"
    ) -> dict[str, np.ndarray]:
        """The author's tokens in each topic. X must hold the authors and the dates."""
        return self._known().by_period(author, self._chunks(X), period)

    def profile(self, X: Any) -> np.ndarray:
        """The topics of a new author of these documents."""
        return self._known().profile(self._chunks(X))

    def _known(self) -> Authors:
        check_is_fitted(self)
        return Authors(self.model_)


@dataclass(eq=False, repr=False)
class LabeledLDA(TopicModel):
    """A topic for each label. y has each document's label, or a list of them.

    `prediction`, `chains`, `burn_in`, `samples` and `thinning` may change after fitting.
    `TopicModel` has the other parameters.
    """

    family, role = "labeled_lda", "labels"

    _: KW_ONLY
    labels: str | None = None
    common_topic: bool | None = None
    alpha: float | None = None
    beta: float | None = None
    passes: int | None = None
    prediction: str | None = None
    chains: int | None = None
    burn_in: int | None = None
    samples: int | None = None
    thinning: int | None = None

    @property
    def classes_(self) -> np.ndarray:
        """In the order of their topics. They are strings, unless y held numbers."""
        tokens = Predictor(self.model_, None).tokens
        return np.array([vars(self).get("_numbers", {}).get(token, token) for token in tokens])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Theta without the common topic, (documents, `classes_`)."""
        thetas = self.infer(X).values
        return Predictor(self.model_, None).probabilities(thetas)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def ranked_labels(self, X: Any, n: int = 3) -> list[Ranked]:
        thetas = self.infer(X).values
        return list(Predictor(self.model_, None).ranked(thetas, n))

    def score(self, X: Any, y: Any = None) -> float:
        """With y, the share of documents whose likeliest label is one of their own."""
        if y is None:
            return super().score(X)
        return float(
            np.mean([str(g) in bag_of(own) for g, own in zip(self.predict(X), y, strict=True)])
        )

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), classifier_tags=ClassifierTags(multi_label=True))

    def _tags(self, y: Any, modality: str | None) -> Tagging | None:
        if tags := super()._tags(y, modality):
            self._numbers: dict[str, Any] = vars(self).get("_numbers", {}) | tags.numbers
        return tags

    def _applied(self) -> Model:
        changes = {
            f"model.{k}": getattr(self, k) for k in PREDICTION_KEYS if getattr(self, k) is not None
        }
        return for_predicting(self.model_, changes)
