"""The local step of variational Bayes: p ~ B_kw exp(psi(gamma_k)), and gamma = alpha + sum n p."""

from typing import NamedTuple

import numpy as np

from psartm.kernels.addresses import floats_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_empty,
    aligned_zeros,
    divide,
    exponential,
    fma,
    load,
    maximum,
    multiply,
    splat,
    store,
    store_totals,
    total,
    zero_below,
)
from psartm.kernels.shares import ONE, TINY, ZERO, Line, four, four_rows, new_line, width_of
from psartm.kernels.thetas import Fit, Step, Words, count_topics, load_document, uniform_fit

# Each factor is at least this fraction of the factors' sum. Without that, float32 would lose a
# token whose word and document have no topic in common.
MIN_FACTOR = np.float32(1e-12)
# Copying a document's live topics pays once they are no more than this fraction of all.
LIVE_SHARE = 0.6


class Live(NamedTuple):
    """Working memory for the L topics that still hold some of a document's n entries.

    Each lane of a vector is an entry here, and not a topic. So the cost follows L exactly.
    """

    most: int  # The greatest L.
    cells: np.ndarray  # For each topic, the factors B of the document's words.
    starts: np.ndarray  # (L,): where each topic's cells begin.
    topics: np.ndarray  # (L,): each topic's number.
    # The rest are (L,) too, with zeros up to a multiple of 16.
    priors: np.ndarray
    gammas: np.ndarray
    factors: np.ndarray
    counts: np.ndarray


def fit_gammas(
    batch: Words, step: Step, tolerance: float, prunes: bool = False, first: Fit | None = None
) -> tuple[np.ndarray, Fit]:
    """Return gamma (D, P), and a fit whose thetas are the factors exp(psi(gamma)).

    Phi must be dense. A document is done when the mean change of its gamma is below the tolerance.
    With `prunes`, a topic's gamma may stay as it is once its count is below the tolerance.
    The iteration starts from the thetas of `first`, which it overwrites, or else from flat ones.
    """
    fit = first or uniform_fit(len(batch.indptr) - 1, step)
    longest = np.diff(batch.indptr).max(initial=0)
    gammas = aligned_zeros(len(fit.thetas), step.n_topics)
    line = new_line(longest, step.n_topics)
    live = new_live(step.n_topics, longest) if prunes else None
    iterate_gammas(batch, step, line, live, np.empty(0, np.int64), tolerance, gammas, fit)
    return gammas, fit


def new_live(n_topics: int, longest: int) -> Live:
    most = int(LIVE_SHARE * n_topics)
    starts, topics = np.zeros((2, most + 4), np.int64)  # Topics go four at a time.
    priors, gammas, factors, counts = aligned_zeros(4, most + 4)
    cells = aligned_empty(most, longest).reshape(-1)
    return Live(most, cells, starts, topics, priors, gammas, factors, counts)


@kernel
def word_factors(lambdas: np.ndarray, inverses: np.ndarray, factors: np.ndarray) -> None:
    """Overwrite factors (R, P) with exp(psi(lambdas)) * inverses (P,), normalized by row."""
    for w in range(len(lambdas)):
        _exp_digammas(lambdas[w], inverses, factors[w], lambdas.shape[1])


@kernel
def iterate_gammas(
    batch: Words,
    step: Step,
    line: Line,
    live: Live | None,
    none: np.ndarray,
    tolerance: float,
    gammas: np.ndarray,
    fit: Fit,
) -> None:
    """Overwrite gammas (D, P) and fit.thetas. `none` is an empty list of packed entries."""
    for t in range(width_of(line)):
        line.shares[0, t] = t < step.n_topics
    for d, factors in enumerate(fit.thetas):
        n, _, tokens = load_document(d, batch, line, none)
        gamma = gammas[d]
        for t in range(step.n_topics):
            gamma[t] = step.prior[t] + tokens / step.n_topics
        for inner in range(step.inner_passes if tokens else 0):
            count_topics(n, none, factors, ZERO, 0.0, batch, step, line, not inner)
            change = _renew(line.counts, step.prior, gamma, width_of(line))
            _exp_digammas(gamma, line.shares[0], factors, width_of(line))
            if change < tolerance * step.n_topics:
                break
            if live is not None:  # Numba compiles this only for a caller that needs it.
                n_live = _choose(line, step, gamma, factors, tolerance, live)
                if n_live:
                    _gather(n, n_live, line, live)
                    _fit_live(n, n_live, inner + 1, step, tolerance, line, live, gamma)
                    _exp_digammas(gamma, line.shares[0], factors, width_of(line))
                    break


@helper
def _renew(counts: np.ndarray, priors: np.ndarray, gammas: np.ndarray, width: int) -> float:
    """Overwrite gammas with counts + priors, and return the sum of their absolute changes."""
    changes = splat(ZERO)
    for k in range(0, width, LANES):
        new = add(load(counts, k), load(priors, k))
        change = fma(load(gammas, k), splat(-ONE), new)
        changes = add(changes, maximum(change, multiply(change, splat(-ONE))))
        store(gammas, k, new)
    return total(changes)


