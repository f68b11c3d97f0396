"""Each hand-written vector instruction against NumPy. The ARM drill runs these first."""

import re
import subprocess
import sys

import numpy as np
import pytest
from numba import njit

from psartm.kernels import lanes
from psartm.kernels.active import moves
from psartm.kernels.lanes import LANES, load, splat, store
from psartm.kernels.splitting import matches

RANDOM = np.random.default_rng(0)
# Small whole numbers, so that every sum and product is exact.
A, B, C, D = RANDOM.integers(1, 9, (4, LANES)).astype(np.float32)


def bits_of(flags):
    return sum(1 << int(place) for place in np.flatnonzero(flags))


@njit
def _lane_wise(a, b, c, out):
    x = load(a, 0)
    y = load(b, 0)
    z = load(c, 0)
    store(out[0], 0, lanes.add(x, y))
    store(out[1], 0, lanes.multiply(x, y))
    store(out[2], 0, lanes.divide(x, y))
    store(out[3], 0, lanes.maximum(x, y))
    store(out[4], 0, lanes.minimum(x, y))
    store(out[5], 0, lanes.equal(x, y))
    store(out[6], 0, lanes.fma(x, y, z))
    store(out[7], 0, lanes.zero_below(x, y, z))
    store(out[8], 0, lanes.running(x))
    store(out[9], 0, splat(a[3]))
    store(out[10], 0, lanes.exponential(lanes.multiply(x, splat(np.float32(-1)))))


def test_operations_on_lanes():
    found = np.empty((11, LANES), np.float32)

    _lane_wise(A, B, C, found)

    expected = [A + B, A * B, A / B, np.maximum(A, B), np.minimum(A, B), A == B, A * B + C]
    expected += [A * (B >= C), A.cumsum(), np.full(LANES, A[3])]
    np.testing.assert_array_equal(found[:10], expected)
    np.testing.assert_allclose(found[10], np.exp(-A), rtol=1e-6)


@njit
def _across_lanes(a, b, c, d, totals, integers):
    x = load(a, 0)
    y = load(b, 0)
    lanes.prefetch(a, 0)
    lanes.store_totals(totals, 0, x, y, load(c, 0), load(d, 0))
    lanes.add_rounded(integers, 0, lanes.multiply(x, splat(np.float32(0.5))))
    mask = lanes.lanes_from(x, y)
    return lanes.total(x), lanes.greatest(x), lanes.count_up_to(x, y), mask, lanes.lowest_bit(mask)


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_operations_across_lanes(kind):
    totals = np.empty(4, np.float32)
    integers = np.arange(LANES, dtype=kind)

    found = _across_lanes(A, B, C, D, totals, integers)

    assert found == (A.sum(), A.max(), (A <= B).sum(), bits_of(A >= B), (A >= B).argmax())
    assert totals.tolist() == [A.sum(), B.sum(), C.sum(), D.sum()]
    assert integers.tolist() == (np.arange(LANES) + np.rint(A / 2)).tolist()


@njit
def _moved(square, indexes, content, turned, gathered):
    moves.transpose(square, 0, LANES, turned, 0, LANES)
    store(gathered, 0, moves.gather(square, indexes, 1))
    return matches(content, np.uint64(3), 2)


def test_moves_and_matches():
    square = RANDOM.random((LANES, LANES), np.float32)
    indexes = RANDOM.integers(0, square.size, 1 + LANES).astype(np.uint16)
    content = RANDOM.integers(0, 4, 3 + 64).astype(np.uint8)
    turned = np.empty_like(square)
    gathered = np.empty(LANES, np.float32)

    mask = _moved(square, indexes, content, turned, gathered)

    np.testing.assert_array_equal(turned, square.T)
    np.testing.assert_array_equal(gathered, square.ravel()[indexes[1:]])
    assert mask == bits_of(content[3:] == 2)


def _kept(values, topics, kept_values, kept_topics):
    n = 0
    for first in range(0, len(values), LANES):
        n += moves.store_whole(load(values, first), topics, first, kept_values, kept_topics, n)
    return n


@pytest.mark.parametrize("is_x86", sorted({moves.IS_X86, False}))
def test_every_choice_of_lanes_is_stored_side_by_side(is_x86, monkeypatch):
    monkeypatch.setattr(moves, "IS_X86", is_x86)
    is_kept = (np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1).ravel() > 0
    topics = RANDOM.integers(0, 2**16, len(is_kept)).astype(np.uint16)
    values = (is_kept * RANDOM.integers(1, 99, len(is_kept))).astype(np.float32)
    kept_values = np.empty(len(values), np.int32)
    kept_topics = np.empty_like(topics)
    compiled = njit(_kept)

    n = compiled(values, topics, kept_values, kept_topics)

    np.testing.assert_array_equal(kept_values[:n], values[is_kept])
    np.testing.assert_array_equal(kept_topics[:n], topics[is_kept])


AS_IF_ON_ARM = """
import platform, numpy as np, numba
platform.machine = lambda: "aarch64"
from psartm.kernels.active.moves import store_whole
from psartm.kernels.lanes import splat
kept = numba.njit(lambda x, topics, values: store_whole(splat(x), topics, 0, values, topics, 0))
kept(np.float32(1), np.zeros(16, np.uint16), np.zeros(16, np.int32))
print(*kept.inspect_llvm().values())
"""


def test_arm_gets_no_experimental_intrinsic():
    code = subprocess.check_output([sys.executable, "-c", AS_IF_ON_ARM], text=True, timeout=600)

    assert "define " in code
    assert not re.findall(r"@llvm\.experimental\.vector\S+", code)
