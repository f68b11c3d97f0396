"""Recognizing ready-made tokens that are really whole texts.

They come from pairs such as (id, text), or from lists of sentences. Names and key phrases hold
spaces too. But they are short or capitalized, they recur, and a document has several of them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

_CJK_MARKS = "\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH COMMA}"
_DIVIDED = re.compile(rf"[\s{_CJK_MARKS}]")
# The last word has three letters in lower case or more, unlike an initial or "Inc."
_SENTENCE_END = re.compile(r"(\s[^\WA-Z]{3,}[.!?]|\N{IDEOGRAPHIC FULL STOP})\W?\Z")
MOST_IN_SENTENCES = 0.6  # Of all words. In lists of key phrases, it is less than a half.


def are_some_divided(tokens: Sequence[str]) -> bool:
    """If not, none of them is a text."""
    return bool(_DIVIDED.search("".join(tokens)))


class Evidence(NamedTuple):
    """Sums over some distinct tokens."""

    n_tokens: float = 0
    n_of_several_words: float = 0
    lengths: float = 0  # In words.
    # The others count each occurrence of a token.
    occurrences: float = 0
    words: float = 0
    words_in_sentences: float = 0
    words_in_clauses: float = 0  # Those in sentences are among them.

    @classmethod
    def of(cls, tokens: Sequence[str], counts: np.ndarray) -> Self:
        lengths = np.array(list(map(_n_words, tokens)))
        words = counts * lengths
        return cls(
            n_tokens=len(tokens),
            n_of_several_words=int(np.count_nonzero(lengths > 1)),
            lengths=lengths.sum(),
            occurrences=counts.sum(),
            words=words.sum(),
            words_in_sentences=words[list(map(_is_sentence, tokens))].sum(),
            words_in_clauses=words[list(map(_is_clause, tokens))].sum(),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))

    def shows_texts(self, n_filled: int, is_update: bool) -> bool:
        """Where tokens recur, as the goods in baskets do, only punctuation shows a sentence."""
        if not self.words:
            return False
        if 2 * self.n_tokens <= self.occurrences:
            return self.words_in_sentences >= MOST_IN_SENTENCES * self.words
        are_alone = self.occurrences <= n_filled and not is_update
        are_long = self.lengths > 8 * self.n_tokens
        if self.n_of_several_words > 0.8 * self.n_tokens and (are_alone or are_long):
            return True
        return self.words_in_clauses >= MOST_IN_SENTENCES * self.words


def example_among(tokens: Sequence[str]) -> str:
    return next(filter(_is_clause, tokens), tokens[0])


def _n_words(token: str) -> int:
    """A Chinese or Japanese word has about two characters."""
    return len(token) // 2 if any(mark in token for mark in _CJK_MARKS) else len(token.split())


def _is_sentence(token: str) -> bool:
    return bool(_SENTENCE_END.search(token))


def _is_clause(token: str) -> bool:
    words = token.split()
    n_capitalized = sum(1 for word in words if word[0].isupper())
    return _is_sentence(token) or (len(words) >= 3 and 2 * n_capitalized < len(words))