@helper
def _choose(
    line: Line, step: Step, gamma: np.ndarray, factors: np.ndarray, least: float, live: Live
) -> int:
    """List the topics whose count is above `least`, and return their number, or 0 if too many."""
    n_live = np.int32(0)
    limit = np.float32(least)
    for t in range(np.uint64(width_of(line))):
        n_live = np.int32(n_live + np.int32(line.counts[t] > limit))
    if n_live > live.most:
        return 0
    j = np.uint64(0)
    for t in range(np.uint64(step.n_topics)):
        live.topics[j] = t  # A topic that is left out is overwritten. That avoids a branch.
        j += np.uint64(line.counts[t] > limit)
    for k in range(0, len(live.factors), LANES):
        for row in live.priors, live.gammas, live.factors, live.counts:
            store(row, k, splat(ZERO))
    for j in range(np.uint64(n_live)):
        t = live.topics[j]
        live.priors[j] = step.prior[t]
        live.gammas[j] = gamma[t]
        live.factors[j] = factors[t]
    return n_live


@helper
def _gather(n: int, n_live: int, line: Line, live: Live) -> None:
    """Copy the live topics' cells. Entries of weight 0 fill the last vector."""
    length = -(-n // LANES) * LANES
    for i in range(n, length):
        line.rows[i] = line.rows[0]
        line.weighted[i] = ZERO
    for j in range(n_live + 3):
        live.starts[j] = j * length if j < n_live else 0
    for i in range(np.uint64(0), np.uint64(length), np.uint64(4)):
        r0, r1, r2, r3 = four_rows(line.rows, i)
        for j in range(np.uint64(n_live)):
            t = live.topics[j]
            cells = floats_at(np.int64(live.cells.ctypes.data) + 4 * (live.starts[j] + np.int64(i)))
            cells[0] = r0[t]
            cells[1] = r1[t]
            cells[2] = r2[t]
            cells[3] = r3[t]


@helper
def _fit_live(
    n: int,
    n_live: int,
    done: int,
    step: Step,
    tolerance: float,
    line: Line,
    live: Live,
    gamma: np.ndarray,
) -> None:
    """Go on after `done` inner passes with the live topics alone, and write theirs into gamma."""
    for _ in range(done, step.inner_passes):
        _count_live(n, n_live, line, live)
        change = _renew(live.counts, live.priors, live.gammas, n_live)
        if change < tolerance * step.n_topics:
            break
        _exp_digammas(live.gammas, line.shares[0], live.factors, n_live)
        for j in range(n_live - 1, -1, -1):
            if live.counts[np.uint64(j)] <= tolerance and n_live > 1:
                gamma[live.topics[j]] = live.gammas[j]
                n_live = n_live - 1
                live.topics[j] = live.topics[n_live]
                live.starts[j] = live.starts[n_live]
                for row in live.priors, live.gammas, live.factors, live.counts:
                    row[j] = row[n_live]
                    row[n_live] = ZERO
    for j in range(n_live):
        gamma[live.topics[j]] = live.gammas[j]


@helper
def _count_live(n: int, n_live: int, line: Line, live: Live) -> None:
    """Overwrite live.counts with n_td."""
    cells = live.cells
    for i in range(0, n, LANES):
        store(line.z, i, splat(ZERO))
    for j in range(0, n_live, 4):
        a, b, c, d = four(live.starts, j)
        f0, f1, f2, f3 = four(live.factors, j)
        for i in range(0, n, LANES):
            z = fma(load(cells, a + i), splat(f0), load(line.z, i))
            z = fma(load(cells, b + i), splat(f1), z)
            z = fma(load(cells, c + i), splat(f2), z)
            store(line.z, i, fma(load(cells, d + i), splat(f3), z))
    for i in range(0, n, LANES):
        z = load(line.z, i)
        store(line.z, i, zero_below(divide(load(line.weighted, i), z), z, splat(TINY)))
    for j in range(0, n_live, 4):
        a, b, c, d = four(live.starts, j)
        s0 = s1 = s2 = s3 = splat(ZERO)
        for i in range(0, n, LANES):
            ratio = load(line.z, i)
            s0 = fma(load(cells, a + i), ratio, s0)
            s1 = fma(load(cells, b + i), ratio, s1)
            s2 = fma(load(cells, c + i), ratio, s2)
            s3 = fma(load(cells, d + i), ratio, s3)
        store_totals(live.counts, j, s0, s1, s2, s3)
    for k in range(0, n_live, LANES):
        store(live.counts, k, multiply(load(live.counts, k), load(live.factors, k)))


@helper
def _exp_digammas(values: np.ndarray, scales: np.ndarray, found: np.ndarray, width: int) -> None:
    """Overwrite found (P,) with exp(psi(values)) * scales, normalized to a sum of 1.

    exp(psi(x)) = (y + 1/24y - ...) exp(-1/x - 1/(x + 1) - 1/(x + 2)), where y = x + 2.5.
    """
    sums = splat(ZERO)
    tiny = splat(np.float32(1e-7))
    for k in range(0, width, LANES):
        x = maximum(load(values, k), tiny)
        y = add(x, splat(np.float32(2.5)))
        later = multiply(add(x, splat(ONE)), add(x, splat(np.float32(2))))
        steps = add(
            divide(splat(-ONE), x),
            divide(fma(x, splat(np.float32(-2)), splat(np.float32(-3))), later),
        )
        z = divide(splat(ONE), y)
        q = multiply(z, z)
        series = fma(
            q,
            fma(q, splat(np.float32(10313 / 2903040)), splat(np.float32(-37 / 5760))),
            splat(np.float32(1 / 24)),
        )
        value = multiply(multiply(fma(z, series, y), exponential(steps)), load(scales, k))
        store(found, k, value)
        sums = add(sums, value)
    inverse = splat(ONE / max(total(sums), np.float32(1e-37)))
    for k in range(0, width, LANES):
        share = maximum(multiply(load(found, k), inverse), splat(MIN_FACTOR))
        store(found, k, zero_below(share, load(values, k), tiny))
