"""The local step of variational Bayes: p ~ B_kw exp(psi(gamma_k)), and gamma = alpha + sum n p."""

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    divide,
    exponential,
    fma,
    load,
    maximum,
    multiply,
    splat,
    store,
    total,
    zero_below,
)
from psartm.kernels.shares import ONE, ZERO, Line, new_line, width_of
from psartm.kernels.thetas import Fit, Step, Words, count_topics, load_document, uniform_fit

# Each factor is at least this fraction of the factors' sum. Without that, float32 would lose a
# token whose word and document have no topic in common.
MIN_FACTOR = np.float32(1e-12)


def fit_gammas(batch: Words, step: Step, tolerance: float) -> tuple[np.ndarray, Fit]:
    """Return gamma (D, P), and a fit whose thetas are the factors exp(psi(gamma)).

    Phi must be dense. A document is done when the mean change of its gamma is below the tolerance.
    """
    fit, longest = uniform_fit(len(batch.indptr) - 1, step), np.diff(batch.indptr).max(initial=0)
    gammas, line = aligned_zeros(len(fit.thetas), step.n_topics), new_line(longest, step.n_topics)
    _fit_gammas(batch, step, line, np.empty(0, np.int64), tolerance * step.n_topics, gammas, fit)
    return gammas, fit


@kernel
def word_factors(lambdas: np.ndarray, inverses: np.ndarray, factors: np.ndarray) -> None:
    """Overwrite factors (R, P) with exp(psi(lambdas)) * inverses (P,), normalized by row."""
    for w in range(len(lambdas)):
        _exp_digammas(lambdas[w], inverses, factors[w], lambdas.shape[1])


@kernel
def _fit_gammas(
    batch: Words,
    step: Step,
    line: Line,
    none: np.ndarray,
    limit: float,
    gammas: np.ndarray,
    fit: Fit,
) -> None:
    """Overwrite gammas (D, P) and fit.thetas. `none` is an empty list of packed entries."""
    for t in range(width_of(line)):
        line.shares[0, t] = t < step.n_topics
    for d, factors in enumerate(fit.thetas):
        (n, _, tokens), gamma = load_document(d, batch, line, none), gammas[d]
        for t in range(step.n_topics):
            gamma[t] = step.prior[t] + tokens / step.n_topics
        for inner in range(step.inner_passes if tokens else 0):
            count_topics(n, none, factors, ZERO, 0.0, batch, step, line, not inner)
            changes = splat(ZERO)
            for k in range(0, width_of(line), LANES):
                new = add(load(line.counts, k), load(step.prior, k))
                change = fma(load(gamma, k), splat(-ONE), new)
                changes = add(changes, maximum(change, multiply(change, splat(-ONE))))
                store(gamma, k, new)
            _exp_digammas(gamma, line.shares[0], factors, width_of(line))
            if total(changes) < limit:
                break


@helper
def _exp_digammas(values: np.ndarray, scales: np.ndarray, found: np.ndarray, width: int) -> None:
    """Overwrite found (P,) with exp(psi(values)) * scales, normalized to a sum of 1.

    exp(psi(x)) = (y + 1/24y - ...) exp(-1/x - 1/(x + 1) - 1/(x + 2)), where y = x + 2.5.
    """
    sums, tiny = splat(ZERO), splat(np.float32(1e-7))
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
