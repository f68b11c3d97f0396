"""Collapsed Gibbs sampling with SIMD over all topics. It is the faster one for a few hundred."""

from math import fsum
from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import log
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    count_up_to,
    divide,
    equal,
    fma,
    load,
    maximum,
    running,
    splat,
    store,
)
from psartm.kernels.randomness import uniform
from psartm.kernels.sampling.counts import (
    SLOT_BITS,
    TOPIC_MASK,
    UNASSIGNED,
    Counts,
    Tokens,
    row_of,
    scored,
)
from psartm.kernels.shares import unrolled

MOST_TOPICS = 320
LEAST_WEIGHT = 1e-7  # If a regularizer leaves a document no topic, its words choose alone.
_ZERO = np.float32(0)
_ONE = np.float32(1)


class Vectors(NamedTuple):
    """The dense sampler's working memory. Each array but `lanes` is (P,) float32.

    They are changed 16 values at a time, because a vector load stalls after a store of one value.
    """

    word: np.ndarray  # n_kw
    sizes: np.ndarray  # n_k + V beta before the batch, and 1 in the padding.
    # What the batch has added to sizes. It is kept apart, so that float32 does not round a step
    # away.
    growth: np.ndarray
    phi: np.ndarray  # (n_kw + beta) / (n_k + V beta)
    alpha: np.ndarray
    beta: np.ndarray
    least: np.ndarray  # LEAST_WEIGHT, and 0 in the padding.
    numbers: np.ndarray  # The topic numbers 0, 1, 2...
    mix: np.ndarray  # The mean of the owners' n_ak, weighted by 1 / (n_a + sum alpha).
    sums: np.ndarray  # The running sums of p(k), within each lane.
    lanes: np.ndarray  # (32,): 16 zeros, and then the running sums over the lanes.
    unrolled: tuple  # See `shares.Line.vectors`.


class Additions(NamedTuple):
    """What regularizers add to a sweep, besides the terms in the words' rows."""

    betas: np.ndarray  # (T,): each topic's own beta.
    terms: np.ndarray  # r_dk (D, T)


def dense_gibbs(
    tokens: Tokens,
    held: np.ndarray,
    alone: int,
    counts: Counts,
    random: np.ndarray,
    delayed: bool,
    additions: Additions | None = None,
) -> float:
    """Sweep a batch as `sparse.gibbs` does, and return the same sum.

    held (owners, P) float32 is n_ak, and is changed. The owners from `alone` on are documents
    without authors. Their rows must be zeros, and are counted here from the states.
    """
    n = len(counts.word)
    v = Vectors._make([*aligned_zeros(10, n), aligned_zeros(1, 2 * LANES)[0], unrolled(n)])
    v.sizes[:] = 1
    v.beta[:] = counts.beta
    v.numbers[:] = np.arange(len(v.numbers))
    v.sizes[:n] = counts.sizes
    v.alpha[:n] = counts.alpha
    v.least[:n] = LEAST_WEIGHT
    totals = held.sum(axis=1, dtype=np.float64) + fsum(counts.alpha)
    if additions:
        v.beta[:n], held[:, :n] = additions
        totals = np.maximum(additions.terms + counts.alpha, LEAST_WEIGHT).sum(axis=1)
    return _gibbs(tokens, held, totals, alone, counts, v, random, delayed)


