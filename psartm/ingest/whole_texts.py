"""Recognizing ready-made tokens that are really whole texts.

They come from pairs such as (id, text), or from lists of sentences. Names and key phrases hold
spaces too. But they are short or capitalized, they recur, and a document has several of them.
"""

import re

import numpy as np

from psartm.ingest.counting import TokenCounter
from psartm.storage.vocabulary import UNNAMED

_CJK_MARKS = "\N{IDEOGRAPHIC FULL STOP}\N{FULLWIDTH COMMA}"
_DIVIDED = re.compile(rf"[\s{_CJK_MARKS}]")
# The last word has three letters in lower case or more, unlike an initial or "Inc."
_SENTENCE_END = re.compile(r"(\s[^\WA-Z]{3,}[.!?]|\N{IDEOGRAPHIC FULL STOP})\W?\Z")
MOST_IN_SENTENCES = 0.6  # Of all words. In lists of key phrases, it is less than a half.


def whole_text_among(counter: TokenCounter, is_update: bool) -> str | None:
    """One of the texts, if the main tokens are mostly whole texts."""
    tokens = counter.tokens(UNNAMED)
    if not _DIVIDED.search("".join(tokens)):
        return None
    counts = counter.frequencies(UNNAMED)
    total = counts.sum()
    are_rare = 2 * len(tokens) > total
    lengths = np.array(list(map(_n_words, tokens)))
    are_alone = total <= counter.n_filled and not is_update
    if (lengths > 1).mean() > 0.8 and are_rare and (are_alone or lengths.mean() > 8):
        return tokens[0]
    is_sentence = np.array([_is_sentence(token, are_rare) for token in tokens])
    words = counts * lengths
    if words[is_sentence].sum() >= MOST_IN_SENTENCES * words.sum():
        return tokens[is_sentence.argmax()]
    return None


def _n_words(token: str) -> int:
    """A Chinese or Japanese word has about two characters."""
    return len(token) // 2 if any(mark in token for mark in _CJK_MARKS) else len(token.split())


def _is_sentence(token: str, are_rare: bool) -> bool:
    """Where tokens recur, as the goods in baskets do, only punctuation shows a sentence."""
    if _SENTENCE_END.search(token):
        return True
    words = token.split()
    n_capitalized = sum(1 for word in words if word[0].isupper())
    return are_rare and len(words) >= 3 and 2 * n_capitalized < len(words)
