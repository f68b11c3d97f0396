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
from benchmarks.report import Row, judged, ratio
from psartm.kernels.randomness import keyed_noise
from psartm.models.variational.training import NOISE

PAGE = "families.md"
TOPICS, PASSES, PRIOR = 100, 5, 0.1


class _FlatStart(LatentDirichletAllocation):
    """It starts each gamma flat, as psartm does, and not at random."""

    def _e_step(self, X: Any, cal_sstats: bool, random_init: bool, parallel: Any = None) -> Any:
        return super()._e_step(X, cal_sstats, False, parallel)


def _peer(data: Data) -> _FlatStart:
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
        Psartm(corpus, TOPICS, 1, settings).train(1)  # It may have to compile.
        ours, seconds = Psartm(corpus, TOPICS, 1, settings), np.zeros(2)
        for _pass in range(PASSES):
            seconds += (
                ours.train(1),
                timed(lambda: peer._em_step(data.train, data.train.shape[0], True)),
            )
        lsa = Psartm(corpus, TOPICS, 1, {"model.family": "lsa"})
        lsa.train(None)
        found, phi = lsa.model().arrays["sizes"][0], ours.phi()

    detail = f"{seconds[0]:.1f} s and {seconds[1]:.0f} s for {PASSES} passes"
    yield ratio(
        f"batch VB against scikit-learn's, T = {TOPICS}", seconds[1] / seconds[0], 20, detail
    )
    distance = (
        np.abs(phi - (peer.components_.T / peer.components_.sum(axis=1))).sum(axis=0).mean() / 2
    )
    yield Row(
        "its held-out perplexity, and scikit-learn's from the same start",
        f"{data.perplexity(phi):.0f}",
        f"{data.perplexity(peer.components_.T):.0f}",
        f"the topics differ by {distance:.3f} in total variation",
    )
    exact = svds(
        TfidfTransformer().fit_transform(data.train), TOPICS, return_singular_vectors=False
    )
    error = np.abs(found / np.sort(exact)[::-1] - 1).max()
    name = f"largest error of LSA's {TOPICS} singular values against SciPy's"
    yield Row(name, f"{error:.2%}", judged("1%", error <= 0.01), f"{len(lsa.pass_seconds)} passes")
