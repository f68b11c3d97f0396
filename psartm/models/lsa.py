"""LSA: the truncated SVD of the tf-idf matrix X, by randomized subspace iteration.

The table is an orthonormal basis Q, a little wider than T. Each pass computes X.T X Q and factors
it as Q' R, where Q' is the next basis. At the end, the left singular vectors of R turn Q' into the
singular vectors of X. The singular values of R are the squares of those of X.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import NonNegativeInt
from scipy import sparse

from psartm.kernels.elementary import logs
from psartm.kernels.factoring import cholesky, divided, gram, left_singular
from psartm.kernels.fixed_point import Sums
from psartm.kernels.products import matmul, sparse_matmul
from psartm.kernels.randomness import keyed_noise
from psartm.kernels.word_counts import fold_rows
from psartm.models.base import FixedPointFamily, Result, Setup, Trained
from psartm.models.batches import LoadedBatch
from psartm.models.inference import Inference, Thetas
from psartm.models.interface import Scores
from psartm.models.options import ModelOptions, Pace
from psartm.models.targets import Targets
from psartm.storage.batch import Batch
from psartm.tables.cache import Rows
from psartm.tables.layout import Shard
from psartm.tables.sums import FixedPoint
from psartm.tables.table import Table, dense, unpacked
from psartm.tables.update import Blend, Rounds, Summary, Update, Version, summed
from psartm.util.errors import ConfigError
from psartm.util.options import option

MOST_TOPICS = 2000  # Every server holds matrices of T by T.


class LsaOptions(ModelOptions):
    """The keys of `[model]` for LSA."""

    family: Literal["lsa"] = option("lsa", "The kind of model.")
    method: Literal["randomized"] = option("randomized", "Its algorithm.")
    oversampling: NonNegativeInt | None = option(
        None, "More directions, which speed convergence. Unset, 10 and half of T.", le=MOST_TOPICS
    )


class Lsa(FixedPointFamily[None]):
    """The training of LSA. Workers multiply by X.T X, and servers make the result orthonormal."""

    pace = Pace("offline", is_fixed=True)

    def __init__(self, setup: Setup) -> None:
        options = setup.model
        corpus = setup.corpus
        if options.previous:
            raise ConfigError("LSA cannot be updated. Train it on all the documents.")
        if setup.scores or setup.train.held_out:
            raise ConfigError("Scores and held-out documents need probabilities, and LSA has none.")
        super().__init__(setup, Targets.plain(corpus, options.n_topics), words_only=True)
        most = min(MOST_TOPICS, self.layout.n_rows, corpus.n_documents)
        if self.n_topics > most:
            raise ConfigError(
                f"model.n_topics is {self.n_topics}, and LSA finds at most {most} here."
            )
        more = 10 + self.n_topics // 2 if options.oversampling is None else options.oversampling
        self.width = min(self.n_topics + more, self.layout.n_rows)
        documents = self.vocabulary.document_frequency
        self._idf = idf_of(documents, corpus.n_originals)
        # Documents and directions have length 1, so each document adds at most 1 to a word's sums.
        self.fixed = FixedPoint.fitting(documents[: self.layout.n_rows] + 1.0, corpus.n_batches)

    def directive(self, pass_number: int, summary: Summary, history: Sequence[Scores]) -> None:
        return None

    def batch_step(
        self, batch: LoadedBatch, table: Rows, sums: Sums, directive: None
    ) -> dict[str, float]:
        matrix = tf_idf(batch.batch, self._idf[batch.rows])
        coordinates = sparse_matmul(matrix, unpacked(table.refs, self.width, np.float32).values)
        fold_rows(sparse_matmul(matrix.T, coordinates), sums)
        squares = (coordinates * coordinates).sum(dtype=np.float64)
        return {"squares": squares, "documents": int(np.count_nonzero(np.diff(matrix.indptr)))}

    def start(self, shard: Shard) -> Update:
        tokens = (self.vocabulary.tokens[row] for row in shard.rows.tolist())
        return self._version(shard, keyed_noise(tokens, self.width, "basis", self.train.seed) - 0.5)

    def update(
        self, shard: Shard, old: Version, sums: Table, blend: Blend, pass_number: int
    ) -> Update:
        return self._version(shard, sums.array() / self.fixed.scales[shard.rows, None])

    def table_scores(self, shard: Shard, version: Version) -> Rounds[Scores]:
        yield from ()
        return {}

    def pass_scores(self, parts: Mapping[str, float]) -> Scores:
        """ "captured" is the fraction of X's sum of squares that lies within the basis."""
        captured = parts["squares"] / parts["documents"]
        return {"loss": -float(logs(np.array([captured]))[0]), "captured": captured}

    def conclude(self, trained: Trained) -> Result:
        squares, turn = (x[..., : self.n_topics] for x in left_singular(trained.summary["upper"]))

        def turned(turn: np.ndarray, numbers: Sequence[int]) -> Iterator[np.ndarray]:
            return (matmul(block.array(), turn) for block in trained.read("table", numbers))

        # A direction's sign is arbitrary. It is chosen so that the heaviest words are positive.
        blocks = turned(turn, range(len(self.layout.blocks)))
        signs = np.where(sum((rows * rows * rows).sum(axis=0) for rows in blocks) < 0, -1, 1)

        def phi(numbers: Sequence[int]) -> Iterator[Table]:
            return map(dense, turned(turn * signs, numbers))

        result = self.result(np.sqrt(squares)[None], phi, 0.0, 0.0, idf=self._idf)
        return result._replace(
            topics=result.topics._replace(shares=squares / self.corpus.n_originals)
        )

    def _version(self, shard: Shard, rows: np.ndarray) -> Update:
        upper = cholesky((yield from summed(shard, lambda place: gram(rows[place]))))
        return Version(dense(divided(rows, upper).astype(np.float32)), {}, {"upper": upper})


class Projection(Inference):
    """Projects a document's tf-idf vector on the directions of an LSA model."""

    case = "projection"

    def of_batch(self, batch: Batch) -> Thetas:
        batch, flags = self.informative(batch)
        matrix = tf_idf(batch, self.model.arrays["idf"][batch.rows])
        return Thetas(sparse_matmul(matrix, self.model.phi.rows(batch.rows).array()), flags)


def idf_of(document_frequency: np.ndarray, n_documents: int) -> np.ndarray:
    """The idf as if one more document held every word. A word in no document gets 0."""
    return (logs((1 + n_documents) / (1 + document_frequency)) + 1) * (document_frequency > 0)


def tf_idf(batch: Batch, idf: np.ndarray) -> sparse.csr_array:
    """The batch as a (D, R) float32 matrix whose rows have length 1. `idf` is (R,)."""
    values = batch.counts * idf[batch.words]
    lengths = np.sqrt(np.bincount(batch.owners, values * values, batch.n_documents))
    shares = values / np.maximum(lengths, 1e-300)[batch.owners]
    return batch._replace(counts=shares.astype(np.float32)).matrix()
