"""Whether reruns on 80% of the documents speak for trainings on wholly new documents.

    python -m benchmarks.reruns CORPUS.h5 FIELD TOPICS

The corpus is cut into four parts. A model and its three reruns learn from the first, and three
fresh models from the others. All are applied to the documents of the first part.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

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

N_OTHERS = 3


def trained(path: Path, n_topics: int, seed: int) -> Model:
    config = Config.of({}, {"model.n_topics": n_topics, "train.seed": seed})
    with Corpus(path) as corpus:
        return train(corpus, config).model()


def added_variance(effects: Effects, topics: np.ndarray) -> np.ndarray:
    """For each of these topics, the mean square of the other models' differences in its shares."""
    assert effects.survival
    return (effects.survival.shares.error**2 - effects.shares.error**2).mean(axis=0)[topics]


def main(path: str, field: str, topics: str) -> None:
    n_topics = int(topics)
    numbers = range(1, N_OTHERS + 1)
    with Corpus(Path(path)) as corpus, TemporaryDirectory() as folder:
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
        print(f"{name}: agreement {np.sqrt(squares).mean():.2f}, its square {squares.mean():.2f}")
    everywhere = by_reruns.survival.matched + by_fresh.survival.matched == 2 * N_OTHERS
    # A fresh model and the first one each have the error that the intervals must allow for.
    ratios = added_variance(by_fresh, everywhere) / 2 / added_variance(by_reruns, everywhere)
    print(f"error over the reruns' spread: {np.median(ratios) ** 0.5:.2f} ({len(ratios)} topics)")
    has_finding = np.array(list(map(bool, by_reruns.survival.findings)))
    survives = np.array(list(map(by_reruns.survival.survives, range(n_topics))))
    for name, own in ("survive", survives), ("fail", has_finding & ~survives):
        confirmed = by_fresh.survival.confirmed[own].sum() / max(N_OTHERS * own.sum(), 1)
        print(f"{own.sum()} findings {name}, and fresh models confirm {confirmed:.0%} of those")


if __name__ == "__main__":
    main(*sys.argv[1:])
