"""The log predictive probability, the usual score for models of streams."""

from collections.abc import Mapping
from math import fsum

import numpy as np

from psartm.kernels.elementary import logs
from psartm.kernels.gammas import fit_gammas
from psartm.kernels.products import dots
from psartm.kernels.thetas import Step, Words
from psartm.regularizers.hooks import BatchView
from psartm.scores.base import DocumentScore, ratio, score
from psartm.scores.held_out import Splitter
from psartm.storage.batch import Batch
from psartm.tables.table import dense

SEEN_SHARE = 0.8
SHORTEST = 5
INNER_PASSES = 100
TOLERANCE = 1e-3
# Alpha and phi are raised to these values, because sparsing can leave less.
LEAST_ALPHA = 0.01
LEAST_PHI = 1e-12


@score("lpp")
class LogPredictive(DocumentScore):
    """Log predictive probability. Theta is fitted to 80% of a document by the variational step, and
    the rest gives a mean ln p(w | d). The score is its mean over the documents of 5 tokens or more.
    """

    def parts(self, documents: BatchView) -> dict[str, float]:
        own = documents.is_own & np.isin(np.arange(len(documents.phi)), documents.batch.words)
        return split_and_predict(documents.batch.only(own), documents.phi[own], documents.prior)

    def value(self, sums: Mapping[str, float]) -> float | None:
        return ratio(sums["log"], sums["documents"])


def split_and_predict(batch: Batch, phi: np.ndarray, prior: np.ndarray) -> dict[str, float]:
    """Hide some tokens of each document, and predict them. phi (R, T) has the batch's rows."""
    seen, hidden = split(Splitter(batch))
    table = dense(np.maximum(phi, LEAST_PHI).astype(np.float32))
    words = Words(batch.indptr, batch.words, seen, np.ones(len(phi), np.float32), table.refs())
    gammas, _ = fit_gammas(words, step_of(prior), TOLERANCE)
    thetas = gammas / gammas.sum(axis=1, keepdims=True)
    p_wd = dots(table.values, batch.words, thetas, batch.owners)
    return parts_of(batch, hidden, p_wd)


def split(splitter: Splitter) -> tuple[np.ndarray, np.ndarray]:
    """The seen and the hidden count of each entry. A short document has neither."""
    batch = splitter.batch
    seen = splitter.seen(SEEN_SHARE)
    is_long = np.bincount(batch.owners, batch.counts, batch.n_documents) >= SHORTEST
    is_scored = is_long.repeat(np.diff(batch.indptr))
    return seen * is_scored, (batch.counts - seen) * is_scored


def step_of(prior: np.ndarray) -> Step:
    return Step.of(np.maximum(prior, LEAST_ALPHA), INNER_PASSES)


def parts_of(batch: Batch, hidden: np.ndarray, p_wd: np.ndarray) -> dict[str, float]:
    """The score's parts, from the hidden count and the probability of each entry."""
    sums = np.bincount(batch.owners, hidden * logs(p_wd), batch.n_documents)
    sizes = np.bincount(batch.owners, hidden, batch.n_documents)
    is_scored = sizes > 0
    return {"log": fsum(sums[is_scored] / sizes[is_scored]), "documents": int(is_scored.sum())}
