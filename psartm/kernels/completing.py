"""Fitting theta to some tokens of a document, and predicting the others.

The held-out perplexity fits theta by EM, with the same smoothing for all T topics. Few topics of a
document get much more than that smoothing. So between *wide* passes over all topics, many *narrow*
passes take only the leading topics one by one. They take all the others as a single topic, in the
proportions that these had.

A row of phi is dense, and its column T holds a floor that counts as added to each topic. A theta
has the sum of its T values in that column, so a dot product includes the floor.
"""

from typing import NamedTuple

import numpy as np

from psartm.kernels.addresses import VALUES, floats_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.gammas import Live, iterate_gammas, new_live
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned_empty,
    aligned_zeros,
    count_up_to,
    fma,
    lanes_from,
    load,
    lowest_bit,
    padded,
    splat,
    store,
    total,
)
from psartm.kernels.shares import ONE, ZERO, Line, clear_counts, new_line, share_classic
from psartm.kernels.thetas import Fit, Step, Words, load_document, uniform_fit

FIRST_WIDE = 3  # So many passes are wide at the start. The last pass is wide too.
LEAST_NARROW = 64  # A narrow pass has this many columns, or one for each word of the document.
HALVINGS = 12  # The threshold of the leading topics is found to 2 ** -12 of its range.


class Split(NamedTuple):
    """Two parts of each document. Phi must be dense."""

    seen: Words
    hidden: Words
    probabilities: np.ndarray  # The output: p(w | d) for each hidden entry.


class Narrow(NamedTuple):
    """Working memory for a document's leading topics. Column 0 stands for all other topics."""

    cells: np.ndarray  # A row for each entry, with the floor added.
    topics: np.ndarray  # The topic of each column.
    masses: np.ndarray  # n_td + r_td.
    priors: np.ndarray


class Halves(NamedTuple):
    """The settings and the working memory of the fit by EM."""

    n_topics: int
    n_passes: int
    prior: np.ndarray  # (padded(T + 1),)
    theta: np.ndarray  # The same shape: n_td + r_td.
    line: Line

    @staticmethod
    def of(split: Split, n_topics: int, smoothing: float, n_passes: int) -> "Halves":
        prior, theta = aligned_zeros(2, n_topics + 1)
        prior[:n_topics] = smoothing
        return Halves(n_topics, n_passes, prior, theta, _line(_longest(split), n_topics + 1))


class Variational(NamedTuple):
    """The same for the fit by the variational step. It ignores the floors."""

    split: Split
    step: Step
    tolerance: float
    gammas: np.ndarray  # (1, P)
    fit: Fit
    line: Line
    live: Live

    @staticmethod
    def of(split: Split, step: Step, tolerance: float) -> "Variational":
        longest = _longest(split)
        return Variational(
            split=split,
            step=step,
            tolerance=tolerance,
            gammas=aligned_zeros(1, step.n_topics),
            fit=uniform_fit(1, step),
            line=_line(longest, step.n_topics),
            live=new_live(step.n_topics, longest),
        )


