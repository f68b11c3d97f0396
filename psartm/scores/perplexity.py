"""Perplexity, on the training documents or on held-out ones."""

from collections.abc import Mapping
from decimal import Context, Decimal
from typing import Literal

import numpy as np

from psartm.kernels.elementary import logs
from psartm.kernels.shares import TINY
from psartm.regularizers.hooks import BatchView
from psartm.scores.base import DocumentScore, score
from psartm.scores.held_out import held_out_likelihood
from psartm.util.options import option


@score("perplexity")
class Perplexity(DocumentScore):
    """exp(-sum(n_dw * ln p(w | d)) / sum(n_dw)). With `held_out`, as in `psartm evaluate`."""

    zero_words: Literal["corpus", "document"] = option(
        "corpus", "Where sparsing has made p(w | d) zero, the word's frequency here stands in."
    )

    def parts(self, documents: BatchView) -> dict[str, float]:
        batch = documents.batch
        own = documents.is_own
        own &= np.isin(np.arange(len(own)), batch.words)
        frequencies = documents.word_shares
        if self.held_out:
            return held_out_likelihood(
                batch.only(own), documents.phi[own], frequencies[own]
            )._asdict()
        counts = batch.counts * own[batch.words].astype(float)
        backups = frequencies[batch.words]
        if self.zero_words == "document":
            backups = counts / np.maximum(np.bincount(batch.owners, counts)[batch.owners], 1e-300)
        found = documents.probabilities
        log = (counts * logs(np.where(found >= TINY, found, backups))).sum()
        return {"log": log, "tokens": counts.sum()}

    def value(self, sums: Mapping[str, float]) -> float | None:
        return perplexity_of(-sums["log"] / sums["tokens"]) if sums["tokens"] else None


def perplexity_of(loss: float) -> float:
    """exp(loss). Decimal gives the same bits on every system, and the C library does not."""
    return float(Context().exp(Decimal(loss)))
