"""The inner passes of the sparse E-step, document by document.

With c = n_dw, an entry is divided among its document's active topics and the prior column:

    pull_t = phi_wt * factor_t * max(n_td + r_td - discount - own_t, 0)
    z      = sum(pull_t for active t) + sum(phi_wt * prior_t for all t)
    own_t  = c * (pull_t + phi_wt * prior_t) / z,     n_td = sum(own_t for all entries)

Subtracting own_t is the collapsed step: a word cannot support a topic by itself. The discount does
what sampling does in a Gibbs sampler: a topic with little support leaves the document. Without it,
topics shrink to single frequent words. A topic that has left does not come back.

A vector holds 16 entries of one topic, so no sum runs across lanes until a pass ends.
"""

from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.active.arrays import Cells, Columns, Entries, Slots
from psartm.kernels.active.moves import transpose
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.elementary import log
from psartm.kernels.lanes import (
    LANES,
    add,
    aligned,
    aligned_empty,
    divide,
    fma,
    load,
    maximum,
    multiply,
    splat,
    store,
    total,
)
from psartm.kernels.randomness import random_bits
from psartm.util.iterables import lengths_of

_ZERO = np.float32(0)
_TINY = np.float32(1e-30)
DICE = 4096  # The number of places from which a run of dice can start.


class Passes(NamedTuple):
    """Which inner passes to make, and how they treat small topics."""

    first: int  # The number of passes that were made before.
    end: int
    discount: np.float32  # The very first pass has none, because its n_td are only votes.


class Rounding(NamedTuple):
    """How the last shares become whole numbers. Without dice, they do not."""

    scales: np.ndarray  # (R,) float32: the whole number that stands for one token of a row.
    is_scored: np.ndarray  # (R,) bool: the rows whose likelihood is wanted.
    dice: np.ndarray  # float32 from [0, 1): DICE values, and 16 more for each slot of a document.
    key: np.uint64
    used: np.ndarray  # (D,) int64. The kernel writes how many slots have counts.


class Workspace(NamedTuple):
    """Memory for one document of K slots. A tile is 16 entries, laid out slot by slot."""

    phi: np.ndarray  # All tiles.
    own: np.ndarray  # All tiles. Between separate calls, it has those of all documents.
    masses: np.ndarray  # For each entry, its weighted count,
    units: np.ndarray  # its count as a scaled number,
    z: np.ndarray  # and its z.
    tile: np.ndarray  # (K * 16,)
    live: np.ndarray  # (K,) int64: 16 times the slots whose topics are still in the document.
    # These are (K,), in the order of `live`.
    levels: np.ndarray  # factor_t * (n_td + r_td - discount)
    factors: np.ndarray  # -factor_t
    priors: np.ndarray
    keeps_own: bool


def workspace(entries: Entries, slots: Slots, cells: Cells, keeps_own: bool) -> Workspace:
    """`keeps_own` lets the passes be made in several calls."""
    largest = int(lengths_of(cells.starts).max())
    width = int(lengths_of(slots.starts).max())
    masses, units, z = aligned_empty(3, int(lengths_of(entries.indptr).max()) + LANES)
    levels, factors, priors = aligned_empty(3, width)
    return Workspace(
        phi=aligned(np.empty, largest, np.float32),
        own=aligned(np.empty, len(cells.values) if keeps_own else largest, np.float32),
        masses=masses,
        units=units,
        z=z,
        tile=aligned(np.empty, width * LANES, np.float32),
        live=np.empty(width, np.int64),
        levels=levels,
        factors=factors,
        priors=priors,
        keeps_own=keeps_own,
    )


