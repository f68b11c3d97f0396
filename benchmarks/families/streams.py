"""The methods of streaming LDA on a shuffled stream, in small minibatches and in large ones."""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.common import data as loading
from benchmarks.common import report
from benchmarks.common.data import Data
from psartm import PsartmWarning
from psartm.scores.likeness import DUPLICATE
from psartm.scores.log_predictive import split_and_predict
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.config import Config
from psartm.training.start import train

TOPICS = 50
SIZES = 200, 5000
COLUMNS = "method | perplexity against word frequencies | LPP | largest topic | duplicates"
STREAMS = report.Table("streaming LDA", COLUMNS, keys=1)


def lpp(test: sparse.csr_array, phi: np.ndarray, alpha: np.ndarray) -> float:
    """The log predictive probability of the test documents."""
    batch = Batch.from_matrix(test)
    parts = split_and_predict(batch, phi[batch.rows], alpha)
    return parts["log"] / parts["documents"]


def model_of(corpus: Corpus, options: dict[str, Any]) -> Model:
    config = Config.of({"model": options, "cluster": {"threads": 1}})
    return train(corpus, config).model()


def frequencies_of(data: Data) -> np.ndarray:
    """The phi (words, 1) of a model that knows only the word frequencies."""
    return (data.train.sum(axis=0) / data.train.sum())[:, None]


def against_frequencies(data: Data, phi: np.ndarray) -> str:
    return f"{data.perplexity(phi) / data.perplexity(frequencies_of(data)) - 1:+.0%}"


def scores_of(data: Data, model: Model) -> list[str]:
    phi = model.phi.array("text")
    units = phi / np.linalg.norm(phi, axis=0)
    return [
        against_frequencies(data, phi),
        f"{lpp(data.test, phi, model.topics.prior):.2f}",
        f"{model.topics.shares.max():.0%}",
        f"{np.mean(np.triu(units.T @ units, 1).max(axis=0) > DUPLICATE):.0%}",
    ]


def measure(data: Data) -> Iterator[report.Row]:
    baseline = lpp(data.test, frequencies_of(data), np.ones(1))
    yield STREAMS.row("word frequencies", "", f"{baseline:.2f}", "", "")
    with data.corpus() as corpus:
        for method in "svb", "svb_pp", "hpp", "pvb":
            options = {"family": "streaming_lda", "method": method, "n_topics": TOPICS}
            models = (model_of(corpus, options | {"minibatch": size}) for size in SIZES)
            cells = zip(*(scores_of(data, model) for model in models), strict=True)
            yield STREAMS.row(f"`{method}`", *map(" / ".join, cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    loading.add_arguments(parser)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", PsartmWarning)
    report.update(arguments.out, arguments.name, measure(loading.load(arguments)))
