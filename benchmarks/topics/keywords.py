"""How well keywords find a rare subject, made by keeping a tenth of one label's documents."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.common import report
from benchmarks.common.data import imported
from psartm.analysis.prediction import inference_for
from psartm.ingest.document import Document, parsed
from psartm.ingest.readers import read_documents
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config
from psartm.training.start import train
from psartm.util.input_options import InputOptions

SEEDS = range(3)
COLUMNS = "label | topics | the keyword topic | best topic without keywords"
TABLE = report.Table("keywords", COLUMNS, keys=2)


def precisions(corpus: Corpus, label: str, settings: dict[str, object]) -> np.ndarray:
    """Each topic's average precision, when documents are ranked by their share of that topic."""
    model = train(corpus, Config.of({}, settings)).model()
    inference = inference_for(model)
    batches = range(corpus.n_batches)
    thetas = np.concatenate([inference.of_batch(corpus.batch(i)).values for i in batches])
    wanted = [entry.metadata["label"] == label for i in batches for entry in corpus.cards(i)]
    return np.array([average_precision_score(wanted, column) for column in thetas.T])


def thinned(path: Path, label: str) -> Iterator[Document]:
    """All documents, except nine of every ten that have this label."""
    seen = 0
    for document in map(parsed, read_documents([path], InputOptions())):
        is_rare = document.metadata["label"] == label
        seen += is_rare
        if not is_rare or seen % 10 == 0:
            yield document


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="JSON Lines with `text` and `label`")
    parser.add_argument("label")
    parser.add_argument("keywords", nargs="+")
    parser.add_argument("--topics", type=int, default=20)
    report.add_arguments(parser)
    arguments = parser.parse_args()

    with imported(thinned(arguments.input, arguments.label)) as corpus:
        plain = []
        guided = []
        for seed in SEEDS:
            settings = {"model.n_topics": arguments.topics, "train.seed": seed}
            plain.append(precisions(corpus, arguments.label, settings).max())
            settings["model.keywords"] = arguments.keywords
            guided.append(precisions(corpus, arguments.label, settings)[0])
    guided, plain = (", ".join(f"{value:.2f}" for value in values) for values in (guided, plain))
    row = TABLE.row(arguments.label, arguments.topics, guided, plain)
    report.update(arguments.out, arguments.name, [row])
