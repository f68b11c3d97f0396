"""The tiny trainings and inferences on which compiled kernels prove themselves.

`kernels/proofs.py` starts this program with the name of a case, and reads the line that it prints.
Without a name, it runs all cases and records their bits as the known ones. Do that after a change
that is meant to change results.
"""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from psartm.ingest.document import Document
from psartm.ingest.importing import import_input
from psartm.ingest.input import Input
from psartm.kernels import cache, proofs, shares
from psartm.kernels.lanes import LANES
from psartm.kernels.sampling.dense import MOST_TOPICS
from psartm.models.artm.inference import ArtmFolding
from psartm.models.inference import Inference
from psartm.models.labels.classifier import Classifier
from psartm.models.labels.inference import Classifying
from psartm.models.lsa import Projection
from psartm.models.sampling.inference import Sampling
from psartm.runtime.simulated import Simulation
from psartm.storage.batch import Batch
from psartm.storage.checkpoints import MemoryStore
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model, Topics
from psartm.storage.vocabulary import UNNAMED, Vocabulary
from psartm.tables.phi import Phi
from psartm.tables.table import dense
from psartm.training.config import Config
from psartm.training.job import Job
from psartm.training.start import arranged
from psartm.util.input_options import InputOptions
from psartm.util.keyed import keyed_hashes
from psartm.util.messages import warnings_diverted_to
from psartm.util.scratch import scratch_folder

N_DOCUMENTS = 48
N_WORDS = 60
N_LABELS = 4
N_TOPICS = 37  # They fill two vectors, and a part of a third.
N_DIFFERENT = 30  # With fewer different documents than topics, a training has to divide topics.

Case = Callable[[int], Iterator[bytes]]  # It takes the number of topics.


def _numbers(purpose: str, *shape: int) -> np.ndarray:
    """Whole numbers from 0 to 15, of which most are 0. They are the same with any library."""
    hashes = keyed_hashes(["known case", purpose], range(np.prod(shape))).reshape(shape)
    return np.maximum(hashes % 64 - 48, 0)


