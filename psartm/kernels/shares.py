"""The inner loop of the E-step, which divides each token among the topics.

A token's share of topic t is p(t | d, w). A line of the count matrix is a document or a word. Along
a document one theta meets many rows of phi, and along a word one row of phi meets many thetas. The
same code serves both: it takes the line's own vector (P,), and the rows that its entries point to.
Each `share_` function adds to `line.counts`.
"""

from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, floats_at, topics_at
from psartm.kernels.compiler import helper
from psartm.kernels.elementary import exp, log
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
    padded,
    prefetch,
    splat,
    store,
    store_totals,
    zero_below,
)

ZERO = np.float32(0)
ONE = np.float32(1)
# A smaller probability counts as 0. So a product of two never becomes denormal, which is slow.
TINY = np.float32(1e-16)
L1_FLOATS = 4096  # The rows of one group of entries may take this much of the L1 cache.
MOST_UNROLLED = 8


class Line(NamedTuple):
    """The entries of one line, in one thread's working memory."""

    rows: np.ndarray  # The address of each entry's row.
    weighted: np.ndarray  # For each entry, c = n_dw times the weight of its modality.
    single: np.ndarray  # For each entry, the weight of one of its tokens. See `own_vote`.
    inverses: np.ndarray  # For each entry, 1 / the sum by which its document's theta was divided.
    z: np.ndarray  # An output: each entry's p(w | d).
    factors: np.ndarray  # (16,): a factor for each entry of the current group.
    shares: np.ndarray  # (16, P): the unnormalized shares of each entry of the group.
    counts: np.ndarray  # (P,): the output, n_t.
    # Only its length matters: the number of SIMD vectors in a row, or 0 for a long row. A tuple's
    # length is part of its type, so numba compiles each short width separately, with unrolled
    # loops.
    vectors: tuple


def new_line(longest: int, n_topics: int) -> Line:
    """Working memory for lines of up to `longest` entries."""
    weighted, single, inverses, z = aligned_zeros(4, longest + LANES)
    factors = aligned_zeros(1, LANES)[0]
    shares = aligned_zeros(LANES, n_topics)
    rows = np.zeros(longest + LANES, np.int64)
    counts = aligned_zeros(1, n_topics)[0]
    return Line(rows, weighted, single, inverses, z, factors, shares, counts, unrolled(n_topics))


def unrolled(n_topics: int) -> tuple:
    """The tuple that makes numba unroll the loops over topics. See `Line.vectors`."""
    n = padded(n_topics) // LANES
    return (0,) * n if n <= MOST_UNROLLED else ()


@helper
def width_of(line: Line) -> int:
    return len(line.vectors) * LANES if len(line.vectors) else len(line.counts)


@helper
def own_vote(weighted: np.float32, weight: np.float32) -> np.float32:
    """The weight that the collapsed step takes out of theta for one token of an entry.

    A weight above 1 counts as several tokens. Taken out whole, it would swing between topics.
    """
    return min(weighted, weight, ONE)


@helper
def close_line(n: int, line: Line) -> None:
    """Append three entries of weight 0 to the n entries, because entries go four at a time."""
    for i in range(n, n + 3):
        line.rows[i] = line.rows[0]
        line.weighted[i] = ZERO


@helper
def clear_counts(line: Line) -> None:
    for k in range(0, width_of(line), LANES):
        store(line.counts, k, splat(ZERO))


@helper
def share_classic(n: int, vector: Any, line: Line, power: float, cold: bool) -> None:
    """Set n_t = sum c phi_wt theta_td p(w | d) ** (power - 1). `line.counts` must be zeros.

    Power 0 is the usual step, whose loss is ln p. Power 1 is the fast step, which needs no p.
    `cold` says that the rows are not in L1, so they are prefetched.
    """
    width = width_of(line)
    factors = line.factors
    group = _group_size(width)
    for first in range(0, n, group):
        size = min(group, n - first)
        store(factors, 0, load(line.weighted, first))
        if power < 1:
            _probabilities(first, size, vector, line)
        if power == 0:
            z = load(line.z, first)
            store(factors, 0, zero_below(divide(load(factors, 0), z), z, splat(TINY)))
        elif power < 1:
            for i in range(size):
                factors[i] *= _slope(line.z[first + i], power)
        for i in range(0, size, 4):
            rows = four_rows(line.rows, first + i)
            later = first + i + group
            if cold and later < n:
                _add_four(rows, four(factors, i), line, four_rows(line.rows, later))
            else:
                _add_four(rows, four(factors, i), line, None)
    for k in range(0, width, LANES):
        store(line.counts, k, multiply(load(line.counts, k), load(vector, k)))


