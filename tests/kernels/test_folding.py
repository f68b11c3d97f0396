import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from psartm.kernels.folding import fold
from psartm.kernels.thetas import Step, Words
from psartm.models.folding import MOST_PASSES, PACE, SMALL_COUNT, STEADY
from psartm.storage.batch import Batch
from psartm.tables.table import dense
from tests import reference

N_TOPICS = 70


def documents_of(seed):
    """Counts in which each document has a few topics, and the phi that made them."""
    random = np.random.default_rng(seed)
    phi = random.dirichlet(np.full(300, 0.05), N_TOPICS).T + 1e-6
    thetas = random.dirichlet(np.full(N_TOPICS, 0.05), 8)
    return random.poisson(60 * thetas @ phi.T).astype(np.float32), phi


def folded(counts, phi, prior, n_passes, pace, small=0):
    """Theta, and whether each of its values has a share of its own."""
    batch = Batch.from_matrix(sparse.csr_array(counts))
    table = dense(phi.astype(np.float32))
    words = Words.of(batch, table.refs(batch.rows))
    own, rest, _ = fold(words, Step.of(prior, n_passes), pace, small)
    own = own[:, :N_TOPICS]
    assert (own >= 0).all()
    return own + np.outer(rest, np.maximum(prior, 0)), own > 0


def by_formula(counts, phi, prior, n_passes):
    return reference.e_step(counts, np.ones(len(phi)), phi, prior, n_passes, collapsed=False)[1]


@given(seed=st.integers(0, 1000), alpha=st.sampled_from([0, 0.03, 1, -0.01, -100]))
def test_steady_passes_are_those_of_the_formulas(seed, alpha):
    counts, phi = documents_of(seed)
    prior = np.full(N_TOPICS, float(alpha))

    thetas, _ = folded(counts, phi, prior, 6, STEADY)

    np.testing.assert_allclose(thetas, by_formula(counts, phi, prior, 6), atol=2e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_quick_passes_end_near_the_optimum(seed):
    counts, phi = documents_of(seed)
    prior = np.full(N_TOPICS, 0.03)

    thetas, _ = folded(counts, phi, prior, MOST_PASSES, PACE)

    assert np.abs(thetas - by_formula(counts, phi, prior, 300)).sum(axis=1).max() < 0.01


@given(seed=st.integers(0, 1000), background=st.sampled_from([0.03, 5]))
def test_pooling_leaves_few_values_and_changes_no_other_share(seed, background):
    counts, phi = documents_of(seed)
    prior = np.full(N_TOPICS, 0.03)
    prior[0] = background
    exact, _ = folded(counts, phi, prior, MOST_PASSES, PACE)

    thetas, is_own = folded(counts, phi, prior, MOST_PASSES, PACE, SMALL_COUNT)

    assert is_own.mean() < 0.5
    np.testing.assert_allclose(thetas[is_own], exact[is_own], rtol=1e-5)
    np.testing.assert_allclose(thetas.sum(axis=1), 1, rtol=1e-5)
    masses = counts.sum(axis=1, keepdims=True) + prior.sum()
    assert (np.abs(thetas - exact) * masses)[:, 1:].max() < SMALL_COUNT
