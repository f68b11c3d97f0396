"""Predicting labels from text with multimodal ARTM, in psartm and in BigARTM."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks import report
from benchmarks.data import imported
from benchmarks.parity.peer import run_bigartm
from psartm.analysis.prediction import Predictor
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import parsed
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import read_documents
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config
from psartm.training.start import train
from psartm.util.input_options import InputOptions

READING = InputOptions(modality_fields=("labels",))
TOPICS, PASSES, WEIGHTS = 100, 15, (30, 100)
TABLE = report.Table("quality.md", "labels", "label weight | psartm | BigARTM", keys=1)


class Test(NamedTuple):
    """The test documents, with their words and their true labels apart."""

    words: sparse.csr_array  # (D, W), without the labels.
    labels: np.ndarray  # (D, labels) bool

    def precision(self, scores: np.ndarray) -> float:
        return float(self.labels[np.arange(len(scores)), scores.argmax(axis=1)].mean())


def multimodal(corpus: Corpus, test: Test, weight: float) -> report.Row:
    settings = {"model.n_topics": TOPICS, "model.modalities.labels": weight, "train.passes": PASSES}
    predictor = Predictor(train(corpus, Config.of({}, settings)).model(), "labels")
    thetas = predictor.inference.of_batch(Batch.from_matrix(test.words)).values
    ours = test.precision(predictor.probabilities(thetas))

    job = {"topics": TOPICS, "weights": {"text": 1, "labels": weight}}
    job["passes"] = [(list(range(corpus.n_batches)), None)] * PASSES
    job["regularizers"] = [
        ("SmoothSparsePhiRegularizer", {"tau": 0.01}),
        ("SmoothSparseThetaRegularizer", {"tau": 0.03}),
    ]
    with TemporaryDirectory() as folder:
        peer = run_bigartm(corpus, Path(folder), job, test.words)
    theirs = test.precision(peer["theta"] @ peer["phi"][corpus.vocabulary.span("labels")].T)
    return TABLE.row(weight, f"{ours:.3f}", f"{theirs:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labels", description=__doc__)
    parser.add_argument("input", type=Path, help="JSON Lines with `text`, `labels` and `split`")
    report.add_arguments(parser)
    arguments = parser.parse_args()

    documents = list(map(parsed, read_documents([arguments.input], READING)))
    seen, held = ([d for d in documents if d.metadata["split"] == s] for s in ("train", "test"))
    with imported(seen) as corpus:
        vocabulary, chunk = corpus.vocabulary, encode(Group(0, held), Tokenizer())
        batch = chunk.batch(vocabulary.rows_of(chunk.tokens))
        arrays = batch.counts, batch.rows[batch.words], batch.indptr
        counts = sparse.csr_array(arrays, (len(held), len(vocabulary)))
        words = counts.multiply(vocabulary.modality_of_row == 0).tocsr()
        words.eliminate_zeros()
        test = Test(words, counts[:, vocabulary.span("labels")].toarray() > 0)
        report.update(arguments.out, arguments.name, (multimodal(corpus, test, w) for w in WEIGHTS))


if __name__ == "__main__":
    main()
