"""The regularizer that smooths topics over time."""

import re

import numpy as np
from scipy import sparse

from psartm.regularizers.base import PhiRegularizer, regularizer
from psartm.regularizers.hooks import Scope, ShardView, WordView
from psartm.regularizers.linked import Neighbours, neighbours, sources
from psartm.tables.update import Rounds
from psartm.util.options import option


@regularizer("smooth_time_phi")
class SmoothTimePhi(PhiRegularizer):
    """Make a topic change little from one period to the next:
    r_wt = tau * phi_wt * (sign(phi_(w-1)t - phi_wt) + sign(phi_(w+1)t - phi_wt)).
    Periods are sorted by their names, with numbers by value. The first and the last get 0.
    """

    modalities: tuple[str, ...] = option(..., "The modalities of periods.", min_length=1)

    def prepare(self, scope: Scope) -> sparse.csr_array:
        vocabulary = scope.vocabulary
        links = sparse.dok_array((len(vocabulary), len(vocabulary)))
        for name in scope.modality_names:
            order = sorted(
                vocabulary.modalities[name], key=lambda r: _natural(vocabulary.tokens[r])
            )
            if len(order) < 3:
                raise scope.error(f"needs three periods, and {name!r} has {len(order)}")
            links[order[1:-1], order[:-2]] = links[order[1:-1], order[2:]] = 1
        return links.tocsr()

    def gather(self, shard: ShardView) -> Rounds[Neighbours]:
        return neighbours(shard, shard.data, shard.phi)

    def phi_term(self, words: WordView) -> np.ndarray:
        links = words.data.of(words)
        signs = np.zeros(words.phi.shape)
        own = sources(links)
        np.add.at(signs, own, np.sign(words.data.values[links.indices] - words.phi[own]))
        return words.phi * signs


def _natural(token: str) -> list[object]:
    """A sort key that puts week9 before week10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d{1,18})", token))]
