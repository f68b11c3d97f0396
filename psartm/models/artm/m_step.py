"""The M-step on one shard: phi = norm(n + beta + r), for each modality separately.

Regularizers read the previous phi and the new counts, and never change the stored counts. Packed
tables are unpacked one block at a time, so one set of formulas serves both forms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from psartm.kernels import m_step
from psartm.kernels.lanes import padded
from psartm.models.artm.found import Found
from psartm.models.artm.objective import Objective, Term
from psartm.models.artm.options import ArtmOptions
from psartm.models.artm.phi_terms import Weighted, dense_term, weighed
from psartm.models.artm.repairs import Repairs
from psartm.models.artm.start import Start
from psartm.models.previous import Previous
from psartm.regularizers.hooks import ShardView, WordView
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.layout import Block, Layout, Parts, Shard
from psartm.tables.table import Dense, Packed, Table, padded_row
from psartm.tables.update import Blend, Rounds, Summary, Update, Version

# `auto` packs phi when its fraction of nonzeros falls to the first number, and unpacks it above the
# second. The gap keeps it from switching back and forth.
PACK_BELOW = 0.1
UNPACK_ABOVE = 0.3


@dataclass(frozen=True)
class MStep:
    """Makes the versions of ARTM's phi on one shard.

    A version's summary holds "sizes" (n_t) and "nonzeros", each (M, T), and the regularizers'
    notes.
    """

    objective: Objective
    layout: Layout
    scales: np.ndarray  # (W,): the scales of the fixed-point sums.
    start: Start
    repairs: Repairs
    beta: float

    @property
    def options(self) -> ArtmOptions:
        return self.objective.options

    @property
    def weights(self) -> np.ndarray:
        return self.objective.count_weights

    def first_version(self, shard: Shard, previous: Previous | None) -> Update:
        width = self.options.n_topics
        start = self.start
        raw = shard.build(width, self._packs(start.density, False), start.fill)
        phi, summary = yield from self._normalized(shard, raw, self._by_modality(), {})
        private = {"counts": phi}
        sizes = np.ones_like(summary["sizes"])
        if previous:

            def fill(block: Block, _place: slice, rows: np.ndarray) -> None:
                rows[:, :width] = previous.counts(block.rows).toarray() * self.weights[block.group]
                rows[:, width:] = 0

            counts = shard.build(width, isinstance(phi, Packed), fill)
            private = {"counts": counts, "previous": counts}
            sizes = previous.model.arrays["sizes"] * self.weights[:, None]
        return Version(phi, private, summary | {"sizes": sizes})

    def found_version(self, shard: Shard, found: Found, vocabulary: Vocabulary) -> Update:
        """The first version of a spectral start. Its counts have the size of the corpus."""
        start = self.start
        width = self.options.n_topics

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            start.fill(block, place, rows)
            if self.objective.weights[block.group]:
                noise = rows[:, :width] * width
                shares = np.minimum(noise, 2) * vocabulary.shares[block.rows, None]
                phi = found.phi(place, block.group, shares) * (noise > 0)
                rows[:, start.n_given : width] = phi[:, start.n_given :]

        raw = shard.build(width, self._packs(start.density, False), fill)
        phi, summary = yield from self._normalized(shard, raw, self._by_modality(), {})
        totals = np.bincount(vocabulary.modality_of_row, vocabulary.frequency) * self.weights
        sizes = np.outer(totals, found.shares)

        def fill_counts(block: Block, place: slice, rows: np.ndarray) -> None:
            np.multiply(phi[place].padded(), padded_row(sizes[block.group]), out=rows)

        counts = shard.build(width, isinstance(phi, Packed), fill_counts)
        summary |= {"sizes": sizes} | self.repairs.first_summary(unformed=np.empty(0))
        return Version(phi, {"counts": counts}, summary)

    def next_version(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, terms: Sequence[Term]
    ) -> Update:
        counts, sizes = self._blended(shard, old, sums, blend)
        del sums
        repaired = Summary()
        if "repairs" in old.summary:
            repaired = {name: old.summary[name] for name in Repairs.KEYS}
            counts, sizes = yield from self._repaired(shard, counts, sizes, repaired, blend)
        # The counts carry their modality's weight, so the smoothing does too.
        shifts = self._by_modality()
        notes = Summary()
        shifts[:, : counts.width] = self.beta * self.weights[:, None]

        varying: list[Weighted] = []
        if terms:
            view = partial(
                ShardView,
                shard=shard,
                phi=old.table,
                counts=counts,
                sizes=(yield sizes),
                shifts=shifts,
                notes=notes,
            )
            varying = yield from weighed(terms, view)

        raw = counts
        frozen = self.start.frozen
        if varying or self.options.sparse_start or frozen.any():
            raw = self._regularized(shard, counts, old.table, shifts, varying)
            shifts = 0 * shifts
        phi, summary = yield from self._normalized(shard, raw, shifts, sizes, frozen)
        return Version(phi, old.private | {"counts": counts}, summary | notes | repaired)

    def _blended(
        self, shard: Shard, old: Version, sums: Table, blend: Blend
    ) -> tuple[Table, Parts]:
        """The new counts, and each block's column totals."""
        sizes = {block.number: np.zeros(padded(sums.width)) for block, _ in shard}

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            before = old.private["counts"][place].padded() if blend.decay else rows
            decay = np.float32(blend.decay)
            gains = np.float32(blend.gain) / self.scales[block.rows]
            # In an update, the counts of the previous model do not decay.
            if "previous" in old.private:
                kept = old.private["previous"][place].padded()
                before = kept + decay * (before - kept) if decay else kept
                decay = np.float32(1)
            m_step.blend(before, decay, sums[place].padded(), gains, rows, sizes[block.number])

        counts = shard.build(sums.width, isinstance(old.table, Packed), fill)
        return counts, {number: part[: sums.width] for number, part in sizes.items()}

    def _repaired(
        self, shard: Shard, counts: Table, sizes: Parts, summary: Summary, blend: Blend
    ) -> Rounds[tuple[Table, Parts]]:
        """The counts and each block's column totals after any repair. It updates the summary."""
        if not self.repairs.is_due(summary, blend):
            return counts, sizes
        moved = yield from self.repairs.moved(shard, counts, (yield sizes), summary)
        if moved is None:
            return counts, sizes
        sizes = {
            block.number: np.bincount(moved[place].topics, moved[place].values, moved.width)
            for block, place in shard
        }
        return moved if isinstance(counts, Packed) else Dense(moved.padded(), moved.width), sizes

    def _regularized(
        self, shard: Shard, counts: Table, phi: Table, shifts: np.ndarray, varying: list[Weighted]
    ) -> Table:
        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            before = phi[place].padded()
            raw = counts[place].padded() + shifts[block.group]
            for view, tau in varying:
                if block.group in view.scope.modalities:
                    term = dense_term(WordView(view, block, place))
                    raw[:, view.scope.columns] += tau[block.group] * term
            np.clip(raw, 0, 1e30, out=rows, casting="same_kind")
            if self.options.sparse_start:
                rows[before == 0] = 0
            frozen = np.flatnonzero(self.start.frozen[block.group])
            rows[:, frozen] = before[:, frozen]

        return shard.build(phi.width, isinstance(phi, Packed), fill)

    def _normalized(
        self,
        shard: Shard,
        raw: Table,
        shifts: np.ndarray,
        sizes: Parts,
        done: np.ndarray | None = None,
    ) -> Rounds[tuple[Table, Summary]]:
        """Return norm(raw + shifts) and its summary. Columns marked in `done` (M, T) are not
        scaled.

        `sizes` is added up over all shards in the same round, which saves a message.
        """
        shifts = shifts.astype(np.float32)
        parts = {}
        width = raw.width
        for block, place in shard:
            part = np.zeros((3, shifts.shape[1]))
            nonzeros = np.zeros(shifts.shape[1], np.int32)
            m_step.measure(raw[place].padded(), shifts[block.group], part[0], nonzeros)
            part[1] = nonzeros
            part[2, :width] = sizes.get(block.number, 0)
            parts[block.number] = part
        totals, counted, all_sizes = (yield parts).swapaxes(0, 1)
        inverses = np.divide(1, totals, out=0 * totals, where=totals > 1e-30).astype(np.float32)
        if done is not None:
            inverses[:, :width][done] = 1

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            m_step.normalize(raw[place].padded(), shifts[block.group], inverses[block.group], rows)

        shaping = self.objective.targets.without_passive
        n_rows = np.array([len(rows) for rows in self.layout.groups])
        density = shaping(counted).sum() / (shaping(n_rows).sum() * width)
        phi = shard.build(width, self._packs(density, isinstance(raw, Packed)), fill)
        return phi, {"sizes": all_sizes[:, :width], "nonzeros": counted[:, :width]}

    def _packs(self, density: float, is_packed: bool) -> bool:
        """Whether to pack phi. The density is that of all shards, so all servers agree."""
        if self.options.storage == "auto":
            return bool(density <= (UNPACK_ABOVE if is_packed else PACK_BELOW))
        return self.options.storage == "sparse"

    def _by_modality(self) -> np.ndarray:
        return np.zeros((len(self.weights), padded(self.options.n_topics)))
