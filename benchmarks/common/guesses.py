"""A corpus with labels and a test set, and the scores of a program's guesses on it."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.common import report
from psartm.util.lines import read_lines


class Part(NamedTuple):
    """A part of a corpus: the text and the labels of each document."""

    texts: list[Any]  # Strings, or lists of tokens.
    labels: list[list[str]]

    def cut(self, share: float) -> tuple["Part", "Part"]:
        n = round(share * len(self.texts))
        return Part(self.texts[:n], self.labels[:n]), Part(self.texts[n:], self.labels[n:])

    def records(self) -> list[dict[str, object]]:
        return [{"text": text, "labels": labels} for text, labels in zip(*self, strict=True)]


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


def add_arguments(parser: ArgumentParser) -> None:
    fields = "JSON Lines with `text`, `labels` or `label`, and `split`: train or test"
    parser.add_argument("input", type=Path, help=fields)
    report.add_arguments(parser)


def parts_in(path: Path) -> tuple[Part, Part]:
    """The training part and the test part."""
    parts = {"train": Part([], []), "test": Part([], [])}
    for record in (json.loads(line) for _, line in read_lines(path)):
        parts[record["split"]].texts.append(record["text"])
        parts[record["split"]].labels.append(record.get("labels") or [record["label"]])
    return parts["train"], parts["test"]
