"""Finding a rare subject by five keywords: one label keeps a tenth of its documents."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from psartm.training.in_memory import fit
from sklearn.metrics import average_precision_score

from benchmarks import report
from benchmarks.data import imported
from psartm.ingest.document import Document, parsed
from psartm.ingest.readers import read_documents
from psartm.ingest.reading import Reading
from psartm.models.inference import Inference
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config

SEEDS = range(3)


def precisions(corpus: Corpus, label: str, settings: dict[str, object]) -> np.ndarray:
    """Each topic's average precision, when documents are ranked by its share."""
    inference, batches = Inference(fit(corpus, Config.of({}, settings))), range(corpus.n_batches)
    thetas = np.concatenate([inference.of_batch(corpus.batch(i)).values for i in batches])
    wanted = [own.metadata["label"] == label for i in batches for own in corpus.labels(i)]
    return np.array([average_precision_score(wanted, column) for column in thetas.T])


def thinned(path: Path, label: str) -> Iterator[Document]:
    seen = 0
    for document in map(parsed, read_documents([path], Reading())):
        seen += (is_rare := document.metadata["label"] == label)
        if not is_rare or seen % 10 == 0:
            yield document


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.keywords", description=__doc__)
    parser.add_argument("input", type=Path, help="JSON Lines with `text` and `label`")
    parser.add_argument("label")
    parser.add_argument("keywords", nargs="+")
    parser.add_argument("--topics", type=int, default=20)
    report.add_arguments(parser)
    arguments = parser.parse_args()

    with imported(thinned(arguments.input, arguments.label)) as corpus:
        plain, guided = [], []
        for seed in SEEDS:
            settings = {"model.n_topics": arguments.topics, "train.seed": seed}
            plain.append(precisions(corpus, arguments.label, settings).max())
            settings["model.keywords"] = arguments.keywords
            guided.append(precisions(corpus, arguments.label, settings)[0])
    name = f"average precision of a keyword topic for {arguments.label}, T = {arguments.topics}"
    found, usual = (", ".join(f"{value:.2f}" for value in values) for values in (guided, plain))
    row = report.Row(name, found, "", f"a plain model's best topic: {usual}")
    report.update(arguments, [row], "quality.md")


if __name__ == "__main__":
    main()