def _documents(has_labels: bool) -> Iterator[Document]:
    different = _numbers("counts", N_DIFFERENT, N_WORDS)
    for d in range(N_DOCUMENTS):
        counts = different[d % N_DIFFERENT]
        bags = {UNNAMED: {f"w{word}": float(counts[word]) for word in np.flatnonzero(counts)}}
        if has_labels:
            bags["labels"] = {f"l{label % N_LABELS}": 1.0 for label in (d, d // 3)}
        yield Document(bags)


def _training(settings: dict[str, Any], has_labels: bool, n_topics: int) -> Iterator[bytes]:
    if settings["model.family"] != "labeled_lda":
        settings = {"model.n_topics": n_topics} | settings
    with scratch_folder(None) as folder:
        with (folder / "corpus.h5").open("wb+") as stream:
            options = InputOptions.of({"batch_size": 6})
            import_input(
                Input(options=options, given=lambda _: _documents(has_labels)), stream, None
            )
        if settings["model.family"] == "gctm":
            edges = (f"w{word} w{(7 * word + 3) % N_WORDS}\n" for word in range(N_WORDS))
            (folder / "graph.txt").write_text("".join(edges))
            settings = settings | {"model.graph": str(folder / "graph.txt")}
        config = Config.of({}, settings)
        with Corpus(folder / "corpus.h5") as corpus, arranged(corpus, config) as ordered:
            job = Job(ordered, config)
            store = MemoryStore()
            Simulation(job.all_roles([1], store, None), seed=0).run()
            model = job.model_in(store.last())
    yield model.phi.array().tobytes()
    yield repr([scores.get("loss") for scores in model.history]).encode()
    if classifier := Classifier.of(model):
        yield classifier.corrections.tobytes()


def _trained(family: str, has_labels: bool = False, **model: Any) -> Case:
    settings: dict[str, Any] = {"model.family": family}
    if "minibatch" not in model:
        settings["train.passes"] = 3
    if "e_step" in model:  # More passes let the sparse step divide its topics.
        settings |= {"train.e_step": model.pop("e_step"), "train.passes": 6}
    settings |= {f"model.{key}": value for key, value in model.items()}
    return partial(_training, settings, has_labels)


def _made_up_model(family: str, is_sparse: bool, n_topics: int) -> Model:
    """A model that needs no training, so that a host that only infers compiles only that."""
    n_rows = N_WORDS + N_LABELS
    vocabulary = Vocabulary(
        tokens=[f"w{row}" for row in range(n_rows)],
        modalities={"text": range(N_WORDS), "labels": range(N_WORDS, n_rows)},
        unnamed="text",
        frequency=np.full(n_rows, 9.0),
        document_frequency=np.full(n_rows, 3),
    )
    table = dense((_numbers("phi", n_rows, n_topics) / 128).astype(np.float32))
    smoothing = np.full((2, n_topics), 2**-12, np.float32) if is_sparse else None
    nowhere = np.zeros(n_topics, bool)
    prior = np.full(n_topics, 0.125, np.float32)
    return Model(
        vocabulary=vocabulary,
        reading={},
        settings=Config.of({}, {"model.family": family}).settings,
        files={},
        history=[],
        steps=[],
        modality_weights=np.array([1, 0], np.float32),
        topics=Topics(shares=prior, dead=nowhere, background=nowhere, prior=prior),
        names=[""] * n_topics,
        arrays={"idf": np.ones(n_rows)},
        phi_smoothing=smoothing,
        phi=Phi(table.packed() if is_sparse else table, vocabulary.modalities, smoothing),
    )


def _classifying(model: Model) -> Inference:
    counts = _numbers("labels", len(model.vocabulary), N_LABELS).astype(np.float32)
    classifier = Classifier.empty(model.vocabulary, "labels").plus(sparse.csr_array(counts))
    return Classifying(model, replace(classifier, n_documents=N_DOCUMENTS))


def _inference(
    kind: Callable[[Model], Inference], n_topics: int, family: str = "artm", is_sparse: bool = False
) -> Iterator[bytes]:
    counts = sparse.csr_array(_numbers("counts", N_DOCUMENTS, N_WORDS).astype(np.float32))
    inference = kind(_made_up_model(family, is_sparse, n_topics))
    yield inference.of_batch(Batch.from_matrix(counts)).values.tobytes()


_MANY = MOST_TOPICS + 1  # These need another sampler.
_AUTHORS: dict[str, Any] = {"has_labels": True, "lda_sweeps": 1}
# `TopicFamily.known_case` names the case of a training, and `Inference.case` that of an inference.
_PLAIN: dict[str, Case] = {
    "artm": _trained("artm"),
    "artm, labels": _trained("artm", has_labels=True),
    "artm, sparse": _trained("artm", e_step="sparse"),
    "artm, sparse, labels": _trained("artm", has_labels=True, e_step="sparse"),
    "lda, gibbs": _trained("lda"),
    "lda, gibbs, many topics": _trained("lda", n_topics=_MANY),
    "lda, map": _trained("lda", method="map"),
    "lda, vb": _trained("lda", method="vb"),
    "author_topic, gibbs": _trained("author_topic", method="gibbs", **_AUTHORS),
    "author_topic, gibbs, many topics": _trained(
        "author_topic", method="gibbs", n_topics=_MANY, **_AUTHORS
    ),
    "author_topic, mhatm": _trained("author_topic", method="mhatm", **_AUTHORS),
    "author_topic, mhatm, many topics": _trained(
        "author_topic", method="mhatm", n_topics=_MANY, **_AUTHORS
    ),
    "labeled_lda": _trained("labeled_lda", has_labels=True),
    "streaming_lda": _trained("streaming_lda", minibatch=24, first_rounds=3),
    "gctm, em": _trained("gctm", minibatch=24, first_rounds=3),
    "gctm, adam": _trained("gctm", minibatch=24, method="adam"),
    "lsa": _trained("lsa"),
    "folding": partial(_inference, ArtmFolding),
    "sparse folding": partial(_inference, ArtmFolding, is_sparse=True),
    "chains": partial(_inference, Sampling, family="labeled_lda"),
    "projection": partial(_inference, Projection, family="lsa"),
    "classifier": partial(_inference, _classifying),
}
# The kernels of these are compiled anew for each narrow width, and once for all wider ones.
_BY_WIDTH = (
    "artm",
    "artm, labels",
    "lda, gibbs",
    "lda, map",
    "lda, vb",
    "author_topic, gibbs",
    "author_topic, mhatm",
    "streaming_lda",
    "gctm, em",
    "gctm, adam",
    "folding",
)
_TOPICS = range(N_TOPICS % LANES, (shares.MOST_UNROLLED + 1) * LANES, LANES)


def _cases(topics: Sequence[int]) -> dict[str, Callable[[], Iterator[bytes]]]:
    cases: dict[str, Callable[[], Iterator[bytes]]] = {}
    for name, case in _PLAIN.items():
        if name in _BY_WIDTH:
            cases |= {f"{name}, {proofs.width_name(n)}": partial(case, n) for n in topics}
        else:
            cases[name] = partial(case, N_TOPICS)
    return cases


CASES = _cases(_TOPICS)
USUAL_CASES = list(_cases([N_TOPICS]))  # One width of each, for tests that cannot compile all.


def bits_of(case: str) -> str:
    with warnings_diverted_to(lambda _: None):  # So small a model has many flaws.
        return cache.digest(b"".join(CASES[case]()))


def _report(case: str) -> None:
    """Wrong code may also end in an exception. Then too, its files must be named."""
    try:
        print(json.dumps(proofs.Result(bits_of(case), cache.USED)))
    except Exception:
        print(json.dumps(proofs.Result(None, cache.USED)))
        raise


def main(case: str | None = None) -> None:
    proofs.PROVEN.update(proofs.KNOWN)  # A case must not wait for its own proof.
    if case:
        _report(case)
    else:
        shares.MOST_UNROLLED = 0  # The code for any width has the same bits, and compiles once.
        known = {"with": proofs.LIBRARIES, "bits": {name: bits_of(name) for name in CASES}}
        proofs.KNOWN_PATH.write_text(json.dumps(known, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
