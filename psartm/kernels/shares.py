"""Sharing tokens out among topics, which is the inner loop of the E-step.

A line of the count matrix is a document or a word. Along a document one theta meets many rows of
phi, and along a word one row of phi meets many thetas. The same code serves both: it takes the
line's own vector, and the rows of the other table that its entries point to.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.compiler import helper
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    divide,
    fma,
    load,
    maximum,
    minimum,
    multiply,
    splat,
    store,
    store_totals,
    zero_below,
)

ZERO, ONE = np.float32(0), np.float32(1)
# A smaller probability counts as 0. Products of two then never become denormal, which is slow.
TINY = np.float32(1e-16)
L1_FLOATS = 4096  # What a group's rows may take of the fastest cache.


class Line(NamedTuple):
    """The entries of one line, in one thread's working memory."""

    offsets: np.ndarray  # Where each entry's row starts in the other table.
    weighted: np.ndarray  # c = n_dw times the modality weight.
    own: np.ndarray  # The weight of one token, as a share of its document's mass.
    floors: np.ndarray  # What the collapsed step leaves of a topic, likewise.
    z: np.ndarray  # p(w | d)
    factors: np.ndarray  # One for each entry of a group.
    shares: np.ndarray  # A row for each entry of a group.
    counts: np.ndarray  # The result: n_t.


def new_line(longest: int, n_topics: int) -> Line:
    weighted, own, floors, z = aligned_zeros(4, longest + LANES)
    factors, shares = aligned_zeros(1, LANES)[0], aligned_zeros(LANES, n_topics)
    offsets = np.zeros(longest + LANES, np.int64)
    return Line(offsets, weighted, own, floors, z, factors, shares, aligned_zeros(1, n_topics)[0])


@helper
def close_line(n: int, line: Line) -> None:
    """Follow the n entries with weightless ones, since entries go four at a time."""
    for i in range(n, n + 3):
        line.offsets[i], line.weighted[i] = line.offsets[0], ZERO


@helper
def share_classic(n: int, vector: np.ndarray, table: np.ndarray, line: Line) -> None:
    """n_t = sum c p_t, where p_t = phi_wt theta_td / p(w | d). Overwrites counts and z."""
    counts, group = line.counts, _group_size(len(vector))
    _clear(counts)
    for first in range(0, n, group):
        size = min(group, n - first)
        _probabilities(first, size, vector, table, line)
        z = load(line.z, first)
        store(line.factors, 0, zero_below(divide(load(line.weighted, first), z), z, splat(TINY)))
        for i in range(0, size, 4):
            _add_four(table, _four(line.offsets, first + i), _four(line.factors, i), counts)
    for k in range(0, len(counts), LANES):
        store(counts, k, multiply(load(counts, k), load(vector, k)))


@helper
def share_collapsed(
    n: int, vector: np.ndarray, table: np.ndarray, line: Line, along_word: bool
) -> None:
    """The same, but a token does not vote for itself: its own share is first taken out of theta.

    n_t = sum c norm(phi_wt max(theta_td - own p_t, min(theta_td, floor)))
    """
    counts, factors, shares, width = line.counts, line.factors, line.shares, len(vector)
    group = _group_size(2 * width)
    _clear(counts)
    for first in range(0, n, group):
        size = min(group, n - first)
        _probabilities(first, size, vector, table, line)
        z = load(line.z, first)
        store(factors, 0, divide(load(line.own, first), maximum(z, splat(TINY))))
        for i in range(0, size, 4):
            r0, r1, r2, r3 = _four(line.offsets, first + i)
            f0, f1, f2, f3 = _four(line.floors, first + i)
            a0, a1, a2, a3 = _four(factors, i)
            z0 = z1 = z2 = z3 = splat(ZERO)
            for k in range(0, width, LANES):
                v, at = load(vector, k), i * width + k
                s0 = _others(v, load(table, r0 + k), a0, f0, along_word)
                s1 = _others(v, load(table, r1 + k), a1, f1, along_word)
                s2 = _others(v, load(table, r2 + k), a2, f2, along_word)
                s3 = _others(v, load(table, r3 + k), a3, f3, along_word)
                z0, z1, z2, z3 = add(z0, s0), add(z1, s1), add(z2, s2), add(z3, s3)
                store(shares, at, s0)
                store(shares, at + width, s1)
                store(shares, at + 2 * width, s2)
                store(shares, at + 3 * width, s3)
            store_totals(factors, i, z0, z1, z2, z3)
        ratios = divide(load(line.weighted, first), maximum(load(factors, 0), splat(TINY * TINY)))
        store(factors, 0, zero_below(ratios, z, splat(TINY)))
        for i in range(0, size, 4):
            rows = i * width, (i + 1) * width, (i + 2) * width, (i + 3) * width
            _add_four(shares, rows, _four(factors, i), counts)


@helper
def _others(
    vector: object, row: object, own_ratio: float, floor: float, along_word: bool
) -> object:
    phi, theta = (vector, row) if along_word else (row, vector)
    rest = fma(multiply(phi, theta), splat(-own_ratio), theta)
    return multiply(phi, maximum(rest, minimum(theta, splat(floor))))


@helper
def _group_size(width: int) -> int:
    """A group shares one division, and its rows stay in L1. Its size changes no bit."""
    return LANES if width * LANES <= L1_FLOATS else 4


@helper
def _probabilities(
    first: int, size: int, vector: np.ndarray, table: np.ndarray, line: Line
) -> None:
    """Four dot products at once hide the latency of the FMA."""
    for i in range(first, first + size, 4):
        r0, r1, r2, r3 = _four(line.offsets, i)
        z0 = z1 = z2 = z3 = splat(ZERO)
        for k in range(0, len(vector), LANES):
            v = load(vector, k)
            z0, z1 = fma(load(table, r0 + k), v, z0), fma(load(table, r1 + k), v, z1)
            z2, z3 = fma(load(table, r2 + k), v, z2), fma(load(table, r3 + k), v, z3)
        store_totals(line.z, i, z0, z1, z2, z3)


@helper
def _add_four(table: np.ndarray, rows: tuple, factors: tuple, counts: np.ndarray) -> None:
    for k in range(0, len(counts), LANES):
        s = fma(load(table, rows[0] + k), splat(factors[0]), load(counts, k))
        s = fma(load(table, rows[1] + k), splat(factors[1]), s)
        s = fma(load(table, rows[2] + k), splat(factors[2]), s)
        store(counts, k, fma(load(table, rows[3] + k), splat(factors[3]), s))


@helper
def _clear(counts: np.ndarray) -> None:
    for k in range(0, len(counts), LANES):
        store(counts, k, splat(ZERO))


@helper
def _four(values: np.ndarray, first: int) -> tuple:
    i = np.uint64(first)  # Unsigned, to spare numba's test for an index from the end.
    return values[i], values[i + np.uint64(1)], values[i + np.uint64(2)], values[i + np.uint64(3)]
