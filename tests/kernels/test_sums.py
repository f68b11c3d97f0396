from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from psartm.tables.sums import Accumulator, row_scales

ROWS = 30


def draw_batches(random, width, zeros):
    sizes = 10.0 ** random.integers(-8, 13, (ROWS, 1))
    batches = []
    for _ in range(12):
        rows = np.flatnonzero(random.random(ROWS) < 0.5).astype(np.int32)
        shape = len(rows), width
        counts = random.random(shape) * sizes[rows] * (random.random(shape) >= zeros)
        batches.append((rows, counts.astype(np.float32)))
    exact = np.zeros((ROWS, width))
    for rows, counts in batches:
        exact[rows] += counts
    return batches, exact


def through_workers(groups, scales, width):
    sums = np.zeros((ROWS, width), np.int64)
    for group in groups:
        accumulator = Accumulator(scales, width)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda batch, own=accumulator: own.add(*batch), group))
        accumulator.delta(accumulator.touched()).add_to(sums, np.arange(ROWS, dtype=np.int32))
    return sums


@given(seed=st.integers(0, 1000), width=st.integers(1, 70), zeros=st.sampled_from([0, 0.5, 0.99]))
def test_sums_are_accurate_and_ignore_order_and_grouping(seed, width, zeros):
    random = np.random.default_rng(seed)
    batches, exact = draw_batches(random, width, zeros)
    totals = exact.sum(axis=1, keepdims=True)
    scales, cut = row_scales(totals[:, 0]), random.integers(13)
    shuffled = [batches[index] for index in random.permutation(12)]

    sums = through_workers([batches], scales, width)

    np.testing.assert_array_equal(
        through_workers([shuffled[:cut], shuffled[cut:]], scales, width), sums
    )
    assert (np.abs(sums / scales[:, None] - exact) <= 1e-13 * totals).all()


def test_a_delta_holds_only_touched_rows_and_leaves_out_zeros_where_that_is_smaller():
    rows = np.arange(10, dtype=np.int32)
    sizes = []
    for counts in np.ones((10, 64), np.float32), np.eye(10, 64, dtype=np.float32):
        accumulator = Accumulator(np.ones(1000), 64)
        accumulator.add(rows, counts)
        sizes.append(accumulator.delta(accumulator.touched()).values.size)

    assert sizes == [640, 10 + 1]