@kernel
def _gibbs(
    tokens: Tokens,
    held: np.ndarray,
    totals: np.ndarray,
    alone: int,
    counts: Counts,
    v: Vectors,
    random: np.ndarray,
    delayed: bool,
) -> float:
    """Redraw tokens.states. Keep held (owners, P), totals (owners,) and `v` in step with them."""
    for i, state in enumerate(tokens.states):
        owners = tokens.owners[tokens.owner_starts[tokens.documents[i]] :]
        if state != UNASSIGNED and owners[0] >= alone:
            _count(owners, state, _ONE, held, totals)
    product = 1.0
    logs = 0.0
    for word in range(len(tokens.refs)):
        for k in range(0, _width(v), LANES):
            store(v.word, k, splat(_ZERO))
        topics, values, length = row_of(tokens, word, counts)
        for j in range(length):
            v.word[topics[j]] = values[j]
        for k in range(0, _width(v), LANES):
            _set_phi(v, k, load(v.word, k), load(v.growth, k))
        for i in range(np.uint64(tokens.starts[word]), np.uint64(tokens.starts[word + 1])):
            d = tokens.documents[i]
            old = tokens.states[i]
            owners = tokens.owners[tokens.owner_starts[d] : tokens.owner_starts[d + np.uint32(1)]]
            if old != UNASSIGNED:
                _count(owners, old, -_ONE, held, totals)
                _count_word(v, old & TOPIC_MASK, -_ONE)
            weights = _mix(owners, held, totals, v)
            slot = 0
            own = held[owners[0]] if len(owners) == 1 else v.mix
            k = min(_draw(own, v, uniform(random)), len(counts.word) - 1)
            product, logs = scored(product, logs, v.lanes[-1] * (weights / len(owners)))
            if len(owners) > 1:
                u = uniform(random) * weights * (v.mix[k] + v.alpha[k])
                for owner in owners[:-1]:
                    u -= (held[owner, k] + v.alpha[k]) / totals[owner]
                    slot += u >= 0
            new = k | slot << SLOT_BITS
            tokens.states[i] = new
            _count(owners, old if delayed else new, _ONE, held, totals)
            _count_word(v, old & TOPIC_MASK if delayed else k, _ONE)
    return logs + log(product)


@helper
def _count(
    owners: np.ndarray, state: int, change: np.float32, held: np.ndarray, totals: np.ndarray
) -> None:
    owner = owners[np.uint32(state >> SLOT_BITS)]
    held[owner, np.uint32(state & TOPIC_MASK)] += change
    totals[owner] += change


@helper
def _count_word(v: Vectors, topic: int, change: np.float32) -> None:
    k = topic & -LANES
    is_topic = equal(load(v.numbers, 0), splat(np.float32(topic & (LANES - 1))))
    word = fma(is_topic, splat(change), load(v.word, k))
    growth = fma(is_topic, splat(change), load(v.growth, k))
    store(v.word, k, word)
    store(v.growth, k, growth)
    _set_phi(v, k, word, growth)


@helper
def _set_phi(v: Vectors, k: int, word: Any, growth: Any) -> None:
    beta = load(v.beta, k)
    sizes = maximum(add(load(v.sizes, k), growth), beta)
    store(v.phi, k, divide(maximum(add(word, beta), beta), sizes))


@helper
def _width(v: Vectors) -> int:
    return len(v.unrolled) * LANES if len(v.unrolled) else len(v.word)


@helper
def _mix(owners: np.ndarray, held: np.ndarray, totals: np.ndarray, v: Vectors) -> float:
    """Overwrite v.mix if there are several owners. Return the sum of the owners' weights."""
    weights = 0.0
    for owner in owners:
        weights += 1 / totals[owner]
    if len(owners) == 1:
        return weights
    for slot, owner in enumerate(owners):
        weight = splat(np.float32(1 / (totals[owner] * weights)))
        for k in range(0, _width(v), LANES):
            rest = load(v.mix, k) if slot else splat(_ZERO)
            store(v.mix, k, fma(load(held, owner * _width(v) + k), weight, rest))
    return weights


@helper
def _draw(held: np.ndarray, v: Vectors, u: float) -> int:
    """Draw a topic with u from [0, 1): first its lane, and then its vector."""
    sums = splat(_ZERO)
    for k in range(0, _width(v), LANES):
        weights = maximum(add(load(held, k), load(v.alpha, k)), load(v.least, k))
        sums = fma(load(v.phi, k), weights, sums)
        store(v.sums, k, sums)
    sums = running(sums)
    store(v.lanes, LANES, sums)
    left = np.float32(u) * v.lanes[2 * LANES - 1]
    k = lane = min(count_up_to(sums, splat(left)), LANES - 1)
    left -= v.lanes[np.uint64(LANES - 1 + lane)]
    for at in range(0, _width(v) - LANES, LANES):
        k += LANES * (v.sums[np.uint64(at + lane)] <= left)
    return k
