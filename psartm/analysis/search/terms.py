"""The terms by which documents are found: their words, and their main topics."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from psartm.analysis.parts import Part, Tokens
from psartm.ingest.cleaning import without_tex
from psartm.ingest.language.tokenizer import BUILT_IN, Tokenizer
from psartm.kernels.inverting import strongest
from psartm.kernels.strings import MISSING, Strings, StringTable
from psartm.models.families import author_modality, family_of
from psartm.storage.index_file import NO_TERM, TOPICS, MainTopics, topic_keys, word_keys
from psartm.storage.model import Model
from psartm.util.iterables import lengths_of, starts_of

LEAST_SHARE = 0.003  # A topic with a smaller share of a document's tokens is left out.
# The topics of a document with this many tokens get half their weight. One word is weak evidence.
FEW_TOKENS = 2
LETTERS = frozenset(ascii_lowercase) - set("ais")  # These three are mostly parts of the grammar.


class Keyed(NamedTuple):
    """Some terms of D documents, in CSR form."""

    indptr: np.ndarray  # (D + 1,) int64
    columns: np.ndarray  # (N,) int32
    weights: np.ndarray  # (N,) float32
    keys: np.ndarray  # (K,) uint64: the key of each column's term, or NO_TERM.


class _Spellings:
    """Encodes lists of tokens. It remembers the last one, since all parts of a file give it."""

    def __init__(self) -> None:
        self._latest: tuple[Sequence[str], Strings] = [], Strings.of([])

    def of(self, names: Sequence[str]) -> Strings:
        latest, strings = self._latest
        if names is not latest:
            strings = Strings.of(names)
            self._latest = names, strings
        return strings


class TermFinder:
    """Finds the terms of documents, and their authors."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._tokenizer = Tokenizer.from_json(model.reading["tokenizer"])
        self._words = _Spellings()
        self._authors = _Spellings()

    def __reduce__(self) -> tuple[type, tuple[Model]]:
        return type(self), (self._model,)

    def words(self, parts: Sequence[Part]) -> Keyed:
        """The counts of the main modality, whether or not the model knows its words."""
        found = (part.tokens(self._model.main_modality) for part in parts)
        lengths: list[np.ndarray] = []
        columns = []
        counts: list[np.ndarray] = []
        keys = []
        n_columns = 0
        for group in _with_same_names(found):
            own = np.concatenate([tokens.counts.indices for tokens in group])
            is_used = np.zeros(len(group[0].names), bool)
            is_used[own] = True
            used = np.flatnonzero(is_used)
            places = np.empty(len(is_used), np.int32)
            places[used] = n_columns + np.arange(len(used))
            n_columns += len(used)
            columns.append(places.take(own))
            keys.append(word_keys(self._words.of(group[0].names).take(used)))
            lengths += (lengths_of(tokens.counts.indptr) for tokens in group)
            counts += (tokens.counts.data for tokens in group)
        return Keyed(
            indptr=starts_of(np.concatenate(lengths)),
            columns=np.concatenate(columns),
            weights=np.concatenate(counts, dtype=np.float32),
            keys=np.concatenate(keys),
        )

    def first_words(self, snippets: Sequence[str]) -> Keyed:
        """The words of the documents' starts. They are counted on top of `words`.

        So a title counts twice, and a name in it is found even if the import dropped it as rare.
        So is the letter of `vitamin C`.
        """
        tokenizer = self._tokenizer
        if tokenizer.splitter not in BUILT_IN:  # A user's own tokenizer is not always at hand.
            tokenizer = Tokenizer()
            snippets = Strings.blank(len(snippets))
        if tokenizer.cleaning:
            snippets = without_tex(Strings.of(snippets))
        runs, indptr, columns = tokenizer.numbered_runs(snippets)
        strings = Strings.of(runs)
        is_term = tokenizer.are_words(runs)
        if tokenizer.cleaning:
            is_term |= StringTable(Strings.of(LETTERS)).find(strings) != MISSING
        keys = word_keys(strings)
        keys[~is_term] = NO_TERM
        return Keyed(indptr, columns, np.ones(len(columns), np.float32), keys)

    def topics(self, main: MainTopics) -> Keyed:
        unused = np.int32(self._model.n_topics)
        return Keyed(
            indptr=np.arange(0, main.topics.size + 1, TOPICS, dtype=np.int64),
            columns=np.where(main.weights != 0, main.topics, unused).astype(np.int32).ravel(),
            weights=main.weights.ravel(),
            keys=np.append(topic_keys(self._model.n_topics), np.uint64(NO_TERM)),
        )

    def authors(self, parts: Sequence[Part]) -> tuple[np.ndarray, Strings]:
        """The number of each document's authors, and all their names."""
        sizes = []
        authors = []
        for part in parts:
            counts, names = part.tokens(author_modality(self._model))
            sizes.append(lengths_of(counts.indptr))
            authors.append(self._authors.of(names).take(counts.indices))
        return np.concatenate(sizes), Strings.joined(authors)


def _with_same_names(found: Iterator[Tokens]) -> Iterator[list[Tokens]]:
    return (list(group) for _, group in groupby(found, lambda tokens: id(tokens.names)))


def main_topics(part: Part) -> MainTopics:
    """Each document's main topics, such that the product of two rows is their similarity.

    The weights are the square roots of the topics' shares, without the prior. So an empty document
    has no topics, and is similar to nothing.
    """
    model = part.lens.model
    thetas = part.thetas(words_only=True)
    own = thetas.own
    lengths = part.lengths.astype(np.float32)
    values = own.values
    if family_of(model).has_probabilities:
        prior = np.maximum(model.topics.prior, 0).astype(np.float32)
        masses = lengths * np.float32(model.modality_weights[model.modality_weights > 0][0])
        totals = masses + prior.sum()
        sizes = lengths_of(own.starts)
        # This is theta * totals - prior, for the topics that the document's tokens have.
        counts = values * totals.repeat(sizes)
        counts += (thetas.rest * totals - 1).repeat(sizes) * prior.take(own.topics)
        least = np.where(masses > 0, np.float32(LEAST_SHARE) * masses, np.float32(np.inf))
        values = np.sqrt(np.maximum(counts, 0)) * (counts >= least.repeat(sizes))
    topics, weights = strongest(own.starts, own.topics, values, TOPICS)
    norms = np.maximum(np.sqrt(np.square(weights).sum(axis=1)), np.float32(1e-30))
    weights *= (lengths / (lengths + FEW_TOKENS) / norms)[:, None]
    return MainTopics(topics, weights)
