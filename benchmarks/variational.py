"""Batch VB against scikit-learn's from the same start, and LSA against SciPy's SVD."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse.linalg import svds
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.contenders import timed
from benchmarks.contenders.ours import Psartm
from benchmarks.data import Data
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table, speed_up
from psartm.kernels.randomness import keyed_noise
from psartm.models.variational.training import NOISE

TOPICS, PASSES, PRIOR = 100, 5, 0.1
VB = Table("families.md", "vb", "measure | psartm | scikit-learn | comparison", keys=1)
LSA = Table("families.md", "lsa", "largest relative error | passes")


class _FlatStart(LatentDirichletAllocation):
    """scikit-learn's LDA, changed to start each gamma flat as psartm does, and not at random."""

    def _e_step(self, X: Any, cal_sstats: bool, random_init: bool, parallel: Any = None) -> Any:
        return super()._e_step(X, cal_sstats, False, parallel)


def _peer(data: Data) -> _FlatStart:
    """scikit-learn's model, with the same first lambda as psartm's."""
    peer = _FlatStart(TOPICS, doc_topic_prior=PRIOR, topic_word_prior=PRIOR)
    peer._init_latent_vars(data.train.shape[1])
    noise = keyed_noise(data.words, TOPICS, "lambda", 0).T.astype(float)
    peer.components_ = 1 + NOISE * (noise - 0.5)
    totals = peer.components_.sum(axis=1, keepdims=True)
    peer.exp_dirichlet_component_ = np.exp(digamma(peer.components_) - digamma(totals))
    return peer


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    peer = _peer(data)
    settings = {"model.family": "lda", "model.method": "vb", "train.schedule": "offline"}
    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, TOPICS, 1, settings).train(1)  # Compile before timing.
        ours, seconds = Psartm(corpus, TOPICS, 1, settings), np.zeros(2)
        for _pass in range(PASSES):
            seconds += (
                ours.train(1),
                timed(lambda: peer._em_step(data.train, data.train.shape[0], True)),
            )
        lsa = Psartm(corpus, TOPICS, 1, {"model.family": "lsa"})
        lsa.train(None)
        singular_values, phi = lsa.model().arrays["sizes"][0], ours.phi()

    ratio = f"{speed_up(seconds[0], seconds[1])} as fast"
    yield VB.row(f"time of {PASSES} passes", f"{seconds[0]:.1f} s", f"{seconds[1]:.0f} s", ratio)
    distance = (
        np.abs(phi - (peer.components_.T / peer.components_.sum(axis=1))).sum(axis=0).mean() / 2
    )
    perplexities = (f"{data.perplexity(topics):.0f}" for topics in (phi, peer.components_.T))
    yield VB.row("held-out perplexity", *perplexities, f"total variation {distance:.3f}")
    exact = svds(
        TfidfTransformer().fit_transform(data.train), TOPICS, return_singular_vectors=False
    )
    error = np.abs(singular_values / np.sort(exact)[::-1] - 1).max()
    yield LSA.row(f"{error:.2%}", len(lsa.pass_seconds))
