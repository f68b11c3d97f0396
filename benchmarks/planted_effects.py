"""How often the intervals of `effects` hold the true shares, in documents from known topics."""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import report
from psartm import ARTM
from psartm.estimators.base import TopicModel

TOPICS, WORDS, YEARS, ABSENT_YEARS = 8, 600, 10, 4
SHORT, LONG = 7, 100  # The mean lengths of a title and of an abstract.
CONCENTRATION = 1.5  # A document has about two topics.
COLUMNS = "documents a year | lengths | covered | the absent topic | the same, by mean theta"
TABLE = report.Table("quality.md", "effects", COLUMNS, keys=2)


class Planted(NamedTuple):
    """Documents of several years. Topic 0 is absent from the first years."""

    counts: np.ndarray  # (D, W)
    years: np.ndarray  # (D,)
    topics: np.ndarray  # (T, W)
    shares: np.ndarray  # (years, T): the mean theta from which each year's documents are drawn.


def plant(seed: int, per_year: int, lengths: str) -> Planted:
    """`lengths` is "short", "long", "mixed", or "by year" for short ones in every other year."""
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(WORDS, 0.05), TOPICS)
    shares = random.dirichlet(np.full(TOPICS, 4), YEARS)
    shares[:ABSENT_YEARS, 0] = 0
    shares /= shares.sum(axis=1, keepdims=True)
    years = np.repeat(np.arange(YEARS), per_year)
    thetas = np.array([random.dirichlet(CONCENTRATION * shares[year]) for year in years])
    short_share = {"short": 1, "long": 0, "mixed": 0.5, "by year": years % 2}[lengths]
    sizes = 1 + random.poisson(np.where(random.random(len(years)) < short_share, SHORT, LONG) - 1)
    return Planted(random.multinomial(sizes, thetas @ topics), 2000 + years, topics, shares)


def trained(planted: Planted) -> TopicModel:
    """A model that starts at the true topics, so that it keeps their order and merges none."""
    with TemporaryDirectory() as folder:
        start = pd.DataFrame(planted.topics.T).add_prefix("topic_")
        start.to_csv(path := Path(folder, "phi.csv"), index_label="token")
        return ARTM(TOPICS, settings={"model.initial_phi": path}).fit(planted.counts)


def measured(model: TopicModel, planted: Planted) -> tuple[float, float, float]:
    """The share of intervals that hold the truth, and the absent topic's share over its usual one.

    The last number is that ratio from the mean of `transform`'s thetas, for comparison.
    """
    found = model.effects("year", planted.counts, fields={"year": planted.years}, min_documents=1)
    truth = planted.shares.T.ravel()
    own = found["share"].to_numpy()[:YEARS]
    thetas = model.transform(planted.counts)[:, 0].reshape(YEARS, -1).mean(axis=1)
    ratios = (float(s[:ABSENT_YEARS].mean() / s[ABSENT_YEARS:].mean()) for s in (own, thetas))
    return float(((found["low"] <= truth) & (truth <= found["high"])).mean()), *ratios


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.planted_effects", description=__doc__)
    report.add_arguments(parser)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    for per_year, lengths in product([30, 200, 2000], ["mixed", "by year", "short"]):
        samples = (plant(seed, per_year, lengths) for seed in range(arguments.seeds))
        means = np.mean([measured(trained(planted), planted) for planted in samples], axis=0)
        row = TABLE.row(f"{per_year:,}", lengths, *(f"{mean:.1%}" for mean in means))
        report.update(arguments.out, arguments.name, [row])
