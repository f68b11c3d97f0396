"""Prior counts for the topics of Labeled LDA that the sampler has left with hardly any tokens."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from psartm.models.base import Result, TopicFamily
from psartm.models.faults import dead_note
from psartm.models.labels.examples import examples_in
from psartm.models.labels.features import idf_of
from psartm.tables.table import Packed, Table
from psartm.util.iterables import lengths_of

TYPICAL_WORDS = 25  # The prior counts of a topic go to at most this many words.


def topped_up(result: Result, family: TopicFamily[Any, Any], labels: range) -> Result:
    """Bring each label's topic up to `model.least_tokens`. The labels have the last topics.

    A rare label that always comes with other labels can lose all its tokens to them.
    """
    sizes = result.arrays["sizes"].copy()
    beta = family.options.beta
    first = family.n_topics - len(labels)
    if sizes[0, first:].min() >= family.options.least_tokens:
        return result
    counts = _prior_counts(family, labels, sizes[0, first:])
    counts = sparse.hstack([sparse.csr_array((counts.shape[0], first)), counts], "csr")
    smoothing_mass = beta * len(family.layout.groups[0])
    old_totals = sizes[0] + smoothing_mass
    sizes[0] += counts.sum(axis=0)
    totals = sizes[0] + smoothing_mass
    dead = sizes[0] == 0

    blocks = family.layout.blocks
    sampled = result.phi

    def phi(numbers: Sequence[int]) -> Iterator[Table]:
        for number, rows in zip(numbers, sampled(numbers), strict=True):
            block = blocks[number]
            if block.group == 0:
                values = (
                    rows.packed().matrix() * (old_totals / totals) + counts[block.rows] / totals
                )
                rows = Packed.of(values.tocsr().astype(np.float32)).sorted()
            yield rows

    assert result.phi_smoothing is not None
    shares = sizes[0] / sizes[0].sum()
    prior = family.options.alpha * ~dead
    outdated = list(dead_note(result.topics.dead))
    return result._replace(
        topics=result.topics._replace(shares=shares, dead=dead, prior=prior),
        arrays=result.arrays | {"sizes": sizes},
        phi=phi,
        phi_smoothing=np.vstack([beta / totals * ~dead, result.phi_smoothing[1:]]),
        warnings=[*dead_note(dead), *(own for own in result.warnings if own not in outdated)],
    )


def _prior_counts(
    family: TopicFamily[Any, Any], labels: range, sizes: np.ndarray
) -> sparse.csr_array:
    """(W, L): the tokens that each label lacks, on the words of its documents with most tf-idf.

    A topic needs no more tokens than its documents have different words. So a label that has its
    documents to itself gets none. The counts are whole, so that an update can keep them.
    """
    vocabulary = family.vocabulary
    corpus = family.corpus
    idf = idf_of(vocabulary, max(corpus.n_documents, vocabulary.document_frequency.max()))
    examples = examples_in(
        corpus, labels, idf * (vocabulary.modality_of_row == 0), family.train.seed
    )
    counts = examples.counts().tocsc()
    lacking = np.ceil(np.minimum(family.options.least_tokens, lengths_of(counts.indptr)) - sizes)
    masses = counts.data
    counts.data = np.zeros(counts.nnz)
    for label in np.flatnonzero(lacking > 0):
        start, stop = counts.indptr[label : label + 2]
        n_words = min(TYPICAL_WORDS, int(lacking[label]))
        best = start + np.argsort(-masses[start:stop], kind="stable")[:n_words]
        ends = masses[best].cumsum()
        counts.data[best] = np.diff(np.ceil(ends / ends[-1] * lacking[label]), prepend=0)
    counts.eliminate_zeros()
    return counts.tocsr()
