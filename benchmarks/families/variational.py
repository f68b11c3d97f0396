"""Batch VB against scikit-learn's from the same start, and LSA against SciPy's SVD."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse.linalg import svds
from scipy.special import digamma
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.common.data import Data
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table, speed_up
from benchmarks.contenders import timed
from benchmarks.contenders.ours import Psartm
from psartm.kernels.randomness import keyed_noise
from psartm.models.variational.training import NOISE

TOPICS = 100
PRIOR = 0.1
# scikit-learn makes 10 passes by default.
PASSES = 10
MOST_PASSES = 50
VB = Table("vb", "measure | psartm | scikit-learn | comparison", keys=1)
LSA = Table("lsa", "largest relative error | passes")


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
    default = {"model.family": "lda", "model.method": "vb"}
    settings = default | {"train.schedule": "offline", "model.em_start": False}
    with on_cores(1), data.corpus() as corpus:
        Psartm(corpus, TOPICS, 1, default).train(1)  # Compile before timing.
        ours = Psartm(corpus, TOPICS, 1, settings)
        times = []
        for _pass in range(PASSES):
            step = partial(peer._em_step, data.train, data.train.shape[0], True)
            times.append((ours.train(1), timed(step)))
        goal = data.perplexity(peer.components_.T)
        started = Psartm(corpus, TOPICS, 1, default)
        started.train(1)
        while (reached := data.perplexity(started.phi())) > goal:
            if len(started.pass_seconds) == MOST_PASSES:
                raise SystemExit(f"The defaults did not reach the perplexity {goal:.0f}.")
            started.train(1)
        lsa = Psartm(corpus, TOPICS, 1, {"model.family": "lsa"})
        lsa.train(None)
        singular_values = lsa.model().arrays["sizes"][0]
        phi = ours.phi()

    def timing(measure: str, own: float, theirs: float) -> Row:
        return VB.row(measure, f"{own:.1f} s", f"{theirs:.0f} s", speed_up(own, theirs))

    seconds = np.sum(times, axis=0)
    yield timing(f"time of {PASSES} passes", *seconds)
    distance = (
        np.abs(phi - (peer.components_.T / peer.components_.sum(axis=1))).sum(axis=0).mean() / 2
    )
    perplexities = f"{data.perplexity(phi):.0f}", f"{goal:.0f}"
    yield VB.row("held-out perplexity", *perplexities, f"total variation {distance:.3f}")
    yield timing("defaults: time to that perplexity", sum(started.pass_seconds), seconds[1])
    yield VB.row(
        "defaults: perplexity by then",
        f"{reached:.0f}",
        f"{goal:.0f}",
        f"{reached / goal - 1:+.0%}",
    )
    exact = svds(
        TfidfTransformer().fit_transform(data.train), TOPICS, return_singular_vectors=False
    )
    error = np.abs(singular_values / np.sort(exact)[::-1] - 1).max()
    yield LSA.row(f"{error:.2%}", len(lsa.pass_seconds))
