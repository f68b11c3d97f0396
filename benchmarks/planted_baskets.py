"""Transactions drawn from known topics. Documents mix many topics, so bags of words tell little."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from psartm.corpus.document import UNNAMED, Document, Edge, document_of
from psartm.storage.model_file import Model

TOPICS, WORDS, BASKETS, SIZE = 8, 200, 20, 3


def plant(seed: int, n_documents: int) -> tuple[list[Document], np.ndarray]:
    random = np.random.default_rng(seed)
    topics, documents = random.dirichlet(np.full(WORDS, 0.1), TOPICS), []
    for theta in random.dirichlet(np.ones(TOPICS), n_documents):
        baskets = (
            random.choice(WORDS, SIZE, p=topics[t]) for t in random.choice(TOPICS, BASKETS, p=theta)
        )
        edges = [Edge([(UNNAMED, str(word)) for word in basket]) for basket in baskets]
        documents.append(document_of(edges, None))
    return documents, topics


def recovery(model: Model, topics: np.ndarray) -> float:
    """The mean cosine of a planted topic to its partner."""
    found = np.zeros_like(topics)
    found[:, list(map(int, model.vocabulary.tokens))] = model.phi.array().T
    found, topics = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (found, topics))
    cosines = topics @ found.T
    return float(cosines[linear_sum_assignment(-cosines)].mean())
