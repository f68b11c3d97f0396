"""Whether the themes match known labels, and whether they come again on another sample.

The input is JSON Lines. Each pair of trainings has two different 80% of the documents.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import psartm
from benchmarks.common import report
from benchmarks.common.likeness import recurring_share
from psartm.analysis.themes import Themes
from psartm.util.lines import read_lines

THEMES = 12
JUDGED = 20_000  # Documents.
TABLE = report.Table("themes", "topics | NMI | largest theme | themes that recur", keys=1)


class Found(NamedTuple):
    nmi: float
    largest: float
    words: dict[str, np.ndarray]  # Each word's probability in each theme.


def found_in(texts: list[str], labels: list[str], n_topics: int, seed: int) -> Found:
    order = np.random.default_rng(seed).permutation(len(texts))
    model = psartm.ARTM(n_topics, random_state=seed)
    model.fit([texts[d] for d in np.sort(order[: len(texts) * 4 // 5])])
    themes = Themes(model.model_, THEMES)
    judged = order[-JUDGED:]
    shares = model.transform([texts[d] for d in judged]) @ themes.mixing[:, :THEMES]
    nmi = normalized_mutual_info_score([labels[d] for d in judged], shares.argmax(axis=1))
    phi = themes.model.phi.array()[:, :THEMES]
    return Found(nmi, themes.shares[0], dict(zip(model.vocabulary_, phi, strict=True)))


def recurring(first: Found, second: Found) -> float:
    words = sorted(first.words | second.words)
    phis = (
        np.array([own.words.get(w, np.zeros(THEMES)) for w in words]) for own in (first, second)
    )
    return THEMES * recurring_share(*phis)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path)
    parser.add_argument("--label", default="label", help="the field; of a list, the first counts")
    parser.add_argument("--topics", type=int, default=1000)
    parser.add_argument("--pairs", type=int, default=2)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", psartm.PsartmWarning)
    records = [json.loads(line) for _, line in read_lines(arguments.input)]
    texts = [record["text"] for record in records]
    labels = [np.ravel(record[arguments.label])[0] for record in records]
    runs = [found_in(texts, labels, arguments.topics, seed) for seed in range(2 * arguments.pairs)]
    row = TABLE.row(
        f"{arguments.topics:,}",
        ", ".join(f"{run.nmi:.3f}" for run in runs),
        f"{max(run.largest for run in runs):.0%}",
        ", ".join(f"{recurring(*pair):.0f}" for pair in zip(runs[::2], runs[1::2], strict=True)),
    )
    report.update(arguments.out, arguments.name, [row])
