"""Keyword-guided topics, after Apishev and others (2016): the regularizers that they need."""

import os
from collections.abc import Iterator

import numpy as np

from psartm.corpus.vocabulary import UNKNOWN, Vocabulary
from psartm.errors import ConfigError
from psartm.models.artm.options import ArtmOptions
from psartm.regularizers import Regularizer, SmoothPhi, SparsePhi

# Each in units of the keyword's count in the corpus.
PULL, PUSH = float(os.environ.get("PULL", 1)), float(os.environ.get("PUSH", 1))


class Keywords:
    def __init__(self, options: ArtmOptions, vocabulary: Vocabulary, weights: np.ndarray) -> None:
        self._options, self._vocabulary, self._weights = options, vocabulary, weights
        self._lists: list[np.ndarray] = []
        self.unknown: list[str] = []
        modalities = [
            name for name, weight in zip(vocabulary.modalities, weights, strict=True) if weight
        ]
        for words in options.keyword_lists:
            rows = np.array([vocabulary.find(word, modalities) for word in words], int)
            known = (rows != UNKNOWN) & (vocabulary.frequency[rows] > 0)
            if not known.any():
                raise ConfigError(f"The corpus has none of the keywords {list(words)}.")
            self._lists.append(rows[known][np.sort(np.unique(rows[known], return_index=True)[1])])
            self.unknown += (word for word, found in zip(words, known, strict=True) if not found)

    def by_topic(self) -> list[np.ndarray]:
        """The rows of the keywords of each guided topic."""
        return [rows for rows in self._lists for _ in range(self._options.keyword_topics)]

    def regularizers(self) -> Iterator[Regularizer]:
        vocabulary, lists = self._vocabulary, self.by_topic()
        names = list(vocabulary.modalities)
        homes: dict[tuple[int, tuple[int, ...]], dict[str, float]] = {}
        for row in np.unique(np.concatenate([np.empty(0, int), *lists])):
            modality = vocabulary.modality_of_row[row]
            topics = tuple(topic for topic, rows in enumerate(lists) if row in rows)
            count = vocabulary.frequency[row] * self._weights[modality]
            homes.setdefault((modality, topics), {})[vocabulary.tokens[row]] = count
        for (modality, topics), counts in homes.items():
            others = tuple(sorted(set(range(self._options.n_topics)) - set(topics)))
            words = {"dictionary": counts, "modalities": (names[modality],)}
            yield SmoothPhi(weight=PULL / len(topics), topics=topics, **words)
            yield SparsePhi(weight=PUSH, topics=others, **words)
