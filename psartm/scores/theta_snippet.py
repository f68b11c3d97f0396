"""The score that records a few thetas in each pass."""

from collections import defaultdict
from collections.abc import Mapping

from pydantic import PositiveInt

from psartm.regularizers.hooks import BatchView
from psartm.scores.base import DocumentScore, score
from psartm.util.options import option


@score("theta_snippet")
class ThetaSnippet(DocumentScore):
    """The thetas of the first documents of the input."""

    by_modality = False

    documents: PositiveInt = option(10, "The number of documents.")

    def parts(self, documents: BatchView) -> dict[str, float]:
        return {
            f"{card.position} {topic}": share
            for card, theta in zip(documents.labels(), documents.theta, strict=True)
            if card.position < self.documents
            for topic, share in enumerate(theta)
        }

    def value(self, sums: Mapping[str, float]) -> list[list[float]]:
        rows = defaultdict(list)
        for (position, _), share in sorted(
            (tuple(map(int, k.split())), v) for k, v in sums.items()
        ):
            rows[position].append(share)
        return list(rows.values())
