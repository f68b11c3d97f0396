"""The M-step on one shard: phi = norm(n + beta + r), each modality by itself.

Regularizers read the previous phi and the new counts, and never change the stored counts. Packed
tables are unpacked one block at a time, so one set of formulas serves both forms.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from psartm.kernels import m_step
from psartm.kernels.lanes import padded
from psartm.models.artm.objective import PhiTerm
from psartm.models.artm.options import ArtmOptions
from psartm.tables.layout import Block, Layout, Parts, Shard
from psartm.tables.table import Packed, Table
from psartm.tables.update import Blend, Update, Version

# The rows of an update's summary, each with a column per topic.
SIZES, NONZEROS = 0, 1
# The shares of nonzeros at which `auto` packs phi, and unpacks it again.
PACK_BELOW, UNPACK_ABOVE = 0.1, 0.3

Rounds = Generator[Parts, np.ndarray, tuple[Table, Parts]]


@dataclass(frozen=True)
class MStep:
    options: ArtmOptions
    layout: Layout
    scales: np.ndarray  # (W,), of the fixed-point sums.
    weights: np.ndarray  # (M,)

    def first_version(self, shard: Shard, keys: np.ndarray, zero_rates: np.ndarray) -> Update:
        """A random phi. keys: (shard's rows,) uint64.  zero_rates: (W,)."""
        width = self.options.n_topics

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            rows[:, width:] = 0
            m_step.random_rows(keys[place], zero_rates[block.rows], width, rows)

        raw = shard.build(width, self._packs(1 - zero_rates.mean(), False), fill)
        phi, _ = yield from self._normalized(shard, raw, self._by_modality())
        return Version(phi, {"counts": phi}), {}

    def next_version(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, terms: Sequence[PhiTerm]
    ) -> Update:
        counts, sizes = self._blended(shard, old, sums, blend)
        del sums
        taus = yield from self._absolute_weights(shard, old.table, sizes, terms)

        # The counts carry their modality's weight, so the smoothing does too.
        shifts, varying = self._by_modality(), []
        shifts[:, : counts.width] = self.options.beta * self.weights[:, None]
        for term, tau in zip(terms, taus, strict=True):
            if (constant := term.regularizer.constant) is None:
                varying.append((term, tau))
            else:
                shifts[:, term.topics] += constant * tau

        raw = counts
        if varying or self.options.sparse_start:
            raw, shifts = self._regularized(shard, counts, old.table, shifts, varying), 0 * shifts
        phi, nonzeros = yield from self._normalized(shard, raw, shifts)
        summary = {n: np.stack([sizes[n], nonzeros[n]])[:, : phi.width] for n in sizes}
        return Version(phi, {"counts": counts}), summary

    def _blended(
        self, shard: Shard, old: Version, sums: Table, blend: Blend
    ) -> tuple[Table, Parts]:
        sizes = {block.number: np.zeros(padded(sums.width)) for block, _ in shard}

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            before = old.private["counts"][place].padded() if blend.decay else rows
            decay, gains = np.float32(blend.decay), np.float32(blend.gain) / self.scales[block.rows]
            m_step.blend(before, decay, sums[place].padded(), gains, rows, sizes[block.number])

        return shard.build(sums.width, isinstance(old.table, Packed), fill), sizes

    def _absolute_weights(
        self, shard: Shard, phi: Table, sizes: Parts, terms: Sequence[PhiTerm]
    ) -> Generator[Parts, np.ndarray, list[np.ndarray]]:
        """Each term's tau (M, its topics). A relative weight needs totals over all shards."""
        taus = []
        for term in terms:
            tau = np.zeros((len(self.weights), len(term.topics)))
            tau[list(term.modalities)] = term.weight
            if term.regularizer.relative:
                parts = {
                    block.number: np.stack(
                        [sizes[block.number][term.topics], _mass(term, phi[place])]
                    )
                    for block, place in shard
                }
                tau *= [term.regularizer.relative_factors(*totals) for totals in (yield parts)]
            taus.append(tau)
        return taus

    def _regularized(
        self,
        shard: Shard,
        counts: Table,
        phi: Table,
        shifts: np.ndarray,
        varying: Sequence[tuple[PhiTerm, np.ndarray]],
    ) -> Table:
        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            before = phi[place].padded()
            raw = counts[place].padded() + shifts[block.group]
            for term, tau in varying:
                if block.group in term.modalities:
                    raw[:, term.columns] += tau[block.group] * _term(term, before)
            np.maximum(raw, 0, out=rows, casting="same_kind")
            if self.options.sparse_start:
                rows[before == 0] = 0

        return shard.build(phi.width, isinstance(phi, Packed), fill)

    def _normalized(self, shard: Shard, raw: Table, shifts: np.ndarray) -> Rounds:
        """norm(raw + shifts), and each block's nonzeros by topic."""
        shifts, parts = shifts.astype(np.float32), {}
        for block, place in shard:
            total, nonzeros = np.zeros(shifts.shape[1]), np.zeros(shifts.shape[1], np.int32)
            m_step.measure(raw[place].padded(), shifts[block.group], total, nonzeros)
            parts[block.number] = np.stack([total, nonzeros])
        totals, counted = (yield parts).swapaxes(0, 1)
        inverses = np.divide(1, totals, out=0 * totals, where=totals > 1e-30).astype(np.float32)

        def fill(block: Block, place: slice, rows: np.ndarray) -> None:
            m_step.normalize(raw[place].padded(), shifts[block.group], inverses[block.group], rows)

        density = counted.sum() / (self.layout.n_rows * raw.width)
        phi = shard.build(raw.width, self._packs(density, isinstance(raw, Packed)), fill)
        return phi, {number: part[1] for number, part in parts.items()}

    def _packs(self, density: float, is_packed: bool) -> bool:
        """It is decided from totals over all shards, so every server decides alike."""
        if self.options.storage == "auto":
            return bool(density <= (UNPACK_ABOVE if is_packed else PACK_BELOW))
        return self.options.storage == "sparse"

    def _by_modality(self) -> np.ndarray:
        return np.zeros((len(self.weights), padded(self.options.n_topics)))


def _term(term: PhiTerm, phi: np.ndarray) -> np.ndarray:
    return term.regularizer.phi_term(np.ascontiguousarray(phi[:, term.columns]))


def _mass(term: PhiTerm, phi: Table) -> np.ndarray:
    if (constant := term.regularizer.constant) is not None:
        return np.full(len(term.topics), abs(constant) * len(phi))
    return np.abs(_term(term, phi.padded())).sum(axis=0, dtype=np.float64)
