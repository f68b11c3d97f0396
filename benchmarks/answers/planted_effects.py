"""How often the intervals of `effects` hold the true shares, in documents from known topics."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.common import report
from psartm import ARTM
from psartm.estimators.base import TopicModel

YEARS = 10
ABSENT_YEARS = 4
# The mean lengths of a title, an abstract and a log.
SHORT = 7
LONG = 100
HUGE = 200_000
CONCENTRATION = 1.5  # A document has about two topics.
LIKENESS = 20  # The documents of one source stay this close to its mix of topics.
COLUMNS = "documents | a year | covered | the absent topic | a false trend"
TABLE = report.Table("effects", COLUMNS, keys=2)


class Case(NamedTuple):
    """A kind of collection."""

    per_year: int
    lengths: str = "mixed"  # Or "short", "long", or "by year" for short ones in every other year.
    per_source: int = 1
    n_huge: int = 0
    n_states: int = 0  # Each has a code, its own topics, and its own years.
    n_topics: int = 8
    n_words: int = 600


CASES = {
    "independent": [Case(30), Case(200), Case(2000)],
    "titles in every other year": [Case(200, "by year"), Case(2000, "by year")],
    "titles only": [Case(30, "short"), Case(200, "short"), Case(2000, "short")],
    "sources of 20 documents": [Case(400, per_source=20), Case(2000, per_source=20)],
    "five of 200,000 words": [Case(200, n_huge=5), Case(2000, n_huge=5)],
    "a control of 50 codes": [Case(200, n_states=50), Case(2000, n_states=50)],
}


class Planted(NamedTuple):
    """Documents of several years."""

    counts: np.ndarray  # (D, W)
    fields: dict[str, np.ndarray]  # The year, and perhaps the source or the state.
    topics: np.ndarray  # (T, W)
    shares: np.ndarray  # (years, T): the mean theta, with the states of the whole collection.

    @property
    def years(self) -> np.ndarray:
        return self.fields["year"]


def plant(seed: int, case: Case, is_flat: bool = False) -> Planted:
    """Unless all shares are flat, topic 0 is absent from the first years."""
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(case.n_words, 0.05), case.n_topics)
    shares = random.dirichlet(np.full(case.n_topics, 4), YEARS)
    if is_flat:
        shares[:] = shares[0]
    else:
        shares[:ABSENT_YEARS, 0] = 0
        shares /= shares.sum(axis=1, keepdims=True)
    years = np.repeat(np.arange(YEARS), case.per_year)
    fields = {"year": 2000 + years}
    short_share = {"short": 1, "long": 0, "mixed": 0.5, "by year": years % 2}[case.lengths]
    is_short = random.random(len(years)) < short_share
    lengths = 1 + random.poisson(np.where(is_short, SHORT, LONG) - 1)
    means = shares[years]
    if case.n_states:
        states = (years + 3 * random.random(len(years))) * case.n_states // (YEARS + 2)
        fields["state"] = random.permutation(case.n_states)[states.astype(int)]
        of_states = random.dirichlet(np.ones(case.n_topics), case.n_states)[fields["state"]]
        means = (means + of_states) / 2
        shares = (shares + np.average(of_states, axis=0, weights=lengths)) / 2
    thetas = _around(random, means[:: case.per_source], CONCENTRATION)
    if case.per_source > 1:
        fields["source"] = np.arange(len(years)) // case.per_source
        thetas = _around(random, thetas[fields["source"]], LIKENESS)
    logs = random.choice(len(years), case.n_huge, replace=False)
    lengths[logs] = HUGE
    thetas[logs] = np.eye(case.n_topics)[-1]
    return Planted(random.multinomial(lengths, thetas @ topics), fields, topics, shares)


def trained(planted: Planted) -> TopicModel:
    """A model that starts at the true topics, so that it keeps their order and merges none."""
    with TemporaryDirectory() as folder:
        start = pd.DataFrame(planted.topics.T).add_prefix("topic_")
        path = Path(folder, "phi.csv")
        start.to_csv(path, index_label="token")
        model = ARTM(len(planted.topics), settings={"model.initial_phi": path})
        return model.fit(planted.counts)


def by_year(model: TopicModel, planted: Planted, **options: Any) -> pd.DataFrame:
    """The effects, with the source as the cluster and the state as a control."""
    return model.effects(
        "year",
        planted.counts,
        fields=planted.fields,
        cluster="source" if "source" in planted.fields else None,
        controls=["state"] if "state" in planted.fields else [],
        min_documents=1,
        **options,
    )


def measured(model: TopicModel, planted: Planted) -> tuple[float, float]:
    """The share of intervals that hold the truth, and topic 0's first share over its later one."""
    found = by_year(model, planted)
    truth = planted.shares.T.ravel()
    covered = (found["low"] <= truth) & (truth <= found["high"])
    own = found["share"].to_numpy()[:YEARS]
    return float(covered.mean()), float(own[:ABSENT_YEARS].mean() / own[ABSENT_YEARS:].mean())


def has_false_trend(seed: int, case: Case) -> bool:
    """Whether any topic of a collection without trends is given one."""
    flat = plant(seed, case, is_flat=True)
    return bool(by_year(trained(flat), flat, slopes=True)["trend"].any())


def _around(random: np.random.Generator, means: np.ndarray, concentration: float) -> np.ndarray:
    return np.array([random.dirichlet(concentration * mean) for mean in means])


def _row(name: str, case: Case, seeds: range) -> Any:
    samples = (plant(seed, case) for seed in seeds)
    covered, absent = np.mean([measured(trained(own), own) for own in samples], axis=0)
    n_false = sum(has_false_trend(seed, case) for seed in seeds)
    left = "" if case.n_states else f"{absent:.1%}"  # The states bring topic 0 to every year.
    cells = f"{covered:.1%}", left, f"{n_false} of {len(seeds)}"
    return TABLE.row(name, f"{case.per_year:,}", *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    report.add_arguments(parser)
    parser.add_argument("--seeds", type=int, default=20)
    arguments = parser.parse_args()
    first = 0
    for name, cases in CASES.items():
        for case in cases:
            row = _row(name, case, range(first, first + arguments.seeds))
            first += arguments.seeds  # With the same seeds, the rows would share their luck.
            report.update(arguments.out, arguments.name, [row])
