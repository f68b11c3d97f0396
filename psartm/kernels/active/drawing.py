"""Drawing a topic for each token from the fitted documents, which gives a sampler its start."""

import numpy as np

from psartm.kernels.active.arrays import Cells, Entries, Slots
from psartm.kernels.addresses import LENGTH, TOPICS, VALUES, floats_at, topics_at
from psartm.kernels.compiler import helper, kernel
from psartm.kernels.randomness import uniform


@kernel
def draw_topics(
    entries: Entries,
    prior: np.ndarray,
    slots: Slots,
    cells: Cells,
    random: np.ndarray,
    places: np.ndarray,
    topics: np.ndarray,
) -> None:
    """Draw from phi_wt * (n_td + prior_t), with prior (T + 1,). The counts must be whole.

    A token of row r is written to topics[places[r]], and that place is then advanced. The rows from
    len(places) on are left out.
    """
    for d in range(len(entries.indptr) - 1):
        first = slots.starts[d]
        width = slots.starts[d + 1] - slots.starts[d]
        for e in range(entries.indptr[d], entries.indptr[d + 1]):
            word = entries.words[e]
            cell = cells.starts[d] + (e - entries.indptr[d]) * width
            if word >= len(places):
                break
            listed = 0.0
            for j in range(1, width):
                listed += cells.values[cell + j] * slots.counts[first + j]
            for _ in range(int(entries.counts[e])):
                u = uniform(random) * (listed + cells.values[cell])
                j = width
                while u >= 0 and j > 1:
                    j -= 1
                    u -= cells.values[cell + j] * slots.counts[first + j]
                topic = slots.topics[first + j] if u < 0 else _of_row(entries.phi[word], prior, u)
                if topic == len(prior) - 1:
                    topic = int(uniform(random) * topic)
                topics[places[word]] = topic
                places[word] += 1


@helper
def _of_row(ref: np.ndarray, prior: np.ndarray, u: float) -> int:
    """The topic at u within the row's prior column, or T if u falls into phi's smoothing."""
    values = floats_at(ref[VALUES])
    topics = topics_at(ref[TOPICS])
    for j in range(1, ref[LENGTH]):
        u -= values[j] * prior[topics[j]]
        if u < 0:
            return np.int64(topics[j])
    return len(prior) - 1
