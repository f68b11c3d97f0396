"""The estimators whose documents have authors or labels: in y, or in X as a modality."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from psartm.analysis.authors import Authors
from psartm.estimators.base import TopicModel
from psartm.estimators.inputs import Data
from psartm.estimators.spelling import GivenLabels, Spellings
from psartm.estimators.tagging import (
    Tagging,
    cells_in,
    is_continuous,
    label_type_of,
    labels_of,
    tags_in,
)
from psartm.models.sampling.options import LabeledOptions
from psartm.storage.model import Model
from psartm.training.ancestry import NoDocumentsError
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions, LabelType
from psartm.util.periods import Period

Ranked = list[tuple[str, float]]


@dataclass(eq=False, repr=False)
class AuthorTopic(TopicModel):
    """The author-topic model. y has each document's author, or a list of them.

    `method` is "gibbs", "mcatm", "mhatm" or "ergodic". `TopicModel` has the other parameters.
    """

    family = "author_topic"
    role = "authors"

    n_topics: int = 20
    _: KW_ONLY
    method: str | None = None
    authors: str | None = None
    alpha: float | None = None
    beta: float | None = None
    passes: int | None = None

    def topics_of(self, author: str) -> np.ndarray:
        known = self._authors()
        return known.topics(np.array([known.number_of(author)]))[0]

    def similar_authors(self, author: str, n: int = 10) -> Ranked:
        return self._authors().similar_to(author, n)

    def experts(self, subject: int | str, n: int = 10) -> Ranked:
        """The experts on a topic or a text, with the number of tokens that each wrote on it.

        If documents are at hand, a text gets the ranking and the evidence of `search_authors`.
        """
        if not isinstance(subject, str):
            return self._authors().experts_on_topic(subject, n)
        try:
            return [(own.author, own.evidence) for own in self._searcher().experts(subject, n, 0)]
        except NoDocumentsError:
            words = self._texts().tokenizer(subject)
            return self._authors().experts_on_words(words, n)

    def topics_by_period(
        self, author: str, X: Any, period: Period = "year"
    ) -> dict[str, np.ndarray]:
        """The author's tokens in each topic, by period. X must hold the authors and the dates."""
        return self._authors().by_period(author, self._collection(X), period)

    def profile(self, X: Any) -> np.ndarray:
        """The topics of a new author of these documents."""
        return self._authors().profile(self._collection(X))

    def _authors(self) -> Authors:
        check_is_fitted(self)
        return self._prepared.get("authors", lambda: Authors(self.model_))


@dataclass(eq=False, repr=False)
class LabeledLDA(TopicModel):
    """Labeled LDA, with a topic for each label. y has each document's label, or a list of them.

    `prediction`, `chains`, `burn_in`, `samples` and `thinning` may change after fitting.
    `TopicModel` has the other parameters.
    """

    family = "labeled_lda"
    role = "labels"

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
        """The labels, sorted, with the type that they had in y."""
        return np.sort(self._labels())

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, *, vectors: Any = None
    ) -> Self:
        """Continue training. New labels get new topics, so scikit-learn's `classes` is ignored."""
        return super().partial_fit(X, y, vectors=vectors)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities of the labels, (documents, `classes_`). Each row sums to 1."""
        predictor = self._predictor()
        found = predictor.probabilities(self._infer(predictor.inference, X).values)
        return found[:, np.argsort(self._labels())]

    def predict(self, X: Any) -> np.ndarray:
        """Each document's likeliest label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def ranked_labels(self, X: Any, n: int = 3) -> list[list[tuple[Any, float]]]:
        """Each document's n likeliest labels, with their probabilities."""
        predictor = self._predictor()
        label_of = dict(zip(predictor.tokens, self._labels().tolist(), strict=True))
        ranked = predictor.ranked(self._infer(predictor.inference, X).values, n)
        return [[(label_of[token], p) for token, p in best] for best in ranked]

    def score(self, X: Any, y: Any = None, *, vectors: Any = None) -> float:
        """The share of documents whose predicted label is right. Without y, the log-likelihood."""
        if y is None:
            return super().score(X, vectors=vectors)
        columns = self.predict_proba(X).argmax(axis=1)
        tokens = self._tokens()
        modality = self.model_.trained_modalities[1]
        spellings = self.model_.reading.get("spellings", {}).get(modality, {})
        truth = Tagging.of("labels", y, tokens, spellings)
        if len(columns) != len(truth.bags):
            raise truth.mismatch()
        guesses = zip(np.argsort(self._labels())[columns], truth.bags, strict=True)
        merged = self.model_.vocabulary.aliases.get(modality, {})
        hits = [tokens[guess] in (merged.get(tag, tag) for tag in own) for guess, own in guesses]
        return float(np.mean(hits))

    def __sklearn_tags__(self) -> Tags:
        # scikit-learn's checks fit on points in a plane, which a model of counts cannot tell apart.
        own = ClassifierTags(poor_score=True)
        return replace(super().__sklearn_tags__(), estimator_type="classifier", classifier_tags=own)

    def _tokens(self) -> list[str]:
        """The labels as tokens, in the order of their topics."""
        check_is_fitted(self)
        vocabulary = self.model_.vocabulary
        return vocabulary.tokens[vocabulary.span(self.model_.trained_modalities[1])]

    def _labels(self) -> np.ndarray:
        check_is_fitted(self)
        spelled = self.model_.spelled_tokens(self.model_.trained_modalities[1])
        return labels_of(spelled, self.model_.reading.get("label_type", "str"))

    def _given_labels(self, data: Data, y: Any, options: InputOptions) -> GivenLabels:
        if y is not None:
            return GivenLabels(self.labels or "labels", tags_in(y, "labels"), are_in_y=True)
        field = options.label_field or self.labels or "labels"
        return GivenLabels(field, tags_in(cells_in(data, field), "labels"), are_in_y=False)

    def _label_type(self, given: GivenLabels) -> LabelType:
        return label_type_of(given.rows)

    def _tags(
        self, y: Any, modality: str | None, spellings: Spellings, model: Model | None = None
    ) -> Tagging | None:
        if getattr(y, "shape", ())[1:] == (1,) and not sparse.issparse(y):
            y = column_or_1d(y, warn=True)
        if y is not None and is_continuous(tags_in(y, "labels")):
            raise InputError("y is continuous, and each of its values would get a topic. Bin them.")
        return super()._tags(y, modality, spellings, model)

    def _changes(self) -> dict[str, object]:
        return {
            f"model.{k}": getattr(self, k)
            for k in LabeledOptions.prediction_keys
            if getattr(self, k) is not None
        }
