"""One batch as a sampler takes it, and the changes that its sweep makes to the table."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

import numpy as np

from psartm.kernels.lanes import LANES, aligned_zeros
from psartm.kernels.sampling import dense
from psartm.kernels.sampling.counts import SLOT_BITS, TOPIC_MASK, UNASSIGNED, Counts, Lists, Tokens
from psartm.kernels.sampling.dense import Additions
from psartm.kernels.sampling.sparse import gibbs
from psartm.kernels.sampling.tallies import document_counts, owner_changes, word_changes
from psartm.models.sampling.token_layout import TokenLayout
from psartm.tables.table import Dense, Packed, Table, gathered, nothing, placed, stacked, unpacked
from psartm.util.iterables import starts_of


class Sweep:
    """A batch with each token's state before and after the sweep."""

    def __init__(
        self, layout: TokenLayout, refs: np.ndarray, state: Table | None, n_topics: int
    ) -> None:
        self.batch = layout.batch
        self.n_topics = n_topics
        self._refs = refs
        self.lengths = layout.lengths
        self._authors = layout.authors
        self.n_alone = layout.n_alone
        self.n_owners = len(layout.authors) + layout.n_alone
        self.is_first = state is None
        if state is None:
            self._old = np.full(len(layout.documents), UNASSIGNED, np.int32)
        else:
            self._old = state.values.reshape(-1)[: len(layout.documents)]
        self.additions: Additions | None = None
        self.tokens = Tokens(
            layout.starts,
            refs[: len(layout.starts) - 1],
            layout.documents,
            self._old.copy(),
            layout.owner_starts,
            layout.owners,
        )

    @cached_property
    def rooms(self) -> np.ndarray:
        """For each owner, the number of tokens in its documents."""
        by_slot = np.repeat(self.lengths, np.diff(self.tokens.owner_starts))
        return np.bincount(self.tokens.owners, by_slot, self.n_owners).astype(np.int64)

    @property
    def sizes(self) -> np.ndarray:
        """The n_k of this batch before the sweep."""
        return np.bincount(self._old & TOPIC_MASK, minlength=self.n_topics)

    @property
    def n_without_authors(self) -> int:
        """Only documents with words count, so no copy does."""
        tokens = self.tokens
        is_alone = tokens.owners[tokens.owner_starts[:-1]] >= len(self._authors)
        return int(np.count_nonzero(self.lengths[is_alone]))

    def by_owner(self) -> Packed:
        """n_ak before the sweep. The authors' rows are followed by the documents without one."""
        n = len(self._authors)
        like = nothing(0, self.n_topics, np.int32)
        if not n:
            return self.by_document()
        parts = [gathered(self._refs[self._authors], like).packed()]
        if self.n_alone:
            tokens = self.tokens
            alone = np.flatnonzero(tokens.owners[tokens.owner_starts[:-1]] >= n)
            parts.append(self.by_document().take(alone).packed())
        return stacked(parts)

    def lists(self, table: Packed, grows: bool = True) -> Lists:
        """The table's rows as lists. If `grows`, each has room for the topics that it may gain."""
        lengths = np.diff(table.starts)
        rooms = np.minimum(lengths + self.rooms, self.n_topics) if grows else lengths
        starts = starts_of(rooms)
        topics = np.zeros(starts[-1] + 1, np.uint16)
        counts = np.zeros(starts[-1] + 1, np.int32)
        places = np.repeat(starts[:-1] - table.starts[:-1], lengths) + np.arange(len(table.values))
        topics[places] = table.topics
        counts[places] = table.values
        totals = np.diff(starts_of(table.values)[table.starts]).astype(np.float64)
        return Lists(starts, starts[:-1] + lengths, topics, counts, totals)

    def gibbs(self, counts: Counts, random: np.ndarray, delayed: bool = False) -> float:
        """Sweep with the dense sampler or the sparse one, whichever is faster for this T."""
        if self.n_topics > dense.MOST_TOPICS and not self.additions:
            return gibbs(self.tokens, self.lists(self.by_owner()), counts, random, delayed)
        held = aligned_zeros(self.n_owners, self.n_topics)
        n = len(self._authors)
        held[:n] = unpacked(self._refs[self._authors], self.n_topics, np.int32).values
        return dense.dense_gibbs(self.tokens, held, n, counts, random, delayed, self.additions)

    def gibbs_as_lda(self, counts: Counts, random: np.ndarray) -> float:
        """Sweep as if no document had authors.

        Then deal each one's tokens to its authors in turn.
        """
        tokens = self.tokens
        n = self.batch.n_documents
        plain = copy(self)
        plain._authors = self._authors[:0]
        plain.n_owners = n
        plain.n_alone = n
        plain._old = self._old if self.is_first else self._old & TOPIC_MASK
        plain.tokens = tokens._replace(
            states=plain._old.copy(),
            owner_starts=np.arange(n + 1),
            owners=np.arange(n, dtype=np.uint32),
        )
        likelihood = plain.gibbs(counts, random)
        self.deal(plain.tokens.states)
        return likelihood

    def deal(self, topics: np.ndarray) -> None:
        """Give the tokens these topics, and deal each document's tokens to its owners in turn."""
        tokens = self.tokens
        slots = np.arange(len(topics)) % np.diff(tokens.owner_starts)[tokens.documents]
        tokens.states[:] = topics | slots << SLOT_BITS

    def by_document(self) -> Packed:
        """The current n_dk, (D, T)."""
        return Packed(*document_counts(self.tokens, self.lengths, self.n_topics), self.n_topics)

    def changes(self) -> Iterator[Packed]:
        """Tables that add up to the new counts minus the old ones, with the batch's rows.

        Their topics are in any order, and may repeat.
        """
        tokens = self.tokens
        shape = (len(self.batch.rows), self.n_topics)
        yield Packed(*word_changes(tokens, self._old, shape[0]), self.n_topics)
        if len(self._authors):
            arrays = owner_changes(tokens, self._old, self.n_owners)
            by_author = Packed(*arrays, self.n_topics)[: len(self._authors)]
            yield placed(by_author, self._authors, shape[0])

    def state(self) -> Table:
        """The tokens' states as a table. Its rows hold 16 values, so they need no padding."""
        states = self.tokens.states
        return Dense(np.pad(states, (0, -len(states) % LANES)).reshape(-1, LANES), LANES)
