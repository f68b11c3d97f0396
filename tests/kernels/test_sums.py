from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.kernels.fixed_point import fold_row
from psartm.tables.cache import RowStore
from psartm.tables.phi import Phi
from psartm.tables.sums import DenseSums, FixedPoint, FixedPointAccumulator, PackedSums
from psartm.tables.table import Dense, Packed, dense, joined, restored

ROWS = 30
EVERY_ROW = np.arange(ROWS, dtype=np.int32)


@numba.njit(nogil=True)
def fold(counts, sums):
    for row in range(len(counts)):
        fold_row(row, counts[row], sums)


def through_workers(groups, fixed, phi, pack):
    table = RowStore(ROWS)
    sums = (PackedSums if pack else DenseSums)(ROWS, phi.width, fixed.dtype)
    table.put(EVERY_ROW, phi)
    for group in filter(None, groups):
        accumulator = FixedPointAccumulator(fixed)
        accumulator.reserve([rows for rows, _ in group], table)
        with ThreadPoolExecutor(3) as pool:
            for rows, counts in group:
                pool.submit(fold, dense(counts).values, accumulator.sums_for(rows))
        sums.add(*accumulator.deltas([EVERY_ROW], True)[0])
    return sums.total().array()


@given(seed=st.integers(0, 1000), width=st.integers(1, 70), zeros=st.sampled_from([0, 0.5, 0.95]))
@pytest.mark.parametrize(("n_batches", "error"), [(12, 2e-8), (10**6, 1e-13)])
def test_sums_are_accurate_and_ignore_order_grouping_and_form(n_batches, error, seed, width, zeros):
    random = np.random.default_rng(seed)
    sizes = 10.0 ** random.integers(-8, 13, (ROWS, 1)) * (random.random((ROWS, width)) >= zeros)
    batches = []
    exact = np.zeros((ROWS, width))
    for _ in range(12):
        rows = np.union1d(0, np.flatnonzero(random.random(ROWS) < 0.5)).astype(np.int32)
        batches.append((rows, np.float32(random.random((len(rows), width)) * sizes[rows])))
        exact[rows] += batches[-1][1]
    totals = exact.sum(axis=1, keepdims=True)
    phi = dense(np.float32(sizes))
    fixed = FixedPoint.fitting(totals[:, 0], n_batches)
    cut = random.integers(13)
    shuffled = [batches[index] for index in random.permutation(12)]

    sums = through_workers([batches], fixed, phi, False)

    assert (np.abs(sums / fixed.scales[:, None] - exact) <= error * totals).all()
    for table, pack in (phi, False), (phi, True), (phi.packed(), False), (phi.packed(), True):
        regrouped = through_workers([shuffled[:cut], shuffled[cut:]], fixed, table, pack)
        np.testing.assert_array_equal(regrouped, sums)


@pytest.mark.parametrize(("counts", "form"), [(np.ones((10, 64)), Dense), (np.eye(10, 64), Packed)])
def test_a_delta_holds_only_touched_rows_and_leaves_out_zeros_where_that_pays(counts, form):
    table = RowStore(ROWS)
    rows = EVERY_ROW[:10]
    table.put(EVERY_ROW, dense(np.ones((ROWS, 64), np.float32)))
    accumulator = FixedPointAccumulator(FixedPoint.fitting(np.full(ROWS, 64), 1))
    accumulator.reserve([rows], table)
    fold(np.float32(counts), accumulator.sums_for(rows))

    [(_, delta)] = accumulator.deltas([EVERY_ROW], for_wire=True)

    assert (type(delta), delta.values.size) == (form, np.count_nonzero(counts))


@given(seed=st.integers(0, 1000), width=st.integers(1, 70), zeros=st.sampled_from([0, 0.9, 1]))
@pytest.mark.parametrize("pack", [False, True])
def test_a_table_behaves_like_its_array(pack, seed, width, zeros):
    random = np.random.default_rng(seed)
    array = np.float32(random.random((ROWS, width)) * (random.random((ROWS, width)) >= zeros))
    table = dense(array).packed() if pack else dense(array)
    rows = random.choice(EVERY_ROW, random.integers(9))
    cut = random.integers(ROWS + 1)

    np.testing.assert_array_equal(table.take(rows).array(), array[rows])
    np.testing.assert_array_equal(joined([table[:cut], table[cut:]], ROWS, table).array(), array)
    np.testing.assert_array_equal(restored(table.stored(), width).array(), array)
    phi = Phi(table, {"a": range(cut), "b": range(cut, ROWS)})
    n = int(random.integers(1, 9))
    for own, column in zip(phi.top_rows("b", n), array[cut:].T, strict=True):
        best = np.argsort(-column, kind="stable")[:n]
        np.testing.assert_array_equal(own - cut, best[column[best] > 0])
