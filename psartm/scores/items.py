"""The score that counts the data of a pass."""

from psartm.regularizers.hooks import BatchView
from psartm.scores.base import DocumentScore, score


@score("items")
class Items(DocumentScore):
    """How many `documents`, `batches` and `tokens` a pass has gone through."""

    def parts(self, documents: BatchView) -> dict[str, float]:
        batch = documents.batch
        tokens = batch.counts[documents.is_own[batch.words]].sum(dtype=float)
        return {"documents": batch.n_documents, "batches": 1, "tokens": tokens}