@kernel
def fit(
    entries: Entries,
    columns: Columns,
    slots: Slots,
    cells: Cells,
    passes: Passes,
    rounding: Rounding,
    work: Workspace,
) -> tuple[float, float]:
    """Make inner passes, which overwrite slots.counts. Then round, if there are dice.

    Rounding overwrites the cells with counts, and moves the used slots to the front. It returns
    sum n_dw ln p(w | d) and sum n_dw over the scored rows.
    """
    likelihood = tokens = 0.0
    whole_prior = _ZERO
    for prior in columns.prior:
        whole_prior += prior
    for d in range(len(entries.indptr) - 1):
        first = slots.starts[d]
        width = slots.starts[d + 1] - slots.starts[d]
        length = _load(d, width, entries, cells, rounding.scales, work)
        own = cells.starts[d] * work.keeps_own
        for i in range(0, 0 if passes.first else length * width, LANES):
            store(work.own, own + i, splat(_ZERO))

        for number in range(passes.first, passes.end):
            n = _list_live(
                first, width, passes.discount * np.float32(number > 0), columns, slots, work
            )
            _inner_pass(n, length, width, own, work)
            for q in range(np.uint64(n)):
                slot = np.uint64(first + work.live[q] // LANES)
                slots.counts[slot] = total(load(work.tile, np.int64(q) * LANES))

        if len(rounding.dice):
            n = _list_live(first, width, passes.discount, columns, slots, work)
            _round(d, n, length, width, own, cells, rounding, work)
            mass = whole_prior
            for q in range(n):
                slot = first + work.live[q] // LANES
                slots.topics[first + q + 1] = slots.topics[slot]
                slots.counts[slot], slots.counts[first + q + 1] = 0, slots.counts[slot]
                mass += work.levels[q]
            rounding.used[d] = n + 1
            scores = _scored(d, length, max(mass, _TINY), entries, rounding.is_scored, work)
            likelihood = likelihood + scores[0]
            tokens = tokens + scores[1]
    return likelihood, tokens


@helper
def _load(
    d: int, width: int, entries: Entries, cells: Cells, scales: np.ndarray, work: Workspace
) -> int:
    """Put a document's phi and counts in the workspace. Return its length, rounded up to tiles."""
    start = entries.indptr[d]
    length = entries.indptr[d + 1] - entries.indptr[d]
    for i in range(np.uint64(length)):
        e = np.uint64(start) + i
        word = np.uint64(entries.words[e])
        count = entries.counts[e]
        work.masses[i] = count * entries.weights[word]
        work.units[i] = count * scales[word]
    store(work.masses, length, splat(_ZERO))
    store(work.units, length, splat(_ZERO))
    for i in range(0, length, LANES):
        for j in range(0, width, LANES):
            source = cells.starts[d] + i * width + j
            transpose(cells.values, source, width, work.phi, i * width + j * LANES, LANES)
    return -(-length // LANES) * LANES


@helper
def _list_live(
    first: int,
    width: int,
    discount: np.float32,
    columns: Columns,
    slots: Slots,
    work: Workspace,
) -> int:
    """List the topics that stay in the document, and return their number."""
    n = np.uint64(0)
    for j in range(np.uint64(1), np.uint64(width)):
        slot = np.uint64(first) + j
        topic = slots.topics[slot]
        count = slots.counts[slot]
        mass = count + slots.terms[slot] + columns.sparsing[topic]
        factor = columns.factors[topic]
        stays = (mass > discount) & (factor > 0)
        work.live[n] = np.int64(j) * LANES
        work.levels[n] = factor * (mass - discount)
        work.factors[n] = -factor
        work.priors[n] = columns.prior[topic]
        slots.counts[slot] = count * np.float32(stays)
        n += np.uint64(stays)
    return np.int64(n)


@helper
def _pull(n: int, tile: int, own: int, work: Workspace) -> Any:
    """Overwrite one tile's own shares with the pulls, and return z."""
    z = maximum(load(work.phi, tile), splat(_TINY))
    for q in range(np.uint64(n)):
        place = tile + work.live[q]
        others = fma(load(work.own, own + place), splat(work.factors[q]), splat(work.levels[q]))
        pull = multiply(load(work.phi, place), maximum(others, splat(_ZERO)))
        store(work.own, own + place, pull)
        z = add(z, pull)
    return z


@helper
def _inner_pass(n: int, length: int, width: int, own: int, work: Workspace) -> None:
    """Leave the parts of the new n_td in work.tile, a vector for each live topic."""
    for q in range(n):
        store(work.tile, q * LANES, splat(_ZERO))
    for i in range(0, length, LANES):
        store(work.z, i, divide(load(work.masses, i), _pull(n, i * width, own, work)))
    for i in range(0, length, LANES):
        scale = load(work.z, i)
        for q in range(np.uint64(n)):
            place = i * width + work.live[q]
            part = np.int64(q) * LANES
            pull = fma(load(work.phi, place), splat(work.priors[q]), load(work.own, own + place))
            share = multiply(pull, scale)
            store(work.own, own + place, share)
            store(work.tile, part, add(load(work.tile, part), share))


@helper
def _round(
    d: int,
    n: int,
    length: int,
    width: int,
    own: int,
    cells: Cells,
    rounding: Rounding,
    work: Workspace,
) -> None:
    """Write each share, scaled and with a die added, to the cells.

    Cutting off the fraction then rounds up with the probability of that fraction, so without bias.
    """
    for q in range(n + 1, -(-(n + 1) // LANES) * LANES):
        store(work.tile, q * LANES, splat(_ZERO))
    for i in range(0, length, LANES):
        z = _pull(n, i * width, own, work)
        store(work.z, i, z)
        scale = divide(load(work.units, i), z)
        bits = random_bits(rounding.key, (d << 24) + i)
        die = np.int64((bits >> np.uint64(40)) % np.uint64(DICE))
        store(work.tile, 0, fma(load(work.phi, i * width), scale, load(rounding.dice, die)))
        for q in range(n):
            pull = load(work.own, own + i * width + work.live[q])
            part = (q + 1) * LANES
            store(work.tile, part, fma(pull, scale, load(rounding.dice, die + part)))
        for j in range(0, n + 1, LANES):
            target = cells.starts[d] + i * width + j
            transpose(work.tile, j * LANES, LANES, cells.values, target, width)


@helper
def _scored(
    d: int, length: int, mass: np.float32, entries: Entries, is_scored: np.ndarray, work: Workspace
) -> tuple[float, float]:
    """The document's log-likelihood and tokens. Each word is predicted from the others."""
    for i in range(np.uint64(length)):
        work.z[i] = log(work.z[i] / mass)
    likelihood = tokens = 0.0
    start = np.uint64(entries.indptr[d])
    for e in range(start, np.uint64(entries.indptr[d + 1])):
        count = entries.counts[e] * np.float64(is_scored[np.uint64(entries.words[e])])
        likelihood = likelihood + count * work.z[e - start]
        tokens = tokens + count
    return likelihood, tokens
