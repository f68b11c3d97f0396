"""Short names for topics and themes, from the words that set each apart."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

import numpy as np
from scipy import sparse

from psartm.storage.model import Model
from psartm.util.text import JOINER, encodable

NAME_WORDS = 3
TOP_WORDS = 60  # A topic's name is chosen among so many of its likeliest words.
CANDIDATES = 20
LEAST_LIFT = 1.2  # A word that is no likelier in a topic than this belongs to all topics.
PHRASE_WEIGHT = 2  # A phrase says more than a word, and is rarer.
STEM = 6  # Words that begin with the same so many letters count as one.


def topic_names(model: Model) -> list[str]:
    """A different name for each topic that the user has not named."""
    top = model.phi.top(model.main_modality, TOP_WORDS)
    given = [
        name or ("background" if is_background else "")
        for name, is_background in zip(model.names, model.topics.background, strict=True)
    ]
    return names_from(model, telling_words(model, top), given, "topic")


def telling_words(model: Model, probabilities: sparse.csr_array) -> Iterator[list[str]]:
    """For each row of p(w | t), the words that are both frequent there and rare elsewhere."""
    tokens = model.vocabulary.tokens
    phrases = set(model.reading["tokenizer"]["phrases"])
    rows = probabilities.indices
    values = np.abs(probabilities.data)
    lifts = values / np.maximum(model.vocabulary.shares[rows], 1e-30)
    scores = np.where(lifts >= LEAST_LIFT, values * np.log(np.maximum(lifts, 1)) ** 2, 0)
    if phrases:
        scores[np.array([token in phrases for token in tokens])[rows]] *= PHRASE_WEIGHT
    for start, stop in pairwise(probabilities.indptr.tolist()):
        # The last bits of a logarithm differ between CPUs.
        best = (
            start + np.argsort(-scores[start:stop].astype(np.float32), kind="stable")[:CANDIDATES]
        )
        yield [tokens[row] for row in rows[best[scores[best] > 0]].tolist()]


def names_from(
    model: Model, candidates: Iterator[list[str]], given: Sequence[str], noun: str
) -> list[str]:
    """A name that an earlier one has already gets further words, or else its number."""
    phrases = set(model.reading["tokenizer"]["phrases"])
    are_words = bool(model.reading["tokenizer"].get("languages"))
    names = []
    taken = set(given)
    for number, (own, name) in enumerate(zip(candidates, given, strict=True)):
        if not name:
            different = _without_repeats(own) if are_words else iter(own)
            words = (word.replace(JOINER, " ") if word in phrases else word for word in different)
            name = ", ".join(islice(words, NAME_WORDS))
            while name in taken and (word := next(words, None)):
                name += f", {word}"
            if name in taken or not name:
                name = f"{name} ({noun} {number})" if name else f"{noun} {number}"
            taken.add(name)
        names.append(encodable(name))
    return names


def _without_repeats(words: list[str]) -> Iterator[str]:
    """`galaxies` adds nothing to `galaxy`, nor `matter` to `dark_matter`."""
    seen: set[str] = set()
    for word in words:
        stems = {_stem(part) for part in word.split(JOINER)}
        if not stems & seen:
            seen |= stems
            yield word


def _stem(word: str) -> str:
    return word.removesuffix("s").removesuffix("ie").removesuffix("y").removesuffix("e")[:STEM]
