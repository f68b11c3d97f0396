"""The sparse M-step on one shard: phi = norm(max(n + r, 0) + beta), for each modality separately.

Only n + r is stored. Beta, and a regularizer that adds the same to every word, are the smoothing.
"""

from collections.abc import Iterator
from functools import partial
from itertools import starmap
from math import fsum, sqrt

import numpy as np

from psartm.kernels.active import rows as kernels
from psartm.kernels.active.arrays import Columns
from psartm.models.artm.found import Found
from psartm.models.artm.objective import ALPHA, Objective
from psartm.models.artm.phi_terms import weighed, with_terms
from psartm.models.artm.repairs import Repairs
from psartm.models.artm.sparse.active import columns_of, ranked_rows
from psartm.models.artm.sparse.first_counts import first_counts
from psartm.models.artm.sparse.growth import Growth
from psartm.models.artm.start import Start
from psartm.models.artm.tokens import token_counts
from psartm.models.previous import Previous
from psartm.regularizers.hooks import ShardView
from psartm.storage.vocabulary import Vocabulary
from psartm.tables.layout import Block, Shard
from psartm.tables.packed_totals import any_column_totals, by_group, column_totals
from psartm.tables.table import Packed, Table, nothing, stacked
from psartm.tables.update import Blend, Rounds, Summary, Update, Version

# A smaller count is dropped. It is less than one grain, or single grains would always be lost.
LEAST_COUNT = 0.02
PRIOR_SCALE = 1.3  # The priors of all topics add up to this times the root of a document's tokens.
# The prior acts in all documents, so a topic for keywords gets only this share of it.
GUIDED_PRIOR = 0.1
# A document has only a few active topics, so the background competes with less smoothing.
BACKGROUND_PULL = 0.15


