"""The shares of a steered model's topics, measured as `transform` gives them.

Keywords, regularizers and background topics make the theta of training differ from that of
`transform`. The counts of training then misstate how much of the corpus a topic has.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.products import matmul
from psartm.models.base import TopicFamily
from psartm.models.families import inference_for
from psartm.runtime.local_runner import LocalRunner
from psartm.storage.chunk import Chunk, stored_chunks
from psartm.storage.model import Model, ModelHead
from psartm.storage.model_file import RowsOf, row_ranges
from psartm.tables.table import Table
from psartm.training.config import Config
from psartm.util.iterables import lengths_of
from psartm.util.keyed import keyed_order
from psartm.util.runner import Runner

# A larger corpus is sampled. So many documents measure a share of 1% to about 0.05%.
MOST_DOCUMENTS = 50_000
DOCUMENTS_FOR_BACKGROUND = 1000


class Measuring(NamedTuple):
    """A finished model whose shares are to be measured, and where the work is done."""

    family: TopicFamily[Any, Any]
    head: ModelHead
    rows_of: RowsOf
    runner: Runner  # It picks the sample's rows out of phi.
    threads: int | None  # They fit the sample, whose size is bounded.


Measure = Callable[[Measuring], np.ndarray]


def way_of_measuring(config: Config, head: ModelHead) -> Measure | None:
    """None if the counts of training give the right shares, as the sparse E-step's do."""
    if config.model.measures_shares(bool(config.regularizer)):
        return partial(_measured_shares, n_documents=MOST_DOCUMENTS)
    is_dense = head.phi_smoothing is None
    if config.model.chooses_background and is_dense and head.topics.background.any():
        return _with_background
    return None


def _with_background(job: Measuring) -> np.ndarray:
    """Only the background is measured, which needs few documents. The others share the rest."""
    head = job.head
    is_background = head.topics.background
    measured = _measured_shares(job, DOCUMENTS_FOR_BACKGROUND)
    others = head.topics.shares * ~is_background
    factor = measured[~is_background].sum() / (others.sum() or 1)
    return np.where(is_background, measured, factor * others)


def _measured_shares(job: Measuring, n_documents: int) -> np.ndarray:
    """(T,): the documents' mean theta, in which each counts by its tokens of the main modality."""
    family = job.family
    head = job.head
    corpus = family.corpus
    n_batches = -(-n_documents * corpus.n_batches // corpus.n_documents)
    sample = sorted(keyed_order(corpus.n_batches, "shares")[:n_batches])
    inference = inference_for(Model.of(head, _rows_in_use(job, sample)))
    main = head.vocabulary.keys[family.main]

    def tokens_by_topic(chunk: Chunk) -> np.ndarray:
        is_main = np.concatenate([np.full(len(own), key == main) for key, own in chunk.tokens])
        lengths = (chunk.counts @ is_main).astype(np.float32)
        return matmul(lengths[None], inference.of_chunk(chunk).values)[0]

    tokens = np.zeros(head.n_topics)
    for part in LocalRunner(job.threads).map(tokens_by_topic, stored_chunks(corpus, sample)):
        tokens += part
    tokens *= corpus.totals[:, family.main].sum() / (tokens.sum() or 1)
    if family.previous and not family.options.revisits:
        old = family.previous.model
        n_kept = family.options.memory * old.arrays["sizes"][family.main].sum()
        tokens += n_kept * old.topics.shares * ~head.topics.dead
    return tokens / tokens.sum() if tokens.any() else head.topics.shares


def _rows_in_use(job: Measuring, sample: list[int]) -> Iterator[Table]:
    """Phi with only the rows that these batches read, since all of it may not fit in memory."""
    corpus = job.family.corpus
    rows_of = job.rows_of
    is_used = np.zeros(len(corpus.vocabulary), bool)
    for index in sample:
        is_used[corpus.batch(index).rows] = True

    def used_of(rows: range) -> list[Table]:
        tables: list[Table] = []
        first = rows.start
        for block in rows_of(rows):
            table = block.packed()
            own = is_used[first : first + len(table)]
            tables.append(table.only(own.repeat(lengths_of(table.starts))))
            first += len(table)
        return tables

    return chain.from_iterable(job.runner.map(used_of, row_ranges(len(is_used), job.runner)))