def complete(documents: slice, split: Split, halves: Halves, second: Variational | None) -> None:
    """Fill the probabilities of some documents, for `split` and for that of any second fit.

    A document's two fits follow each other, so its rows come from the main memory only once.
    """
    widest = padded(min(max(_longest(split), LEAST_NARROW), halves.n_topics // 2))
    masses, priors = aligned_zeros(2, widest)
    cells = aligned_empty(widest, widest).reshape(-1)
    narrow = Narrow(cells, np.zeros(widest, np.uint64), masses, priors)
    _complete(documents.start, documents.stop, split, halves, narrow, second, np.empty(0, np.int64))


def _line(longest: int, n_columns: int) -> Line:
    """Its loops are not unrolled, so one compiled kernel serves every width."""
    return new_line(longest, n_columns)._replace(vectors=())


def _longest(split: Split) -> int:
    return int(np.diff(split.seen.indptr).max(initial=0))


@kernel
def _complete(
    first: int,
    end: int,
    split: Split,
    halves: Halves,
    narrow: Narrow,
    second: Variational | None,
    none: np.ndarray,
) -> None:
    """`none` is an empty list of packed entries."""
    n_topics, n_passes, prior, theta, line = halves
    for d in range(first, end):
        n, _, tokens = load_document(d, split.seen, line, none)
        for t in range(len(theta)):
            theta[t] = prior[t]
        theta[n_topics] = prior[0] * n_topics
        width = -(-max(n, LEAST_NARROW) // LANES) * LANES
        n_narrow = n_passes - FIRST_WIDE - 1 if 2 * width < n_topics else 0
        for inner in range(n_passes - n_narrow if n else 0):
            if n_narrow and inner == FIRST_WIDE:
                _fit_narrow(n, tokens, n_topics, prior[0], n_narrow, width, line, narrow, theta)
                load_document(d, split.seen, line, none)
            _wide_pass(n, n_topics, prior, line, theta, not inner)
        _predict(d, split, theta, theta[n_topics])
        if second is not None:
            _complete_variationally(d, second, none)


@helper
def _complete_variationally(d: int, own: Variational, none: np.ndarray) -> None:
    seen = own.split.seen
    document = Words(seen.indptr[d : d + 2], seen.words, seen.counts, seen.weights, seen.phi)
    for t in range(np.uint64(own.step.n_topics)):
        own.fit.thetas[0, t] = ONE / np.float32(own.step.n_topics)
    iterate_gammas(document, own.step, own.line, own.live, none, own.tolerance, own.gammas, own.fit)
    gamma = own.gammas[0]
    sums = splat(ZERO)
    for k in range(0, len(gamma), LANES):
        sums = add(sums, load(gamma, k))
    _predict(d, own.split, gamma, total(sums))


@helper
def _predict(d: int, split: Split, masses: np.ndarray, whole: np.float32) -> None:
    """The document's theta is masses / whole."""
    hidden = split.hidden
    for e in range(np.uint64(hidden.indptr[d]), np.uint64(hidden.indptr[d + 1])):
        row = hidden.phi[np.uint64(hidden.words[e]), VALUES]
        split.probabilities[e] = _dot(row, masses) / whole


@helper
def _wide_pass(
    n: int, n_topics: int, prior: np.ndarray, line: Line, theta: np.ndarray, is_cold: bool
) -> None:
    clear_counts(line)
    share_classic(n, theta, line, 0.0, is_cold)
    by_floor = splat(line.counts[n_topics] / theta[n_topics])
    line.counts[n_topics] = ZERO
    theta[n_topics] = ZERO
    sums = splat(ZERO)
    for k in range(0, len(theta), LANES):
        masses = add(fma(load(theta, k), by_floor, load(line.counts, k)), load(prior, k))
        store(theta, k, masses)
        sums = add(sums, masses)
    theta[n_topics] = total(sums)


@helper
def _fit_narrow(
    n: int,
    tokens: np.float32,
    n_topics: int,
    smoothing: np.float32,
    n_passes: int,
    width: int,
    wide: Line,
    narrow: Narrow,
    theta: np.ndarray,
) -> None:
    """Make the narrow passes on theta. They overwrite the line's rows."""
    whole = theta[n_topics]
    theta[n_topics] = ZERO
    n_columns = _take_leaders(theta, smoothing, tokens, width, narrow)
    narrow.priors[0] = smoothing * (n_topics - n_columns + 1)
    rest = narrow.masses[0]
    _gather(n, n_topics, width, wide, narrow, theta)
    line = Line(
        wide.rows,
        wide.weighted,
        wide.single,
        wide.inverses,
        wide.z,
        wide.factors,
        wide.shares,
        wide.counts[:width],
        wide.vectors,
    )
    for _ in range(n_passes):
        clear_counts(line)
        share_classic(n, narrow.masses, line, 0.0, False)
        for k in range(0, width, LANES):
            store(narrow.masses, k, add(load(line.counts, k), load(narrow.priors, k)))
    for t in range(np.uint64(n_topics)):
        theta[t] *= narrow.masses[0] / rest
    for column in range(1, n_columns):
        theta[narrow.topics[column]] = narrow.masses[column]
    theta[n_topics] = whole


@helper
def _take_leaders(
    theta: np.ndarray, smoothing: np.float32, tokens: np.float32, width: int, narrow: Narrow
) -> int:
    """Move the leading topics from theta into the columns, and return how many are in use."""
    low = smoothing
    high = smoothing + tokens / np.float32(width - 2)
    for _ in range(HALVINGS):
        middle = (low + high) * np.float32(0.5)
        n_above = len(theta)
        for k in range(0, len(theta), LANES):
            n_above -= count_up_to(load(theta, k), splat(middle))
        low = middle if n_above >= width else low
        high = high if n_above >= width else middle
    n_columns = 1
    rest = splat(ZERO)
    for k in range(0, len(theta), LANES):
        mask = lanes_from(load(theta, k), splat(high))
        while mask and n_columns < width:
            t = np.uint64(k) + lowest_bit(mask)
            narrow.topics[n_columns] = t
            narrow.masses[n_columns] = theta[t]
            narrow.priors[n_columns] = smoothing
            theta[t] = ZERO
            n_columns += 1
            mask &= mask - np.uint64(1)
        rest = add(rest, load(theta, k))
    narrow.masses[0] = total(rest)
    for column in range(n_columns, width):
        narrow.topics[column] = 0
        narrow.masses[column] = ZERO
        narrow.priors[column] = ZERO
    return n_columns


@helper
def _gather(
    n: int, n_topics: int, width: int, line: Line, narrow: Narrow, others: np.ndarray
) -> None:
    """Fill the cells, and point the line at them. `others` is theta without its leaders."""
    inverse = ONE / narrow.masses[0]
    for i in range(n):
        row = floats_at(line.rows[i])
        floor = row[n_topics]
        address = np.int64(narrow.cells.ctypes.data) + 4 * i * width
        cells = floats_at(address)
        cells[0] = _dot(line.rows[i], others) * inverse + floor
        for column in range(np.uint64(1), np.uint64(width)):
            cells[column] = row[narrow.topics[column]] + floor
        line.rows[i] = address
    for i in range(n, n + 3):
        line.rows[i] = line.rows[0]


@helper
def _dot(address: int, vector: np.ndarray) -> np.float32:
    row = floats_at(address)
    sums = splat(ZERO)
    for k in range(0, len(vector), LANES):
        sums = fma(load(row, k), load(vector, k), sums)
    return total(sums)
