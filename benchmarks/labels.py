"""Predicting labels from text, on a corpus with its own split, beside other programs."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from psartm.training.in_memory import fit
from scipy import sparse

from benchmarks import report
from benchmarks.data import imported
from benchmarks.parity.peer import run_bigartm
from psartm.analysis.prediction import Predictor
from psartm.ingest.chunks import Group, encode
from psartm.ingest.document import parsed
from psartm.ingest.readers import read_documents
from psartm.ingest.reading import Reading
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.training.config import Config

READING = Reading(modality_fields=("labels",))
TOPICS, PASSES, WEIGHTS = 100, 15, (30, 100)


class Test(NamedTuple):
    words: sparse.csr_array  # (D, W), without the labels.
    labels: np.ndarray  # (D, labels) bool

    def precision(self, scores: np.ndarray) -> float:
        return float(self.labels[np.arange(len(scores)), scores.argmax(axis=1)].mean())


def multimodal(corpus: Corpus, test: Test, weight: float) -> report.Row:
    settings = {"model.n_topics": TOPICS, "model.modalities.labels": weight, "train.passes": PASSES}
    predictor = Predictor(fit(corpus, Config.of({}, settings)), "labels")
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
    return report.Row(
        f"precision at 1 of multimodal ARTM, label weight {weight}",
        f"{ours:.3f}",
        "",
        f"BigARTM: {theirs:.3f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.labels", description=__doc__)
    parser.add_argument("input", type=Path, help="JSON Lines with `text`, `labels` and `split`")
    report.add_arguments(parser)
    arguments = parser.parse_args()

    documents = list(map(parsed, read_documents([arguments.input], READING)))
    train, held = ([d for d in documents if d.metadata["split"] == s] for s in ("train", "test"))
    with imported(train) as corpus:
        vocabulary, chunk = corpus.vocabulary, encode(READING, Group(0, held))
        batch = chunk.batch(vocabulary.rows_of(chunk.tokens))
        arrays = batch.counts, batch.rows[batch.words], batch.indptr
        counts = sparse.csr_array(arrays, (len(held), len(vocabulary)))
        words = counts.multiply(vocabulary.modality_of_row == 0).tocsr()
        words.eliminate_zeros()
        test = Test(words, counts[:, vocabulary.span("labels")].toarray() > 0)
        report.update(arguments, (multimodal(corpus, test, w) for w in WEIGHTS), "quality.md")


if __name__ == "__main__":
    main()
