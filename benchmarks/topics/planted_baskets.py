"""How well known topics are recovered from transactions, and from bags of the same words."""

import argparse

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.common import report
from benchmarks.common.data import imported
from psartm.ingest.document import Document, Edge, document_of
from psartm.storage.model import Model
from psartm.storage.vocabulary import UNNAMED
from psartm.training.config import Config
from psartm.training.start import train

TOPICS = 8
WORDS = 200
BASKETS = 20
SIZE = 3
TABLE = report.Table("transactions", "documents | T-ARTM | bags of words", keys=1)


def plant(seed: int, n_documents: int) -> tuple[list[Document], np.ndarray]:
    """Draw random topics (T, W), and documents whose baskets each come from one topic."""
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(WORDS, 0.1), TOPICS)
    documents = []
    for theta in random.dirichlet(np.ones(TOPICS), n_documents):
        baskets = (
            random.choice(WORDS, SIZE, p=topics[t]) for t in random.choice(TOPICS, BASKETS, p=theta)
        )
        edges = [Edge([(UNNAMED, str(word)) for word in basket]) for basket in baskets]
        documents.append(document_of(edges, None))
    return documents, topics


def recovery(model: Model, topics: np.ndarray) -> float:
    """The mean cosine between planted and learned topics, when they are paired one to one."""
    learned = np.zeros_like(topics)
    learned[:, list(map(int, model.vocabulary.tokens))] = model.phi.array().T
    learned, topics = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (learned, topics))
    cosines = topics @ learned.T
    return float(cosines[linear_sum_assignment(-cosines)].mean())


def recoveries(seed: int, n_documents: int, settings: dict[str, object]) -> list[float]:
    """The recovery from the transactions, and from the same tokens as bags of words."""
    documents, topics = plant(seed, n_documents)
    with imported(documents) as corpus:
        tables = ({"model": {"n_topics": TOPICS, "flatten": flat}} for flat in (False, True))
        models = (train(corpus, Config.of(own, settings)).model() for own in tables)
        return [recovery(model, topics) for model in models]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    report.add_arguments(parser)
    arguments = parser.parse_args()
    for size in 150, 2000:
        whole, flat = np.mean([recoveries(seed, size, {}) for seed in range(10)], axis=0)
        row = TABLE.row(f"{size:,}", f"{whole:.3f}", f"{flat:.3f}")
        report.update(arguments.out, arguments.name, [row])
