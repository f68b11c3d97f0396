"""The regularizer that links a model to a parent with fewer topics."""

from functools import partial

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt
from scipy import sparse

from psartm.kernels.products import dots, matmul, sparse_matmul
from psartm.regularizers.base import PhiRegularizer, regularizer
from psartm.regularizers.hooks import Scope, ShardView, WordView
from psartm.storage.model_file import finished_model
from psartm.storage.vocabulary import UNKNOWN
from psartm.tables.update import Rounds
from psartm.util.options import InputFile, option

TINY = 1e-16


@regularizer("hierarchy")
class Hierarchy(PhiRegularizer):
    """Make each topic a of a parent model a mix of this model's topics, with psi_ta = p(t | a):
    r_wt = tau * sum(n_wa * norm_t(phi_wt * psi_ta) for a).
    """

    weight: float = option(1.0, "1 counts the parent as much as its corpus.", ge=0, le=1e6)
    parent: InputFile = option(..., "A model file or a finished run.")
    sparsing: NonNegativeFloat = option(
        0.0, "Gives a topic fewer parents: r_ta = -sparsing * (n / T) * (1 / A - p(a | t))."
    )
    inner_passes: PositiveInt = option(10, "Iterations on psi, in each update.")

    def prepare(self, scope: Scope) -> sparse.csr_array:
        """n_wa (W, A): a pseudo-document for each parent topic."""
        parent = finished_model(self.parent)
        vocabulary = scope.vocabulary
        rows = vocabulary.rows_in(parent.vocabulary)
        own = np.isin(vocabulary.modality_of_row, scope.modalities) & (rows != UNKNOWN)
        if not own.any():
            raise scope.error(f"finds no word of {self.parent} in the corpus")
        weights = sparse.diags_array(scope.weights[vocabulary.modality_of_row] * own)
        return (weights @ parent.counts()[rows]).tocsr()

    def gather(self, shard: ShardView) -> Rounds[np.ndarray]:
        n_topics = len(shard.scope.topics)
        psi = np.full((shard.data.shape[1], n_topics), 1 / n_topics)
        for _ in range(self.inner_passes):
            gradients = yield from shard.total(partial(_gradient, psi))
            counts = psi * gradients.sum(axis=0)
            surplus = _norm(_norm(counts).T).T - 1 / len(psi)
            psi = _norm(counts + self.sparsing * counts.sum() / n_topics * surplus * (counts > 0))
        shard.notes["psi"] = np.zeros((len(psi), shard.scope.n_topics))
        shard.notes["psi"][:, shard.scope.columns] = psi
        shard.notes["parent_sizes"] = shard.data.sum(axis=0)
        return psi

    def phi_term(self, words: WordView) -> np.ndarray:
        return words.phi * matmul(_ratios(words, words.data), words.data)

    def sparse_term(self, words: WordView) -> sparse.csr_array:
        phi = words.sparse_phi.tocoo()
        ratios = _ratios(words, words.data).astype(np.float32)
        pulls = dots(ratios, phi.row, words.data.T.astype(np.float32, order="C"), phi.col)
        return sparse.csr_array((phi.data * pulls, phi.coords), phi.shape)


def _gradient(psi: np.ndarray, words: WordView) -> np.ndarray:
    """The block's part of the gradient by psi, (A, S)."""
    ratios = _ratios(words, psi).T
    return sparse_matmul(ratios, words.sparse_phi) if words.is_sparse else matmul(ratios, words.phi)


def _ratios(words: WordView, psi: np.ndarray) -> np.ndarray:
    """n_wa / p(w | a), (R, A)"""
    counts = words.whole.scope.data[words.rows].toarray()
    explained = (
        sparse_matmul(words.sparse_phi, psi.T) if words.is_sparse else matmul(words.phi, psi.T)
    )
    return np.where(explained >= TINY, counts / np.maximum(explained, TINY), 0)


def _norm(rows: np.ndarray) -> np.ndarray:
    rows = np.maximum(rows, 0)
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)
