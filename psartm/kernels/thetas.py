"""The first half of ARTM's E-step: fit each document's theta to a fixed phi.

Shapes, with P = padded(T) and zeros in the padding:

    indptr   (D + 1,) int64      document d holds the entries indptr[d] : indptr[d + 1]
    words    (N,) int32          each entry's row of the batch
    counts   (N,) float32        n_dw
    weights  (R,) float32        the weight of each row's modality
    phi      (R, 3) int64        the refs of the batch's rows of p(w | t)
"""

from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.addresses import TOPICS, VALUES
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_zeros,
    load,
    maximum,
    multiply,
    splat,
    store,
    total,
    zero_below,
)
from psartm.kernels.shares import (
    L1_FLOATS,
    ONE,
    TINY,
    ZERO,
    Line,
    clear_counts,
    close_line,
    new_line,
    own_vote,
    share_classic,
    share_collapsed,
    share_packed,
    width_of,
)

# The first inner passes are classic. A uniform theta holds no token's vote to take out.
CLASSIC_START = 2
# The collapsed step leaves at least this mass in a topic, so that a lone token still has a topic.
MIN_MASS = 2**-10


class Words(NamedTuple):
    """A batch as the E-step reads it. The module's docstring gives the shapes."""

    indptr: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    phi: np.ndarray

    @classmethod
    def of(cls, batch: Any, phi: np.ndarray, weights: np.ndarray | None = None) -> "Words":
        """From a stored batch and the addresses of its rows. By default each row has weight 1."""
        weights = np.ones(len(phi), np.float32) if weights is None else weights
        return cls(batch.indptr, batch.words, batch.counts, weights, phi)


class Step(NamedTuple):
    """The settings of the inner passes. The collapsed step leaves a topic `min_mass` at least."""

    n_topics: int
    # (P,) float32: r_td, the same for every document. A negative value sparses theta.
    prior: np.ndarray
    inner_passes: int
    collapsed: bool
    min_mass: np.float32
    fast_passes: int  # This many of the first inner passes have the loss p ** power.
    power: float

    @staticmethod
    def of(
        prior: np.ndarray,
        inner_passes: int,
        collapsed: bool = False,
        fast_passes: int = 0,
        power: float = 1.0,
    ) -> "Step":
        padded = aligned_zeros(1, len(prior))[0]
        padded[: len(prior)] = prior
        least = np.float32(max(prior.min(), MIN_MASS))
        return Step(len(prior), padded, inner_passes, collapsed, least, fast_passes, float(power))


class Fit(NamedTuple):
    """The thetas of a batch, and how they were normalized."""

    thetas: np.ndarray  # (D, P) float32
    inverses: np.ndarray  # (D,) float32: 1 / the sum of n_td + r_td, by which theta was divided.
    # (D,) bool: sparsing left no topic, so the last inner pass ignored the prior.
    fell_back: np.ndarray


def fit_thetas(batch: Words, step: Step) -> Fit:
    """Fit the theta of each document in the batch, starting from a uniform one."""
    fit = uniform_fit(len(batch.indptr) - 1, step)
    longest = np.diff(batch.indptr).max(initial=0)
    line = new_line(longest, step.n_topics)
    gradient = aligned_zeros(1, step.n_topics)[0]
    _fit_thetas(batch, step, line, np.empty(longest, np.int64), gradient, fit)
    return fit


def uniform_fit(n_documents: int, step: Step) -> Fit:
    thetas = aligned_zeros(n_documents, step.n_topics)
    thetas[:, : step.n_topics] = ONE / np.float32(step.n_topics)
    return Fit(thetas, np.ones(n_documents, np.float32), np.zeros(n_documents, bool))


def topic_counts(batch: Words, step: Step, fit: Fit, inner: int) -> np.ndarray:
    """n_td (D, P) of a single inner pass, for a caller that makes the next thetas itself."""
    counts = np.zeros_like(fit.thetas)
    longest = np.diff(batch.indptr).max(initial=0)
    line = new_line(longest, step.n_topics)
    gradient = aligned_zeros(1, step.n_topics)[0]
    _topic_counts(batch, step, line, np.empty(longest, np.int64), gradient, fit, inner, counts)
    return counts


@kernel
def _topic_counts(
    batch: Words,
    step: Step,
    line: Line,
    packed: np.ndarray,
    gradient: np.ndarray,
    fit: Fit,
    inner: int,
    counts: np.ndarray,
) -> None:
    """Overwrite counts (D, P) with n_td. `line`, `packed` and `gradient` are working memory."""
    power = step.power if inner < step.fast_passes else 0.0
    collapsed = step.collapsed and inner >= CLASSIC_START and not power
    for d, theta in enumerate(fit.thetas):
        n, n_packed, tokens = load_document(d, batch, line, packed)
        inverse = fit.inverses[d] if collapsed else ZERO
        count_topics(n, packed[:n_packed], theta, inverse, power, batch, step, line, True)
        if power:
            _rescale(line, tokens, gradient, False)
        for t in range(len(theta)):
            counts[d, t] = line.counts[t]


