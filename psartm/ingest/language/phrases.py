"""Finding the words that belong together, such as new_york."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import log

from psartm.ingest.language.tokenizer import Tokenizer
from psartm.util.text import JOINER

PHRASE_SAMPLE = 20_000  # Texts. Only a sample is used, to bound the memory.
LEAST_COUNT = 10
LEAST_NPMI = 0.5


def with_phrases(tokenizer: Tokenizer, texts: list[str]) -> Tokenizer:
    """The tokenizer with the phrases of these texts. A second round makes longer ones."""
    for _ in range(2):
        tokenizer = replace(tokenizer, phrases=tokenizer.phrases | set(_pairs(tokenizer, texts)))
    return tokenizer


def _pairs(tokenizer: Tokenizer, texts: list[str]) -> Iterator[str]:
    singles = Counter[str]()
    pairs = Counter[tuple[str, str]]()
    for runs in tokenizer.runs_in(texts):
        singles.update(runs)
        pairs.update(pairwise(runs))
    total = singles.total()
    for (a, b), both in pairs.items():
        if both >= LEAST_COUNT and a != b and _may_join(tokenizer, a) and _may_join(tokenizer, b):
            npmi = log(both * total / (singles[a] * singles[b])) / log(total / both)
            if npmi >= LEAST_NPMI:
                yield a + JOINER + b


def _may_join(tokenizer: Tokenizer, run: str) -> bool:
    """Whether a run may be part of a phrase.

    A phrase that is in a stop list may still be part of a longer phrase, which is not listed.
    """
    return tokenizer.keeps(run) or (
        tokenizer.finds_words and all(map(tokenizer.keeps, run.split(JOINER)))
    )