@helper
def share_collapsed(n: int, vector: Any, line: Line, min_mass: float, along_word: bool) -> None:
    """The usual step, but with each token's own vote taken out of its document's theta.

    With m = theta times its mass, it adds this to `line.counts`:
    n_t = sum c norm(phi_wt max(m_t - single p_t, min(m_t, min_mass)))
    """
    width = width_of(line)
    factors = line.factors
    shares = line.shares
    group = _group_size(2 * width)
    for first in range(0, n, group):
        size = min(group, n - first)
        _probabilities(first, size, vector, line)
        z = load(line.z, first)
        own = multiply(load(line.single, first), load(line.inverses, first))
        store(factors, 0, divide(own, maximum(z, splat(TINY))))
        for i in range(0, size, 4):
            r0, r1, r2, r3 = four_rows(line.rows, first + i)
            f0, f1, f2, f3 = four(line.inverses, first + i)
            a0, a1, a2, a3 = four(factors, i)
            z0 = z1 = z2 = z3 = splat(ZERO)
            for k in range(0, width, LANES):
                v = load(vector, k)
                at = i * width + k
                s0 = _without_own(v, load(r0, k), a0, f0 * min_mass, along_word)
                s1 = _without_own(v, load(r1, k), a1, f1 * min_mass, along_word)
                s2 = _without_own(v, load(r2, k), a2, f2 * min_mass, along_word)
                s3 = _without_own(v, load(r3, k), a3, f3 * min_mass, along_word)
                z0 = add(z0, s0)
                z1 = add(z1, s1)
                z2 = add(z2, s2)
                z3 = add(z3, s3)
                store(shares, at, s0)
                store(shares, at + width, s1)
                store(shares, at + 2 * width, s2)
                store(shares, at + 3 * width, s3)
            store_totals(factors, i, z0, z1, z2, z3)
        ratios = divide(load(line.weighted, first), maximum(load(factors, 0), splat(TINY * TINY)))
        store(factors, 0, zero_below(ratios, z, splat(TINY)))
        for i in range(0, size, 4):
            _add_four(
                (shares[i], shares[i + 1], shares[i + 2], shares[i + 3]),
                four(factors, i),
                line,
                None,
            )


@helper
def share_packed(
    ref: np.ndarray, theta: Any, c: float, own: float, min_mass: float, power: float, line: Line
) -> float:
    """Add one entry whose row of phi is packed to `line.counts`, and return its p(w | d).

    `own` and `min_mass` are on the scale of theta. The step is classic if own is 0, and else
    collapsed.
    """
    phi = floats_at(ref[VALUES])
    topics = topics_at(ref[TOPICS])
    length = ref[LENGTH]
    shares = line.shares[0]
    z = ZERO
    for j in range(length):
        shares[j] = phi[j] * theta[topics[j]]
        z += shares[j]
    if z < TINY:
        return ZERO
    size = z
    if own:
        size = ZERO
        ratio = own / z
        for j in range(length):
            whole = theta[topics[j]]
            shares[j] = phi[j] * max(whole - shares[j] * ratio, min(whole, min_mass))
            size += shares[j]
    factor = c * _slope(z, power) if power else c / max(size, TINY * TINY)
    for j in range(length):
        line.counts[topics[j]] += factor * shares[j]
    return z


@helper
def _slope(z: np.float32, power: float) -> np.float32:
    return np.float32(exp((power - 1) * log(z))) if z >= TINY else ZERO


@helper
def _without_own(vector: Any, row: Any, own_ratio: float, min_mass: float, along_word: bool) -> Any:
    phi, theta = (vector, row) if along_word else (row, vector)
    rest = fma(multiply(phi, theta), splat(-own_ratio), theta)
    return multiply(phi, maximum(rest, minimum(theta, splat(min_mass))))


@helper
def _group_size(width: int) -> int:
    """The entries of a group have one division in common, and their rows stay in L1.

    The size of a group changes no bit of the result.
    """
    return LANES if width * LANES <= L1_FLOATS else 4


@helper
def _probabilities(first: int, size: int, vector: Any, line: Line) -> None:
    """Write p(w | d) into `line.z`. Four dot products at once hide the latency of the FMA."""
    for i in range(first, first + size, 4):
        r0, r1, r2, r3 = four_rows(line.rows, i)
        z0 = z1 = z2 = z3 = splat(ZERO)
        for k in range(0, width_of(line), LANES):
            v = load(vector, k)
            z0 = fma(load(r0, k), v, z0)
            z1 = fma(load(r1, k), v, z1)
            z2 = fma(load(r2, k), v, z2)
            z3 = fma(load(r3, k), v, z3)
        store_totals(line.z, i, z0, z1, z2, z3)


@helper
def _add_four(rows: tuple, factors: tuple, line: Line, coming: tuple | None) -> None:
    """Add four weighted rows to `line.counts`. They are in L1, so `coming` can be prefetched."""
    for k in range(0, width_of(line), LANES):
        if coming is not None:
            prefetch(coming[0], k)
            prefetch(coming[1], k)
            prefetch(coming[2], k)
            prefetch(coming[3], k)
        s = fma(load(rows[0], k), splat(factors[0]), load(line.counts, k))
        s = fma(load(rows[1], k), splat(factors[1]), s)
        s = fma(load(rows[2], k), splat(factors[2]), s)
        store(line.counts, k, fma(load(rows[3], k), splat(factors[3]), s))


@helper
def four_rows(addresses: np.ndarray, first: int) -> tuple:
    a, b, c, d = four(addresses, first)
    return floats_at(a), floats_at(b), floats_at(c), floats_at(d)


@helper
def four(values: np.ndarray, first: int) -> tuple:
    i = np.uint64(first)  # An unsigned index avoids numba's test for a negative one.
    return values[i], values[i + np.uint64(1)], values[i + np.uint64(2)], values[i + np.uint64(3)]
