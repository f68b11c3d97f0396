"""The theta of each document under a finished model with dense rows of phi."""

from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    fma,
    load,
    maximum,
    multiply,
    splat,
    store,
    total,
)
from psartm.kernels.shares import ONE, TINY, ZERO, Line, new_line, width_of
from psartm.kernels.thetas import Step, Words, count_topics, load_document, normalize

_HALF = np.float32(0.5)
_PLAIN_PASSES = 2  # The first moves from a uniform theta are too large to carry on.
# A count is never called small if it is more than this share of its document.
_SMALL_SHARE = np.float32(0.005)


class Pace(NamedTuple):
    """How the inner passes are cut short. With zeros, all are made as in training."""

    momentum: np.float32  # A pass starts beyond the last theta, by this share of its last move.
    tolerance: np.float32  # The passes end once a move is shorter than this, summed over topics.


class Folded(NamedTuple):
    """theta_dt = own_dt + rest_d * max(prior_t, 0)."""

    own: np.ndarray  # (D, P) float32
    rest: np.ndarray  # (D,) float32
    fell_back: np.ndarray  # (D,) bool: sparsing left no topic, so the prior was ignored.


def fold(batch: Words, step: Step, pace: Pace, small: float) -> Folded:
    """Fit each theta by classic inner passes. Counts below `small` are pooled: see `_pool`.

    A document in which no topic has any count gets only zeros.
    """
    n_documents = len(batch.indptr) - 1
    longest = np.diff(batch.indptr).max(initial=0)
    found = Folded(
        own=aligned_zeros(n_documents, step.n_topics),
        rest=np.zeros(n_documents, np.float32),
        fell_back=np.zeros(n_documents, bool),
    )
    line = new_line(longest, step.n_topics)
    packed = np.empty(longest, np.int64)
    thetas = aligned_zeros(3, step.n_topics)
    _fold(batch, step, pace, np.float32(small), line, packed, thetas, found)
    return found


@kernel
def _fold(
    batch: Words,
    step: Step,
    pace: Pace,
    small: np.float32,
    line: Line,
    packed: np.ndarray,
    thetas: np.ndarray,
    found: Folded,
) -> None:
    """Fill `found`, which must be zeros. `line`, `packed` and `thetas` (3, P) are scratch."""
    start = thetas[0]
    last = thetas[1]
    theta = thetas[2]
    for d, own in enumerate(found.own):
        n, n_packed, tokens = load_document(d, batch, line, packed)
        if not tokens:
            continue
        for t in range(step.n_topics):
            start[t] = last[t] = ONE / np.float32(step.n_topics)
        use = ONE
        for inner in range(step.inner_passes):
            count_topics(n, packed[:n_packed], start, ZERO, 0.0, batch, step, line, not inner)
            use = ONE
            if normalize(line, step.prior, use, theta) < TINY:
                use = ZERO
                if normalize(line, step.prior, use, theta) < TINY:
                    break
            momentum = pace.momentum if inner >= _PLAIN_PASSES else ZERO
            if _advance(theta, last, start, momentum, line) < pace.tolerance:
                break
        found.fell_back[d] = not use
        for t in range(step.n_topics):
            own[t] = max(line.counts[t] + use * min(step.prior[t], ZERO), ZERO)
        found.rest[d] = _pool(own, step.prior, use, min(small, _SMALL_SHARE * tokens))


@helper
def _advance(
    theta: np.ndarray, last: np.ndarray, start: np.ndarray, momentum: np.float32, line: Line
) -> float:
    """Overwrite `last` with theta, and `start` with where the next pass starts.

    Return how far theta is from the last one or from its start. The first alone would be short
    where theta has overshot and turns back. The momentum at most halves a share, since a topic
    that has reached 0 cannot come back.
    """
    lengths = splat(ZERO)
    for k in range(0, width_of(line), LANES):
        new = load(theta, k)
        move = fma(load(last, k), splat(-ONE), new)
        correction = fma(load(start, k), splat(-ONE), new)
        lengths = add(lengths, maximum(_absolute(move), _absolute(correction)))
        store(start, k, maximum(fma(move, splat(momentum), new), multiply(new, splat(_HALF))))
        store(last, k, new)
    return total(lengths)


@helper
def _absolute(values: Any) -> Any:
    return maximum(values, multiply(values, splat(-ONE)))


@helper
def _pool(own: np.ndarray, prior: np.ndarray, use: np.float32, small: np.float32) -> float:
    """Turn the counts in `own` into shares, and return the factor of the prior.

    The topics with small counts divide them in the proportions of their priors, and so need no
    value of their own. The other topics keep their shares. A small count without a prior is lost.
    """
    bound = _pooled_ratio(own, prior, use, small, ZERO)
    # A topic that has less than the pool would give it joins the pool, so no share is negative.
    ratio = _pooled_ratio(own, prior, use, small, bound)
    mass = 0.0
    for t in range(len(own)):
        smoothing = use * max(prior[t], ZERO)
        is_kept = own[t] >= max(small, bound * smoothing)
        own[t] = max(own[t] - ratio * smoothing, ZERO) * is_kept
        mass += own[t] + (ONE + ratio) * smoothing
    if mass < TINY:
        return ZERO
    inverse = np.float32(1 / mass)
    for t in range(len(own)):
        share = own[t] * inverse
        own[t] = share if share >= TINY else ZERO
    return use * (ONE + ratio) * inverse


@helper
def _pooled_ratio(
    counts: np.ndarray, prior: np.ndarray, use: np.float32, small: np.float32, bound: np.float32
) -> np.float32:
    """The counts over the priors, of the topics whose count or whose own such ratio is small."""
    pooled = priors = ZERO
    for t in range(len(counts)):
        smoothing = use * max(prior[t], ZERO)
        is_pooled = (smoothing > 0) & (counts[t] < max(small, bound * smoothing))
        pooled += counts[t] * is_pooled
        priors += smoothing * is_pooled
    return pooled / max(priors, TINY)
