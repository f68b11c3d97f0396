"""A document's coordinates in LSA, which are no probabilities."""

from psartm.corpus.batch import Batch
from psartm.corpus.tf_idf import tf_idf
from psartm.inference.base import Inference, Thetas


class Projection(Inference):
    def of_batch(self, batch: Batch) -> Thetas:
        batch, flags = self.telling(batch)
        matrix = tf_idf(batch, self.model.arrays["idf"][batch.rows])
        return Thetas(matrix @ self.model.rows(batch.rows).array(), flags)
