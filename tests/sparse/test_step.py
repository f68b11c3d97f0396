"""The kernels of the sparse E-step against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from psartm.kernels import counting
from psartm.kernels.active import rows as kernels
from psartm.kernels.active.arrays import Entries
from psartm.kernels.active.fitting import DICE, Rounding
from psartm.kernels.active.voting import votes_of
from psartm.kernels.lanes import LANES, padded
from psartm.kernels.randomness import keyed_noise
from psartm.models.artm.sparse.active import MOST_SLOTS, ActiveTopics, columns_of, ranked_rows
from psartm.storage.batch import Batch
from psartm.tables.table import Packed

WORDS = 70
DISCOUNT = 0.3
PASSES = 4


class Case:
    """Two modalities, an uneven prior with sparsing, and one topic under selection."""

    def __init__(self, seed, n_topics):
        random = np.random.default_rng(seed)
        self.n_topics = n_topics
        self.counts = random.poisson(random.choice([0.02, 0.3, 2], (12, 1)), (12, WORDS))
        self.counts[0] = 0
        self.counts[1] = 1
        self.stored = random.random((WORDS, n_topics)) * (random.random((WORDS, n_topics)) < 0.4)
        self.stored = np.float32(self.stored / 15)
        self.modalities = np.int32(np.arange(WORDS) >= 60)
        self.weights = np.float32([1, 2.5])[self.modalities]
        self.prior = random.uniform(-0.02, 0.1, n_topics)
        self.factors = np.ones(n_topics)
        self.factors[0] = 0.5
        smoothing = random.uniform(1e-4, 1e-3, (2, n_topics))
        self.phi = self.stored + smoothing[self.modalities]
        self.columns = columns_of(smoothing, self.prior, self.factors)
        table = Packed.of(sparse.csr_array(self.stored))
        self.table = ranked_rows(table, self.modalities, np.ones((2, n_topics)), self.columns)
        batch = Batch.from_matrix(sparse.csr_array(self.counts))
        self.entries = Entries(
            batch.indptr,
            batch.words,
            batch.counts,
            self.weights,
            self.modalities,
            self.table.refs(),
        )

    def active(self, n_slots, is_stepwise=False):
        active = ActiveTopics(
            self.entries, self.columns, np.full(12, n_slots), slice(0, 12), is_stepwise
        )
        active.choose(votes_of(self.entries, self.columns))
        return active

    def with_all_topics(self, is_stepwise=False):
        active = self.active(padded(self.n_topics + 1), is_stepwise)
        topics, counts = (x.reshape(12, -1) for x in (active.slots.topics, active.slots.counts))
        topics[:] = self.n_topics
        counts[:] = 0
        topics[:, 1 : self.n_topics + 1] = range(self.n_topics)
        counts[:, 1 : self.n_topics + 1] = 1
        return active

    def pushed(self, active, n_passes, scale, key=0):
        dice = keyed_noise([""], DICE + MOST_SLOTS * LANES, key)[0]
        scales = np.full(WORDS, scale, np.float32)
        used = np.empty(12, np.int64)
        rounding = Rounding(scales, self.modalities == 0, dice, np.uint64(key), used)
        likelihood, _ = active.fit(n_passes, DISCOUNT, rounding)
        return active.rounded_counts(rounding).sorted().array() / scale, likelihood

    def reference(self):
        """n_wt with the prior column, and the log-likelihood, when every topic starts at 1."""
        prior = np.maximum(self.prior, 0) * self.factors
        n_wt = np.zeros((WORDS, self.n_topics + 1))
        likelihood = 0
        for counts in self.counts:
            n_td = np.ones(self.n_topics)
            own = 0
            stays = True
            for inner in range(PASSES + 1):
                level = n_td + np.minimum(self.prior, 0) - DISCOUNT * (inner > 0)
                stays &= level > 0
                pulls = self.phi * self.factors * np.maximum(level - own, 0) * stays
                z = pulls.sum(axis=1) + self.phi @ prior
                own = (counts * self.weights / z)[:, None] * (pulls + self.phi * prior)
                n_td = own.sum(axis=0)
            n_wt += (counts / z)[:, None] * np.column_stack([pulls, self.phi @ prior])
            mass = prior.sum() + (self.factors * level * stays).sum()
            likelihood += counts[:60] @ np.log(z / mass)[:60]
        return n_wt, likelihood


@pytest.mark.parametrize("n_topics", [3, 15, 16, 70])
@pytest.mark.parametrize("seed", range(3))
def test_with_all_topics_and_the_finest_grains_it_is_the_formula(seed, n_topics):
    case = Case(seed, n_topics)

    counts, likelihood = case.pushed(case.with_all_topics(), PASSES, 2**20)

    wanted_counts, wanted_likelihood = case.reference()
    np.testing.assert_allclose(counts, wanted_counts, atol=2e-4)
    assert likelihood == pytest.approx(wanted_likelihood, rel=1e-5)


def test_passes_one_by_one_give_the_same_counts():
    case = Case(0, 40)
    active = case.with_all_topics(is_stepwise=True)
    for _ in range(PASSES):
        active.fit(1, DISCOUNT)

    np.testing.assert_equal(
        case.pushed(active, 0, 16), case.pushed(case.with_all_topics(), PASSES, 16)
    )


def test_rounding_has_no_bias():
    case = Case(0, 20)
    n_draws = 2000
    exact = case.reference()[0]

    draws = np.array([case.pushed(case.with_all_topics(), PASSES, 2, k)[0] for k in range(n_draws)])

    assert np.count_nonzero(draws[0]) < 0.7 * np.count_nonzero(exact)  # Rounding does drop shares.
    small = (exact > 0) & (exact < 0.1)  # Cutting them off would lose all of these.
    assert draws.mean(axis=0)[small].sum() == pytest.approx(exact[small].sum(), rel=0.03)
    errors = (draws.mean(axis=0) - exact) / np.sqrt((draws.var(axis=0) + 1e-3) / n_draws)
    assert np.abs(errors).max() < 5


@given(seed=st.integers(0, 1000))
def test_the_topics_with_the_most_votes_become_active(seed):
    case = Case(seed, 90)
    prior = case.columns.prior[:-1]
    votes = votes_of(case.entries, case.columns)
    shares = case.stored * prior * (case.weights / (case.phi @ prior))[:, None]
    cast = np.take_along_axis(shares, votes.topics.astype(int), 1)
    np.testing.assert_allclose(votes.shares, cast, rtol=1e-5)
    # Within a word, votes that differ by less than 1% count as equal.
    assert (cast.sum(axis=1) >= 0.99 * np.sort(shares)[:, -kernels.VOTES :].sum(axis=1)).all()
    by_word = np.zeros_like(shares)
    np.put_along_axis(by_word, votes.topics.astype(int), cast, 1)

    counts = case.active(16).counts()

    np.testing.assert_allclose(counts.sum(axis=1), case.counts @ case.weights, rtol=1e-5)
    for own, wanted in zip(counts, case.counts @ by_word, strict=True):
        assert np.count_nonzero(own) >= min(15, np.count_nonzero(wanted))
        assert wanted[own > 0].sum() >= 0.999 * np.sort(wanted)[-15:].sum()


@given(seed=st.integers(0, 1000), width=st.integers(1, 200))
def test_rows_in_any_order_add_up(seed, width):
    random = np.random.default_rng(seed)
    starts = np.append(0, np.cumsum(random.integers(0, 30, 20)))
    targets = random.integers(0, 7, 20)
    topics = random.integers(0, width, starts[-1]).astype(np.uint16)
    table = Packed(starts, topics, np.int32(random.integers(-2, 3, starts[-1])), width)

    total = Packed(*counting.summed(table.refs(), targets, (8, width), np.int32), width)

    wanted = np.zeros((8, width), int)
    np.add.at(wanted, (np.repeat(targets, np.diff(starts)), topics), table.values)
    np.testing.assert_equal(total.arrays, Packed.of(sparse.csr_array(wanted)).arrays)


@given(seed=st.integers(0, 1000))
def test_a_blend_spreads_the_prior_column_and_drops_only_small_counts(seed):
    random = np.random.default_rng(seed)
    old, new = (random.poisson(0.5, (30, n)) for n in (12, 13))
    old[:, 0] += 1
    gains = np.float32(random.random(30))
    spread = np.float32(random.random(12) + 0.1)
    tables = (Packed.of(sparse.csr_array(x)).arrays for x in (np.float32(old), np.int32(new)))

    found = kernels.blended(next(tables), 0.6, next(tables), gains, spread, np.float32([0.3] * 30))

    parts = old * spread / (old @ spread)[:, None]
    wanted = 0.6 * old + gains[:, None] * (new[:, :-1] + new[:, -1:] * parts)
    np.testing.assert_allclose(Packed(*found, 12).array(), wanted * (wanted >= 0.3), rtol=1e-5)


def test_a_division_gives_each_count_to_the_heirs_of_its_topic_in_nearly_equal_parts():
    counts = np.float32(np.random.default_rng(0).poisson(1, (30, 3)))
    heirs = np.float32([[1, 0, 0, 1, 1, 0], [0, 1, 0, 0, 0, 0], [0, 0, 1, 0, 0, 1]])
    old, family = (Packed.of(sparse.csr_array(table)).arrays for table in (counts, heirs))

    found = kernels.divided(old, family, np.arange(30, dtype=np.uint64), 0.1)

    parts = Packed(*found, 6).array()
    equal_parts = counts / heirs.sum(axis=1) @ heirs
    np.testing.assert_allclose(parts @ heirs.T, counts, rtol=1e-6)
    np.testing.assert_allclose(parts, equal_parts, rtol=0.1)
    assert not np.allclose(parts, equal_parts, rtol=0.01)
