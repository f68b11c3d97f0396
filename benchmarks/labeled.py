"""Labeled LDA against tomotopy's, and an update against training from the beginning."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomotopy

from benchmarks import report
from benchmarks.machine import on_cores
from benchmarks.report import Row, Table
from psartm import LabeledLDA
from psartm.ingest.document import parsed
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import read_documents
from psartm.util.input_options import InputOptions

SWEEPS, MIN_DF, TUNING_SHARE = 50, 5, 0.8
ALPHAS, BETAS, CUTS = (0.01, 0.1, 1.0), (0.001, 0.01, 0.1), (0.1, 0.2, 0.3, 0.4, 0.5, 0.7)
COLUMNS = "measure | psartm | tomotopy | tomotopy's priors"
AGAINST_PEER = Table("families.md", "labeled", COLUMNS, keys=1)
UPDATE = Table("families.md", "labeled update", "training | sweeps | precision at 1", keys=1)


class Part(NamedTuple):
    """A part of a corpus: the tokens and the labels of each document."""

    tokens: list[list[str]]
    labels: list[list[str]]

    def cut(self, share: float) -> tuple["Part", "Part"]:
        n = round(share * len(self.tokens))
        return Part(self.tokens[:n], self.labels[:n]), Part(self.tokens[n:], self.labels[n:])


class Guesses(NamedTuple):
    """One program's scores (documents, labels), with the labels' names and the time it took."""

    names: list[str]
    scores: np.ndarray
    seconds: float = 0

    def precision(self, part: Part) -> float:
        best = self.scores.argmax(axis=1)
        return float(
            np.mean([self.names[n] in true for n, true in zip(best, part.labels, strict=True)])
        )

    def f1(self, part: Part, cut: float) -> float:
        """Micro F1, when a label is chosen if its score is at least `cut` times the best."""
        chosen = self.scores >= cut * self.scores.max(axis=1, keepdims=True)
        true = np.array([np.isin(self.names, labels) for labels in part.labels])
        return float(2 * (chosen & true).sum() / (chosen.sum() + sum(map(len, part.labels))))


def ours(train: Part, test: Part, **options: Any) -> Guesses:
    began = time.perf_counter()
    model = LabeledLDA(n_threads=1, input_options={"min_df": f"text={MIN_DF}"}, **options)
    scores = model.fit(train.tokens, train.labels).predict_proba(test.tokens)
    return Guesses(list(model.classes_), scores, time.perf_counter() - began)


def peer(train: Part, test: Part, alpha: float, beta: float) -> Guesses:
    began = time.perf_counter()
    model = tomotopy.PLDAModel(min_df=MIN_DF, alpha=alpha, eta=beta, seed=0)
    model.optim_interval = 0
    for tokens, labels in zip(train.tokens, train.labels, strict=True):
        model.add_doc(tokens, labels)
    model.train(SWEEPS, workers=1)
    scores, _ = model.infer([model.make_doc(tokens) for tokens in test.tokens], workers=1)
    return Guesses(list(model.topic_label_dict), np.array(scores), time.perf_counter() - began)


def tuned(
    program: Callable[..., Guesses], train: Part, grid: list[dict[str, Any]]
) -> tuple[dict[str, Any], float]:
    """Choose the best options and the best cut for F1 on the end of the training part."""
    early, late = train.cut(TUNING_SHARE)
    tried = [(program(early, late, **options), options) for options in grid]
    for guesses, options in tried:
        print(options, f"{guesses.precision(late):.3f}", flush=True)
    guesses, options = max(tried, key=lambda pair: pair[0].precision(late))
    return options, max(CUTS, key=partial(guesses.f1, late))


def measure(train: Part, test: Part) -> Iterator[Row]:
    priors, their_cut = tuned(
        peer, train, [{"alpha": a, "beta": b} for a, b in product(ALPHAS, BETAS)]
    )
    _, cut = tuned(ours, train, [{}])
    with on_cores(1):
        psartm, theirs = ours(train, test), peer(train, test, **priors)
    note = f"alpha {priors['alpha']}, eta {priors['beta']}"
    for name, unit, our_value, their_value in [
        ("precision at 1", "{:.3f}", psartm.precision(test), theirs.precision(test)),
        ("micro F1", "{:.3f}", psartm.f1(test, cut), theirs.f1(test, their_cut)),
        ("time to train and predict", "{:.1f} s", psartm.seconds, theirs.seconds),
    ]:
        yield AGAINST_PEER.row(name, unit.format(our_value), unit.format(their_value), note)
    yield from _update(train, test)


def _update(train: Part, test: Part) -> Iterator[Row]:
    """Find the fewest sweeps with which an update comes within 0.005 of a new training."""
    old, new = train.cut(TUNING_SHARE)
    whole = LabeledLDA().fit(train.tokens, train.labels)
    level, sweeps = whole.score(test.tokens, test.labels), len(whole.history_)
    yield UPDATE.row("from the beginning", sweeps, f"{level:.3f}")
    for needed in 1, 2, 4, sweeps // 2, sweeps:
        model = LabeledLDA().fit(old.tokens, old.labels).set_params(passes=needed)
        precision = model.partial_fit(new.tokens, new.labels).score(test.tokens, test.labels)
        if precision >= level - 0.005:
            break
    yield UPDATE.row("an update with the last 20%", needed, f"{precision:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labeled", description=__doc__)
    parser.add_argument("input", type=Path, help="JSON Lines with `text`, `labels` and `split`")
    report.add_arguments(parser)
    arguments, reading = parser.parse_args(), InputOptions(modality_fields=("labels",))
    parts = {"train": Part([], []), "test": Part([], [])}
    tokenizer = Tokenizer()
    for document in map(parsed, read_documents([arguments.input], reading)):
        parts[document.metadata["split"]].tokens.append(tokenizer(document.text))
        parts[document.metadata["split"]].labels.append(list(document.bags["labels"]))
    report.update(arguments.out, arguments.name, measure(parts["train"], parts["test"]))


if __name__ == "__main__":
    main()