@kernel
def _fit_thetas(
    batch: Words, step: Step, line: Line, packed: np.ndarray, gradient: np.ndarray, fit: Fit
) -> None:
    """Iterate theta = norm(n_td + r_td) in `fit`, which must start uniform.

    `line`, `packed` and `gradient` (P,) are working memory.
    """
    for d, theta in enumerate(fit.thetas):
        n, n_packed, tokens = load_document(d, batch, line, packed)
        for inner in range(step.inner_passes if tokens else 0):
            power = step.power if inner < step.fast_passes else 0.0
            # The fast step's gradient does not depend on theta, so it is reused.
            if power == 1 and inner:
                for t in range(len(theta)):
                    line.counts[t] = theta[t] * gradient[t]
            else:
                collapsed = step.collapsed and inner >= CLASSIC_START and not power
                inverse = fit.inverses[d] if collapsed else ZERO
                count_topics(
                    n, packed[:n_packed], theta, inverse, power, batch, step, line, not inner
                )
            if power:
                _rescale(line, tokens, gradient, not inner)

            mass = normalize(line, step.prior, ONE, theta)
            fit.fell_back[d] = mass < TINY
            if mass < TINY:
                mass = normalize(line, step.prior, ZERO, theta)
            if mass < TINY:
                break
            fit.inverses[d] = ONE / mass


@helper
def load_document(d: int, batch: Words, line: Line, packed: np.ndarray) -> tuple[int, int, float]:
    """Put a document's entries with dense rows in `line`, and list the others in `packed`.

    Return the number of each kind, and the document's weighted length.
    """
    n = n_packed = np.uint64(0)
    tokens = ZERO
    for entry in range(np.uint64(batch.indptr[d]), np.uint64(batch.indptr[d + 1])):
        word = np.uint64(batch.words[entry])
        c = batch.counts[entry] * batch.weights[word]
        tokens += c
        if batch.phi[word, TOPICS]:
            packed[n_packed] = entry
            n_packed += np.uint64(1)
        else:
            line.rows[n] = batch.phi[word, VALUES]
            line.weighted[n] = c
            line.single[n] = own_vote(c, batch.weights[word])
            n += np.uint64(1)
    close_line(np.int64(n), line)
    return np.int64(n), np.int64(n_packed), tokens


@helper
def count_topics(
    n: int,
    packed: np.ndarray,
    theta: np.ndarray,
    inverse: np.float32,
    power: float,
    batch: Words,
    step: Step,
    line: Line,
    is_first: bool,
) -> None:
    """Overwrite line.counts with n_td. `inverse` is 0 for a step that is not collapsed."""
    clear_counts(line)
    if inverse:
        for i in range(0, n + 3, LANES):
            store(line.inverses, i, splat(inverse))
        share_collapsed(n, theta, line, step.min_mass, False)
    else:
        share_classic(n, theta, line, power, is_first or n * width_of(line) > 2 * L1_FLOATS)
    for entry in packed:
        word = batch.words[entry]
        c = batch.counts[entry] * batch.weights[word]
        own = own_vote(c, batch.weights[word]) * inverse
        share_packed(batch.phi[word], theta, c, own, step.min_mass * inverse, power, line)


@helper
def _rescale(line: Line, tokens: np.float32, gradient: np.ndarray, first: bool) -> None:
    """Scale `line.counts` to sum to `tokens`. In the `first` inner pass, also set `gradient`.

    Under the loss p ** power the counts are tiny, and the prior would outweigh them.
    """
    sums = splat(ZERO)
    for k in range(0, width_of(line), LANES):
        sums = add(sums, load(line.counts, k))
    inverse = ONE / max(total(sums), TINY * TINY)
    for t in range(len(gradient)):
        share = line.counts[t] * inverse
        line.counts[t] = share * tokens
        if first:
            gradient[t] = share


@helper
def normalize(line: Line, prior: np.ndarray, use: np.float32, theta: np.ndarray) -> float:
    """Return the sum of max(counts + use * prior, 0). Unless it is 0, normalize into theta."""
    sums = splat(ZERO)
    for k in range(0, width_of(line), LANES):
        sums = add(sums, _mass(line.counts, prior, use, k))
    mass = total(sums)
    if mass >= TINY:
        for k in range(0, width_of(line), LANES):
            share = multiply(_mass(line.counts, prior, use, k), splat(ONE / mass))
            store(theta, k, zero_below(share, share, splat(TINY)))
    return mass


@helper
def _mass(counts: np.ndarray, prior: np.ndarray, use: np.float32, k: int) -> Any:
    return maximum(add(load(counts, k), multiply(load(prior, k), splat(use))), splat(ZERO))
