"""What ARTM maximizes: the options and regularizers, fitted to one corpus."""

from collections.abc import Iterator, Sequence
from math import fsum
from typing import NamedTuple

import numpy as np

from psartm.corpus.vocabulary import Vocabulary
from psartm.errors import ConfigError
from psartm.models.artm.options import ArtmOptions
from psartm.regularizers import DecorrelatePhi, PhiRegularizer, Regularizer, ThetaRegularizer


class PhiTerm(NamedTuple):
    """A regularizer of phi as it acts in one pass."""

    regularizer: PhiRegularizer
    weight: float
    topics: np.ndarray
    modalities: frozenset[int]

    @property
    def columns(self) -> slice | np.ndarray:
        """The topics as an index. A slice is much the faster, where one will do."""
        first, last = self.topics[[0, -1]]
        return slice(first, last + 1) if last - first < len(self.topics) else self.topics


class Objective:
    def __init__(
        self,
        options: ArtmOptions,
        regularizers: Sequence[Regularizer],
        vocabulary: Vocabulary,
        n_documents: int,
    ) -> None:
        self.options, self.regularizers = options, regularizers
        self._names = list(vocabulary.modalities)
        tokens = np.array([fsum(vocabulary.frequency[vocabulary.span(m)]) for m in self._names])
        self.weights = self._modality_weights(tokens)  # (M,) float32
        self.main = int(np.flatnonzero(self.weights)[0])
        self._document_mass = fsum(tokens * self.weights) / n_documents
        self._topics = [self._topics_of(regularizer) for regularizer in regularizers]
        self._modalities = [self._modalities_of(regularizer) for regularizer in regularizers]

    @property
    def steady_from(self) -> int:
        return max((regularizer.steady_from for regularizer in self.regularizers), default=1)

    def prior(self, pass_number: int) -> np.ndarray:
        """r_td (T,), which is the same for every document."""
        options = self.options
        prior = np.full(options.n_topics, options.alpha)
        if n := options.background_topics:
            prior[-n:] += options.background_share * self._document_mass / n
        for regularizer, topics in zip(self.regularizers, self._topics, strict=True):
            if isinstance(regularizer, ThetaRegularizer):
                unit = self._document_mass / len(topics) if regularizer.relative else 1
                weight = regularizer.weight_in(pass_number) * unit
                prior[topics] += weight * regularizer.theta_term(len(topics))
        return prior

    def phi_terms(self, pass_number: int) -> list[PhiTerm]:
        scopes = zip(self.regularizers, self._topics, self._modalities, strict=True)
        return [
            PhiTerm(regularizer, weight, topics, modalities)
            for regularizer, topics, modalities in scopes
            if isinstance(regularizer, PhiRegularizer)
            and (weight := regularizer.weight_in(pass_number))
        ]

    def idle_regularizers(self, last_pass: int) -> Iterator[str]:
        """Name each regularizer, or setting of one, that will have no effect."""
        scopes = zip(self.regularizers, self._topics, self._modalities, strict=True)
        for regularizer, topics, modalities in scopes:
            idle = f"The regularizer {regularizer.name} has no effect"
            if not regularizer.weight:
                yield f"{idle}: its weight is 0."
            elif regularizer.first_pass > last_pass:
                yield f"{idle}: training ends before pass {regularizer.first_pass}."
            elif not modalities:
                yield f"{idle}: its modalities have the weight 0."
            elif isinstance(regularizer, DecorrelatePhi) and len(topics) < 2:
                yield f"{idle}: it needs two topics."
            elif getattr(regularizer, "gamma", 0) and not regularizer.relative:
                yield f"The gamma of {regularizer.name} has no effect: its weight is not relative."

    def _modality_weights(self, tokens: np.ndarray) -> np.ndarray:
        weights = np.ones(len(self._names))
        listed = [self._modality(name, "model.modalities") for name in self.options.modalities]
        weights[listed] = list(self.options.modalities.values())
        if not weights.astype(np.float32).any():
            raise ConfigError("model.modalities gives every modality the weight 0.")
        if self.options.relative_modalities:
            weights[listed] *= tokens[np.flatnonzero(weights)[0]] / tokens[listed]
        return weights.astype(np.float32)

    def _modality(self, name: str, asker: str) -> int:
        if name not in self._names:
            raise ConfigError(
                f"{asker} names the modality {name!r}, which the corpus lacks. "
                f"The modalities present are: {', '.join(self._names)}."
            )
        return self._names.index(name)

    def _modalities_of(self, regularizer: Regularizer) -> frozenset[int]:
        names = getattr(regularizer, "modalities", None) or self._names
        chosen = (self._modality(name, f"The regularizer {regularizer.name}") for name in names)
        return frozenset(modality for modality in chosen if self.weights[modality])

    def _topics_of(self, regularizer: Regularizer) -> np.ndarray:
        n_topics = self.options.n_topics
        n_subject = n_topics - self.options.background_topics
        match regularizer.topics:
            case "all":
                return np.arange(n_topics)
            case "subject":
                return np.arange(n_subject)
            case "background" if n_subject < n_topics:
                return np.arange(n_subject, n_topics)
            case "background":
                fault = "the background topics, and model.background_topics is 0"
            case numbers if max(numbers) < n_topics:
                return np.unique(numbers)
            case numbers:
                fault = f"topic {max(numbers)}, and the topics are numbered 0 to {n_topics - 1}"
        raise ConfigError(f"The regularizer {regularizer.name} acts on {fault}.")
