import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from psartm.kernels.likelihood import log_likelihood
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.kernels.word_counts import ByWord, count_words
from psartm.storage.batch import Batch
from psartm.tables.cache import RowStore
from psartm.tables.sums import FixedPoint, FixedPointAccumulator
from psartm.tables.table import dense
from tests import reference


def count_topics(counts, weights, phi, step, packed=False):
    """n_wt, theta, and p(w | d) by word."""
    batch = Batch.from_matrix(sparse.csr_array(counts))
    table = dense(phi.astype(np.float32))
    store = RowStore(len(phi))
    every_row = np.arange(len(phi), dtype=np.int32)
    store.put(every_row, table.packed() if packed else table)
    fixed = FixedPoint.fitting(counts.sum(axis=0) * weights, n_batches=1)
    accumulator = FixedPointAccumulator(fixed)
    rows = store.get(batch.rows).for_computing()
    accumulator.reserve([every_row], store)
    words = Words.of(batch, rows.refs, weights[batch.rows].astype(np.float32))

    fit = fit_thetas(words, step)
    entries = count_words(words, step, fit, accumulator.sums_for(batch.rows))

    n_wt = accumulator.deltas([every_row], for_wire=False)[0].table.array() / fixed.scales[:, None]
    return n_wt, fit.thetas[:, : step.n_topics], entries.p_wd


@given(
    seed=st.integers(0, 1000),
    n_topics=st.sampled_from([1, 2, 15, 16, 100, 130, 300]),
    inner_passes=st.integers(1, 12),
    alpha=st.sampled_from([0, 0.03, 1, -0.01]),
    zeros=st.sampled_from([0, 0.7, 0.96]),
    fast=st.sampled_from([(0, 1), (0, 1), (3, 1), (2, 0.4)]),
)
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("collapsed", [False, True])
def test_the_kernel_agrees_with_the_formulas(
    collapsed, packed, seed, n_topics, inner_passes, alpha, zeros, fast
):
    random = np.random.default_rng(seed)
    density = random.random((12, 1)) ** 2
    counts = random.choice([0.25, 1, 1, 2, 7], (12, 70)) * (random.random((12, 70)) < density)
    phi = reference.norm(
        random.random((70, n_topics)) * (random.random((70, n_topics)) >= zeros), 0
    )
    weights = random.choice([1, 1, 3], 70)
    prior = np.full(n_topics, float(alpha))

    step = Step.of(prior, inner_passes, collapsed, *fast)
    n_wt, thetas, p_wd = count_topics(counts, weights, phi, step, packed)

    wanted = reference.e_step(counts, weights, phi, prior, inner_passes, collapsed, fast)
    np.testing.assert_allclose(n_wt, wanted[0], rtol=2e-3, atol=2e-4 if alpha > 0 else 2e-3)
    np.testing.assert_allclose(thetas, wanted[1], atol=2e-5)
    np.testing.assert_allclose(p_wd, wanted[2].T[counts.T > 0], rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("collapsed", [False, True])
@pytest.mark.parametrize("count", [1e-9, 1, 1e12])
def test_every_token_is_counted_once_at_any_scale(collapsed, count):
    random = np.random.default_rng(0)
    counts = count * random.integers(0, 3, (9, 40))
    phi = reference.norm(random.random((40, 5)), 0)

    n_wt, _, _ = count_topics(counts, np.ones(40), phi, Step.of(np.full(5, 0.03), 10, collapsed))

    np.testing.assert_allclose(n_wt.sum(axis=1), counts.sum(axis=0), rtol=1e-5)


def test_the_likelihood_agrees_with_numpy_and_backs_up_zeros():
    random = np.random.default_rng(0)
    p_wd = np.float32(10.0 ** random.uniform(-16, 0, 999) * (random.random(999) < 0.9))
    words = np.sort(random.integers(0, 5, 999))
    counts = np.float32(random.integers(1, 9, 999))
    backups = np.array([0.25, 0.5, 0, 0.1, 0])
    scored = np.isin(words, [0, 1, 3])

    found = log_likelihood(
        ByWord(np.searchsorted(words, range(7)), np.uint32(words), counts, p_wd), backups
    )

    logs = np.log(np.where(p_wd > 0, p_wd, backups[words])[scored])
    wanted = counts[scored] @ logs, counts[scored].sum(), counts[scored & (p_wd == 0)].sum()
    np.testing.assert_allclose(found, wanted, rtol=1e-9)
