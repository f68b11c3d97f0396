"""Labeled LDA against tomotopy's on a corpus's own split, and an update against a new start."""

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
from benchmarks.report import Row, judged, ratio
from psartm import LabeledLDA
from psartm.ingest.document import parsed
from psartm.ingest.readers import read_documents
from psartm.ingest.reading import Reading

SWEEPS, MIN_DF, TUNING_SHARE = 50, 5, 0.8
ALPHAS, BETAS, CUTS = (0.01, 0.1, 1.0), (0.001, 0.01, 0.1), (0.1, 0.2, 0.3, 0.4, 0.5, 0.7)


class Part(NamedTuple):
    tokens: list[list[str]]
    labels: list[list[str]]

    def cut(self, share: float) -> tuple["Part", "Part"]:
        n = round(share * len(self.tokens))
        return Part(self.tokens[:n], self.labels[:n]), Part(self.tokens[n:], self.labels[n:])


class Guesses(NamedTuple):
    names: list[str]
    scores: np.ndarray
    seconds: float = 0

    def precision(self, part: Part) -> float:
        best = self.scores.argmax(axis=1)
        return float(
            np.mean([self.names[n] in own for n, own in zip(best, part.labels, strict=True)])
        )

    def f1(self, part: Part, cut: float) -> float:
        """Micro-averaged, of the labels that have this share of the best one's score."""
        chosen = self.scores >= cut * self.scores.max(axis=1, keepdims=True)
        true = np.array([np.isin(self.names, own) for own in part.labels])
        return float(2 * (chosen & true).sum() / (chosen.sum() + sum(map(len, part.labels))))


def ours(train: Part, test: Part, **options: Any) -> Guesses:
    began = time.perf_counter()
    model = LabeledLDA(n_threads=1, input_options={"min_df": f"text={MIN_DF}"}, **options).fit(
        *train
    )
    return Guesses(
        list(model.classes_), model.predict_proba(test.tokens), time.perf_counter() - began
    )


def peer(train: Part, test: Part, alpha: float, beta: float) -> Guesses:
    began = time.perf_counter()
    model = tomotopy.PLDAModel(min_df=MIN_DF, alpha=alpha, eta=beta, seed=0)
    model.optim_interval = 0
    for tokens, labels in zip(*train, strict=True):
        model.add_doc(tokens, labels)
    model.train(SWEEPS, workers=1)
    scores, _ = model.infer([model.make_doc(tokens) for tokens in test.tokens], workers=1)
    return Guesses(list(model.topic_label_dict), np.array(scores), time.perf_counter() - began)


def tuned(
    side: Callable[..., Guesses], train: Part, grid: list[dict[str, Any]]
) -> tuple[dict[str, Any], float]:
    """The best options and cut, on the end of the training part."""
    early, late = train.cut(TUNING_SHARE)
    tried = [(side(early, late, **options), options) for options in grid]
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
        found, theirs = ours(train, test), peer(train, test, **priors)
    for name, own, other in [
        ("precision at 1", found.precision(test), theirs.precision(test)),
        ("micro F1", found.f1(test, cut), theirs.f1(test, their_cut)),
    ]:
        detail = "tomotopy with alpha {alpha} and eta {beta}".format(**priors)
        yield Row(
            f"Labeled LDA's {name}, and tomotopy's",
            f"{own:.3f}",
            judged(f"{other:.3f}", own >= other),
            detail,
        )
    detail = f"{found.seconds:.1f} s and {theirs.seconds:.1f} s"
    yield ratio(
        "its training and prediction against tomotopy's", theirs.seconds / found.seconds, 1, detail
    )
    yield _update(train, test)


def _update(train: Part, test: Part) -> Row:
    old, new = train.cut(TUNING_SHARE)
    whole = LabeledLDA().fit(*train)
    level, sweeps = whole.score(*test), len(whole.history_)
    for needed in 1, 2, 4, sweeps // 2, sweeps:
        found = LabeledLDA().fit(*old).set_params(passes=needed).partial_fit(*new).score(*test)
        if found >= level - 0.005:
            break
    is_met = found >= level - 0.005 and needed < sweeps / 2
    name = "sweeps of an update with the last 20%, to the precision of a new start less 0.005"
    return Row(
        name, str(needed), judged(f"under half of {sweeps}", is_met), f"{found:.3f} and {level:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labeled", description=__doc__)
    parser.add_argument("input", type=Path, help="JSON Lines with `text`, `labels` and `split`")
    report.add_arguments(parser)
    arguments, reading = parser.parse_args(), Reading(modality_fields=("labels",))
    parts = {"train": Part([], []), "test": Part([], [])}
    for document in map(parsed, read_documents([arguments.input], reading)):
        parts[document.metadata["split"]].tokens.append(reading.tokenizer(document.text))
        parts[document.metadata["split"]].labels.append(list(document.bags["labels"]))
    report.update(arguments, measure(*parts.values()), "families.md")


if __name__ == "__main__":
    main()
