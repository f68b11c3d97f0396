"""A user's own classes, as docs/regularizers.md shows them."""

import numpy as np

from psartm.regularizers import PhiRegularizer, regularizer
from psartm.scores import PhiScore, score


@regularizer("no_short_words")
class NoShortWords(PhiRegularizer):
    shortest: int = 3

    def phi_term(self, words):
        is_short = np.array([len(token) < self.shortest for token in words.tokens])
        return -words.smoothed * is_short[:, None]


@score("word_length")
class WordLength(PhiScore):
    def part(self, words):
        return np.array([len(token) for token in words.tokens]) @ words.phi