class SparseMStep:
    """Makes the versions of a sparse phi on one shard.

    Besides "sizes" and "nonzeros", a summary holds what the E-step needs: "smoothing" (M, T), and
    "prior" and "factors" (T,). It also holds the keys of `Repairs` or of `Growth`.
    """

    OWN_KEYS = "smoothing", "prior", "factors", *Repairs.KEYS

    def __init__(
        self,
        objective: Objective,
        vocabulary: Vocabulary,
        start: Start,
        repairs: Repairs,
        previous: Previous | None,
        scales: np.ndarray,
        beta: float,
        seed: int,
    ) -> None:
        self._objective = objective
        self._vocabulary = vocabulary
        self._start = start
        self._previous = previous
        self._beta = beta
        self._n_topics = objective.options.n_topics
        self.growth = Growth(objective, start, seed)
        self._repairs = repairs
        modalities = vocabulary.modality_of_row
        weights = objective.count_weights[modalities]
        # For each row, the mass that one pushed grain stands for.
        self._grains = np.divide(weights, scales, out=0 * scales, where=scales > 0)
        self._token_masses = token_counts(vocabulary) * objective.count_weights
        cuts = np.maximum(LEAST_COUNT * self._token_masses, 1e-30)
        self._cuts = cuts.astype(np.float32)[modalities]
        self._n_words = np.c_[[len(rows) for rows in vocabulary.modalities.values()]]
        # No topic's counts come near this, since a window is scaled up only to the corpus.
        masses = vocabulary.frequency * weights
        is_passive = np.isin(modalities, objective.passive)
        self._bound = 64 * max(fsum(masses[~is_passive]), fsum(masses[is_passive]))

    def first_version(self, shard: Shard, pass_number: int, found: Found | None) -> Update:
        noisy = self.growth.first_topics
        summary = self.growth.first_summary()
        if found:
            options = self._objective.options
            noisy = np.setdiff1d(options.topic_groups["background"], range(self._start.n_given))
            summary = self._repairs.first_summary(
                np.setdiff1d(self._start.free_topics, found.topics)
            )

        def first(block: Block, place: slice) -> Packed:
            if self._previous:
                weight = self._objective.count_weights[block.group]
                matrix = self._previous.counts(block.rows) * weight
            else:
                n_found = len(found.topics) if found else 0
                parts = self._objective, self._start, self._vocabulary
                matrix = first_counts(block, *parts, noisy.astype(int), n_found)
            if found:
                matrix += found.counts[place].matrix()
            return Packed.of(matrix.astype(np.float32)).sorted()

        counts = self._joined(shard, starmap(first, shard))
        private: dict[str, Table] = {"counts": counts}
        if self._previous:
            private["previous"] = counts
        summary |= yield from self._sizes(shard, counts)
        phi = yield from self._phi(shard, counts, summary, pass_number, self._shifts())
        return Version(phi, private, summary)

    def next_version(
        self, shard: Shard, old: Version, sums: Packed, blend: Blend, pass_number: int
    ) -> Update:
        counts = self._joined(shard, self._blended(shard, old, sums, blend))
        del sums
        summary = old.summary | (yield from self._sizes(shard, counts))
        grown = yield from self._grown(shard, counts, summary, blend)
        if grown is not None:
            counts = grown
            summary |= yield from self._sizes(shard, counts)

        raw = counts
        shifts = self._shifts()
        if terms := self._objective.phi_terms(pass_number):
            view = partial(
                ShardView,
                shard=shard,
                phi=old.table,
                counts=counts,
                sizes=summary["sizes"],
                shifts=shifts,
                notes=summary,
                smoothing=old.summary["smoothing"],
            )
            varying = yield from weighed(terms, view)
            if varying or shifts.min() < 0:
                blocks = with_terms(shard, counts, shifts, varying, summary["unformed"] == 0)
                raw = self._joined(shard, (block.only(block.values > 0) for block in blocks))
        regularized = None if raw is counts else raw
        next_pass = pass_number + 1 if blend.ends_pass else pass_number
        phi = yield from self._phi(shard, counts, summary, next_pass, shifts, regularized)
        return Version(phi, old.private | {"counts": counts}, summary)

    def prior(self, n_formed: int, pass_number: int) -> np.ndarray:
        """r_td (T,). By default its sum does not grow with the topics, or it would swamp n_td."""
        alpha = self._objective.options.alpha
        if alpha is None:
            token = self._token_masses[self._objective.main]
            whole = PRIOR_SCALE * sqrt(self._objective.document_mass * token)
            alpha = min(ALPHA * token, whole / n_formed)
        background = self._objective.background(BACKGROUND_PULL)
        return self._objective.prior(alpha + background, pass_number)

    def _grown(
        self, shard: Shard, counts: Packed, summary: Summary, blend: Blend
    ) -> Rounds[Packed | None]:
        """The new counts if topics have been divided or joined. It updates the summary."""
        if not self._start.is_spectral:
            return (yield from self.growth.step(shard, counts, summary, blend))
        if self._repairs.is_due(summary, blend):
            return (yield from self._repairs.moved(shard, counts, summary["sizes"], summary))
        return None

    def _blended(self, shard: Shard, old: Version, sums: Packed, blend: Blend) -> Iterator[Packed]:
        # The prior's part of a word goes to each topic in proportion to prior_t * phi_wt.
        totals = old.summary["sizes"] + self._n_words * self._shifts()
        prior = columns_in(old.summary).prior[:-1]
        spreads = np.divide(prior, totals, out=0 * totals, where=totals > 0).astype(np.float32)
        counts = old.private["counts"].packed()

        def blended(spread: np.ndarray, place: slice) -> Packed:
            rows = shard.rows[place]
            cuts = self._cuts.take(rows)
            gains = np.float32(blend.gain) * self._grains.take(rows)
            new = kernels.blended(
                counts[place].arrays, blend.decay, sums[place].arrays, gains, spread, cuts
            )
            if "previous" in old.private:  # The counts of the previous model do not decay.
                kept = old.private["previous"][place].packed().arrays
                gains = np.full(len(rows), 1 - blend.decay, np.float32)
                new = kernels.blended(new, 1, kept, gains, spread, cuts)
            return Packed(*new, self._n_topics)

        for group, place in by_group(shard):
            yield from shard.crew.over(partial(blended, spreads[group]), counts.starts, place)

    def _phi(
        self,
        shard: Shard,
        counts: Packed,
        summary: Summary,
        pass_number: int,
        shifts: np.ndarray,
        regularized: Packed | None = None,
    ) -> Rounds[Packed]:
        """Normalize, and put what the E-step of this pass needs into the summary."""
        totals = summary["sizes"]
        if regularized is not None:
            totals, summary["nonzeros"] = yield from any_column_totals(shard, regularized)
        smoothing = np.maximum(shifts, 0)
        totals = totals + self._n_words * smoothing
        inverses = np.divide(1, totals, out=0 * totals, where=totals > 1e-30)
        is_alive = self._objective.targets.without_passive(summary["nonzeros"]).any(axis=0)
        summary["smoothing"] = smoothing * inverses
        summary["prior"] = self.prior(int((summary["unformed"] == 0).sum()), pass_number)
        summary["prior"][: self._objective.options.n_guided] *= GUIDED_PRIOR
        factors = self._objective.factors(self._objective.topic_sizes(summary), pass_number)
        summary["factors"] = is_alive * factors
        modalities = self._vocabulary.modality_of_row.take(shard.rows)
        raw = counts if regularized is None else regularized
        columns = columns_in(summary)
        parts = shard.crew.over(
            lambda place: ranked_rows(raw[place], modalities[place], inverses, columns), raw.starts
        )
        return stacked(parts, shard.crew)

    def _sizes(self, shard: Shard, counts: Packed) -> Rounds[Summary]:
        sizes, nonzeros = yield from column_totals(shard, counts, self._bound)
        return {"sizes": sizes, "nonzeros": nonzeros}

    def _shifts(self) -> np.ndarray:
        """Beta (M, T). The counts carry their modality's weight, so the smoothing does too."""
        weights = self._objective.count_weights.astype(float)
        return np.outer(self._beta * weights, np.ones(self._n_topics))

    def _joined(self, shard: Shard, parts: Iterator[Packed]) -> Packed:
        return stacked(list(parts) or [nothing(0, self._n_topics, np.float32)], shard.crew)


def columns_in(summary: Summary) -> Columns:
    return columns_of(summary["smoothing"], summary["prior"], summary["factors"])
