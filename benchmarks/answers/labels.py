"""Predicting labels from text: psartm against logistic regression, and against BigARTM."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.common import guesses, report
from benchmarks.common.guesses import Guesses, Part
from benchmarks.common.machine import on_cores
from benchmarks.common.report import Row, Table
from benchmarks.families.parity.peer import run_bigartm
from psartm import ARTM, LabeledLDA
from psartm.analysis.prediction import Predictor
from psartm.estimators.corpora import NewDocuments
from psartm.estimators.inputs import data_of
from psartm.storage.batch import Batch
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.loading import for_predicting
from psartm.util.input_options import InputOptions

PREDICTION = "model.prediction"
TOPICS = 100
PASSES = 15
WEIGHTS = (1, 30, 100, 300)
METHODS = Table("predicted labels", "model | predicts by | precision at 1 | time", keys=2)
WEIGHED = Table(
    "label weights",
    "label weight | classifier | topics | BigARTM | held-out perplexity | NPMI",
    keys=1,
)


def guesses_of(model: Model, prediction: str, test: Part) -> Guesses:
    """What `psartm predict` computes."""
    predictor = Predictor(for_predicting(model, {PREDICTION: prediction}), "labels")
    values = np.vstack([predictor.inference.of_batch(own).values for own in _batches(model, test)])
    return Guesses(predictor.tokens, predictor.probabilities(values))


def regression(train: Part, test: Part, c: float) -> Guesses:
    """It is multinomial if each document has one label, and otherwise one against the rest."""
    began = time.perf_counter()
    marks = MultiLabelBinarizer()
    tfidf = TfidfVectorizer(sublinear_tf=True, dtype=np.float32)
    vectors = tfidf.fit_transform(train.texts)
    truth = marks.fit_transform(train.labels)
    if truth.sum(axis=1).max() == 1:
        model = LogisticRegression(C=c, max_iter=300).fit(vectors, truth.argmax(axis=1))
    else:
        one = LogisticRegression(C=c, solver="liblinear", dual=True, max_iter=300, random_state=0)
        model = OneVsRestClassifier(one).fit(vectors, truth)
    scores = model.decision_function(tfidf.transform(test.texts))
    return Guesses(list(marks.classes_), scores, time.perf_counter() - began)


def methods(train: Part, test: Part, penalties: list[float]) -> Iterator[Row]:
    def row(name: str, way: str, found: Guesses) -> Row:
        return METHODS.row(name, way, f"{found.precision(test):.3f}", f"{found.seconds:.1f} s")

    for kind, other in (ARTM, "topics"), (LabeledLDA, "frozen"):
        kind(passes=1).fit(train.cut(0.02)[0].records())  # This loads the kernels.
        for way in "classifier", other:
            began = time.perf_counter()
            own = {"prediction": way} if kind is LabeledLDA else {"settings": {PREDICTION: way}}
            found = guesses_of(kind(**own).fit(train.records()).model_, way, test)
            found = found._replace(seconds=time.perf_counter() - began)
            yield row(f"`{kind.family}`", f"`{way}`", found)
    tried = {c: regression(train, test, c) for c in penalties}
    print({c: round(found.precision(test), 4) for c, found in tried.items()})
    best = max(tried.values(), key=lambda found: found.precision(test))
    yield row("scikit-learn", "logistic regression", best)


def weighed(train: Part, test: Part, weight: float) -> Row:
    """Both programs train on one corpus, with the same smoothing."""
    job = {"topics": TOPICS, "weights": {"text": 1, "labels": weight}}
    job["regularizers"] = [
        ("SmoothSparsePhiRegularizer", {"tau": 0.01}),
        ("SmoothSparseThetaRegularizer", {"tau": 0.03}),
    ]
    with TemporaryDirectory() as folder:
        run = Path(folder, "run")
        settings = {"model.modalities.labels": weight}
        ours = ARTM(TOPICS, passes=PASSES, settings=settings, run_folder=run).fit(train.records())
        model = ours.model_
        labels = ours.model_.vocabulary.span("labels")
        with Corpus(run / "corpus.h5") as corpus:
            job["passes"] = [(list(range(corpus.n_batches)), None)] * PASSES
            width = len(model.vocabulary)
            parts = [
                sparse.csr_array((b.counts, b.rows[b.words], b.indptr), (b.n_documents, width))
                for b in _batches(model, test)
            ]
            peer = run_bigartm(corpus, Path(folder), job, sparse.vstack(parts))
    found = [guesses_of(model, way, test) for way in ("classifier", "topics")]
    found.append(Guesses(model.vocabulary.tokens[labels], peer["theta"] @ peer["phi"][labels].T))
    precisions = (f"{own.precision(test):.3f}" for own in found)
    scores = ours.evaluate(test.texts)
    return WEIGHED.row(weight, *precisions, f"{scores.perplexity:.0f}", f"{scores.npmi:.3f}")


def _batches(model: Model, part: Part) -> Iterator[Batch]:
    """The texts, as the model reads them."""
    documents = NewDocuments(data_of(part.texts), model, InputOptions(), None, "ARTM")
    return (chunk.batch(model.vocabulary.rows_of(chunk.tokens)) for chunk in documents.chunks())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    guesses.add_arguments(parser)
    parser.add_argument("--weights", action="store_true", help="compare with BigARTM instead")
    meaning = "the values of C for logistic regression. The best on the test set counts"
    parser.add_argument("-C", type=float, nargs="+", default=[1, 3, 10, 30, 100, 300], help=meaning)
    arguments = parser.parse_args()
    train, test = guesses.parts_in(arguments.input)
    by_weight = (weighed(train, test, weight) for weight in WEIGHTS)
    rows = by_weight if arguments.weights else methods(train, test, arguments.C)
    with on_cores(1):
        report.update(arguments.out, arguments.name, rows)
