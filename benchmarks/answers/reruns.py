"""Whether reruns on 80% of the documents speak for trainings on wholly new documents.

The corpus is cut into four parts. A model and its three reruns learn from the first, and three
fresh models from the others. All are applied to the documents of the first part.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import report
from psartm.analysis.collection import stored
from psartm.analysis.corpora import Corpora
from psartm.analysis.effects import effects_of
from psartm.analysis.effects.question import Question
from psartm.analysis.effects.result import Effects
from psartm.analysis.partners import Matcher
from psartm.analysis.parts import Lens
from psartm.analysis.resampling import left_out
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.storage.regrouping import write_part
from psartm.training.config import Config
from psartm.training.start import train
from psartm.util.keyed import keyed_order

TABLE = report.Table("reruns", "measure | result", keys=1)
N_OTHERS = 3


def trained(path: Path, n_topics: int, seed: int) -> Model:
    config = Config.of({}, {"model.n_topics": n_topics, "train.seed": seed})
    with Corpus(path) as corpus:
        return train(corpus, config).model()


def added_variance(effects: Effects, topics: np.ndarray) -> np.ndarray:
    """For each of these topics, the mean square of the other models' differences in its shares."""
    assert effects.survival
    return (effects.survival.shares.error**2 - effects.shares.error**2).mean(axis=0)[topics]


def measure(path: Path, field: str, n_topics: int) -> Iterator[report.Row]:
    numbers = range(1, N_OTHERS + 1)
    with Corpus(path) as corpus, TemporaryDirectory() as folder:
        places = np.array(keyed_order(corpus.n_documents, "parts"))
        parts = [Path(folder, f"{number}.h5") for number in range(N_OTHERS + 1)]
        for number, part in enumerate(parts):
            write_part(corpus, places % len(parts) == number, part)
        model = trained(parts[0], n_topics, 0)
        positions = np.flatnonzero(places % len(parts) == 0)
        reruns = []
        for number in numbers:
            is_kept = places % len(parts) == 0
            is_kept[positions[left_out(len(positions), number)]] = False
            sample = Path(folder, "sample.h5")
            write_part(corpus, is_kept, sample)
            reruns.append(trained(sample, n_topics, number))
        fresh = [trained(parts[n], n_topics, n) for n in numbers]
        first = stored(Lens(model), Corpora([parts[0]]))
        by_reruns = effects_of(first, Question(field), reruns=reruns)
        by_fresh = effects_of(first, Question(field), reruns=fresh)
    assert by_reruns.survival
    assert by_fresh.survival
    matcher = Matcher(model)
    for name, others in ("reruns", reruns), ("fresh models", fresh):
        squares = np.array([matcher.partners_in(other).stability for other in others])
        agreement = np.sqrt(squares).mean()
        yield TABLE.row(
            f"agreement with the {name}, and its square", f"{agreement:.2f}, {squares.mean():.2f}"
        )
    everywhere = by_reruns.survival.matched + by_fresh.survival.matched == 2 * N_OTHERS
    # A fresh model and the first one each have the error that the intervals must allow for.
    ratios = added_variance(by_fresh, everywhere) / 2 / added_variance(by_reruns, everywhere)
    yield TABLE.row("a share's error over the reruns' spread", f"{np.median(ratios) ** 0.5:.2f}")
    has_finding = np.array(list(map(bool, by_reruns.survival.findings)))
    survives = np.array(list(map(by_reruns.survival.survives, range(n_topics))))
    for name, own in ("survive", survives), ("fail", has_finding & ~survives):
        confirmed = by_fresh.survival.confirmed[own].sum() / max(N_OTHERS * own.sum(), 1)
        yield TABLE.row(
            f"findings that {name}", f"{own.sum()}, which fresh models confirm in {confirmed:.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus file")
    parser.add_argument("field")
    parser.add_argument("topics", type=int)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    rows = measure(arguments.corpus, arguments.field, arguments.topics)
    report.update(arguments.out, arguments.name, rows)
