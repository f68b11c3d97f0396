"""The topics and modalities on which regularizers and scores can act."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from psartm.regularizers.hooks import Hook, Scope
from psartm.regularizers.hooks.hook import TopicChoice
from psartm.scores import Score
from psartm.storage.corpus_file import Corpus
from psartm.util.errors import ConfigError
from psartm.util.options import unknown


@dataclass(frozen=True)
class Targets:
    """Turns the names of topic groups and modalities into numbers, and checks them."""

    corpus: Corpus
    weights: np.ndarray  # (M,) float32: the weight of each modality.
    groups: Mapping[str, Sequence[int]]  # Lists of topics by name. One of them is "all".
    passive: tuple[int, ...] = ()  # These modalities have the weight 0, and yet have rows of phi.

    @classmethod
    def plain(cls, corpus: Corpus, n_topics: int, *others: int) -> "Targets":
        """Give the weight 1 to the first modality and to the modalities `others`, and 0 to the
        rest.
        """
        weights = np.zeros(len(corpus.vocabulary.modalities), np.float32)
        weights[[0, *others]] = 1
        return cls(corpus, weights, {"all": range(n_topics)})

    @property
    def main(self) -> int:
        """The main modality: the first one whose weight is not 0."""
        return int(np.flatnonzero(self.weights)[0])

    def without_passive(self, by_modality: np.ndarray) -> np.ndarray:
        """The rows of an array (M, ...) that may bear on the topics."""
        return np.delete(by_modality, self.passive, axis=0)

    def scope(self, hook: Hook) -> Scope:
        topics = self.topics(hook.topics, hook.title)
        n_topics = len(self.groups["all"])
        modalities = self._modalities(hook)
        return Scope(hook, self.corpus, self.weights, n_topics, topics, modalities, self.passive)

    def topics(self, choice: TopicChoice, asker: str) -> np.ndarray:
        """The numbers of the chosen topics. `asker` is the setting that an error will name."""
        if isinstance(choice, str) and choice not in self.groups:
            raise ConfigError(f"{asker}: {unknown('group of topics', choice, self.groups)}.")
        numbers = self.groups[choice] if isinstance(choice, str) else choice
        last = self.groups["all"][-1]
        if not numbers:
            fault = f"the {choice} topics, and there are none (see model.{choice}_topics)"
        elif max(numbers) > last:
            fault = f"topic {max(numbers)}, and the topics are numbered 0 to {last}"
        else:
            return np.unique(numbers)
        raise ConfigError(f"{asker} acts on {fault}.")

    def _modalities(self, hook: Hook) -> tuple[int, ...]:
        vocabulary = self.corpus.vocabulary
        if isinstance(hook, Score):
            own = vocabulary.index_of(hook.modality, hook.title) if hook.modality else self.main
            if not self.weights[own] and own not in self.passive:
                raise ConfigError(f"{hook.title} names {hook.modality!r}, whose weight is 0.")
            return (own,)
        names = getattr(hook, "modalities", None)
        if not names:
            return tuple(np.flatnonzero(self.weights).tolist())
        named = sorted({vocabulary.index_of(name, hook.title) for name in names})
        return tuple(own for own in named if self.weights[own] or own in self.passive)
