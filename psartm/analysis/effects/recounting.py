"""Counting a survey's documents again, by the topics of a rerun."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy import sparse

from psartm.analysis.effects.comparison import Comparison
from psartm.analysis.effects.counting import Counted, Fit, TopicCounter, keys_of
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.spool import MatrixSpool
from psartm.analysis.partners import Matcher, Partners
from psartm.storage.batch import Batch
from psartm.storage.model import Model, Topics
from psartm.tables.phi import Phi
from psartm.tables.table import Packed
from psartm.util.iterables import Mapper, starts_of


class Recounter:
    """Keeps the documents' words on disk. So the input is read once, and may be a pipe."""

    def __init__(self, model: Model, mapper: Mapper) -> None:
        self._model = model
        self._mapper = mapper
        self._matcher = Matcher(model)
        self._words = MatrixSpool()
        self._keys: list[np.ndarray] = []

    def close(self) -> None:
        self._words.close()

    def add(self, counted: Counted) -> None:
        words = counted.words
        entries = words.counts, words.rows[words.words], words.indptr
        self._words.add(sparse.csr_array(entries, (words.n_documents, len(self._model.vocabulary))))
        self._keys.append(keys_of(counted.chunk))

    def effects_in(self, comparison: Comparison, rerun: Model) -> tuple[Effects, np.ndarray]:
        """The effects of each topic's partner in the rerun, and which topics (T,) have one."""
        partners = self._matcher.partners_in(rerun)
        owners = partners.owners
        groups = self._groups(partners)
        if len(groups) < len(owners):
            rerun = _regrouped(rerun, groups)
            owners = owners[[group[0] for group in groups]]
        paired = np.flatnonzero(owners >= 0)
        entries = np.ones(len(paired)), (paired, owners[paired])
        as_ours = sparse.csr_array(entries, (len(owners), self._model.n_topics))
        with closing(MatrixSpool()) as shares, closing(MatrixSpool()) as bias:
            for fit in self._fits(rerun):
                shares.add((fit.thetas - fit.bias) @ as_ours)
                bias.add(fit.bias @ as_ours)
            return comparison.effects_of(shares.matrix(), bias.matrix()), partners.is_matched

    def _groups(self, partners: Partners) -> list[list[int]]:
        """The rerun's topics after the like of the model's edits, each as the list of its parts.

        It loses as many as the edits have dropped: those that are least like any that are left.
        Otherwise they would keep the words that the model gives to its other topics.
        """
        owners = partners.owners
        groups = [np.flatnonzero(owners == own).tolist() for own in np.unique(owners[owners >= 0])]
        n_dropped = max(len(owners) - self._matcher.n_parts.sum(), 0)
        unlike_first = np.argsort(partners.cosines, kind="stable")
        single = unlike_first[owners[unlike_first] < 0][n_dropped:]
        return groups + [[topic] for topic in single.tolist()]

    def _fits(self, rerun: Model) -> Iterable[Fit]:
        counter = TopicCounter(rerun)
        rows = self._model.vocabulary.rows_in(rerun.vocabulary)
        words = self._words.matrix()
        spans = pairwise(starts_of(np.array([len(keys) for keys in self._keys])))

        def fitted(item: tuple[tuple[int, int], np.ndarray]) -> Fit:
            (first, end), keys = item
            own = words[first:end]
            batch = Batch.from_entries(own.indptr, rows[own.indices], own.data)
            return counter.fitted(batch, keys)

        return self._mapper(fitted, zip(spans, self._keys, strict=True))


def _regrouped(rerun: Model, groups: list[list[int]]) -> Model:
    """The rerun with a topic for each group, as far as a `TopicCounter` reads a model.

    An edit would not do, because it refuses some groups for the sake of later trainings.
    """
    members = np.concatenate(groups)
    numbers = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    shares = np.maximum(rerun.topics.shares[members], 1e-12)
    sizes = np.bincount(numbers, shares)
    entries = (shares / sizes[numbers]).astype(np.float32), (members, numbers)
    mixture = sparse.csr_array(entries, (rerun.n_topics, len(groups)))
    table = sparse.csr_array(rerun.phi.table.packed().matrix() @ mixture).sorted_indices()
    smoothing = None if rerun.phi.smoothing is None else rerun.phi.smoothing @ mixture
    topics = Topics._make(own[[group[0] for group in groups]] for own in rerun.topics)
    phi = Phi(Packed.of(table), rerun.phi.modalities, smoothing)
    return replace(rerun, phi=phi, phi_smoothing=smoothing, topics=topics._replace(shares=sizes))
