"""Labeled LDA against tomotopy's, and an update against training from the beginning."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import tomotopy

from benchmarks.common import guesses, report
from benchmarks.common.guesses import Guesses, Part
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table
from psartm import LabeledLDA
from psartm.ingest.language.tokenizer import Tokenizer

SWEEPS = 50
MIN_DF = 5
TUNING_SHARE = 0.8
ALPHAS = (0.01, 0.1, 1.0)
BETAS = (0.001, 0.01, 0.1)
CUTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
COLUMNS = "measure | psartm | psartm, `frozen` | tomotopy"
AGAINST_PEER = Table("labeled", COLUMNS, keys=1)
UPDATE = Table("labeled update", "training | sweeps | precision at 1", keys=1)


def ours(train: Part, test: Part, **options: Any) -> Guesses:
    began = time.perf_counter()
    model = LabeledLDA(n_threads=1, input_options={"min_df": f"text={MIN_DF}"}, **options)
    scores = model.fit(train.texts, train.labels).predict_proba(test.texts)
    return Guesses(list(model.classes_), scores, time.perf_counter() - began)


def peer(train: Part, test: Part, alpha: float, beta: float) -> Guesses:
    began = time.perf_counter()
    model = tomotopy.PLDAModel(min_df=MIN_DF, alpha=alpha, eta=beta, seed=0)
    model.optim_interval = 0
    for tokens, labels in zip(train.texts, train.labels, strict=True):
        model.add_doc(tokens, labels)
    model.train(SWEEPS, workers=1)
    scores, _ = model.infer([model.make_doc(tokens) for tokens in test.texts], workers=1)
    return Guesses(list(model.topic_label_dict), np.array(scores), time.perf_counter() - began)


def tuned(
    program: Callable[..., Guesses], train: Part, grid: list[dict[str, Any]]
) -> tuple[dict[str, Any], float]:
    """Choose the best options and the best cut for F1 on the end of the training part."""
    early, late = train.cut(TUNING_SHARE)
    tried = [(program(early, late, **options), options) for options in grid]
    for found, options in tried:
        print(options, f"{found.precision(late):.3f}", flush=True)
    found, options = max(tried, key=lambda pair: pair[0].precision(late))
    return options, max(CUTS, key=partial(found.f1, late))


def measure(train: Part, test: Part) -> Iterator[Row]:
    priors, their_cut = tuned(
        peer, train, [{"alpha": a, "beta": b} for a, b in product(ALPHAS, BETAS)]
    )
    programs = [ours, partial(ours, prediction="frozen")]
    cuts = [*(tuned(program, train, [{}])[1] for program in programs), their_cut]
    print("tomotopy's best priors:", priors)
    with on_cores(1):
        found = [program(train, test) for program in (*programs, partial(peer, **priors))]
    scores = (own.f1(test, cut) for own, cut in zip(found, cuts, strict=True))
    yield AGAINST_PEER.row("precision at 1", *(f"{own.precision(test):.3f}" for own in found))
    yield AGAINST_PEER.row("micro F1", *(f"{score:.3f}" for score in scores))
    yield AGAINST_PEER.row("time to train and predict", *(f"{own.seconds:.1f} s" for own in found))
    yield from _update(train, test)


def _update(train: Part, test: Part) -> Iterator[Row]:
    """Find the fewest sweeps with which an update comes within 0.005 of a new training."""
    old, new = train.cut(TUNING_SHARE)
    whole = LabeledLDA(prediction="frozen").fit(train.texts, train.labels)
    level = whole.score(test.texts, test.labels)
    sweeps = len(whole.history_)
    print(f"{len(whole.dead_topics_)} of {len(whole.classes_)} topics are dead.")
    yield UPDATE.row("from the beginning", sweeps, f"{level:.3f}")
    for needed in 1, 2, 4, sweeps // 2, sweeps:
        model = LabeledLDA(prediction="frozen").fit(*old).set_params(passes=needed)
        precision = model.partial_fit(*new).score(test.texts, test.labels)
        if precision >= level - 0.005:
            break
    yield UPDATE.row("an update with the last 20%", needed, f"{precision:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    guesses.add_arguments(parser)
    arguments = parser.parse_args()
    tokenizer = Tokenizer()
    parts = guesses.parts_in(arguments.input)
    train, test = (Part(list(map(tokenizer, part.texts)), part.labels) for part in parts)
    report.update(arguments.out, arguments.name, measure(train, test))
