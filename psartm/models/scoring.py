"""The scores that the user asks for, besides those that a family always reports."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from psartm.models.batches import LoadedBatch
from psartm.models.targets import Targets
from psartm.regularizers.hooks import BatchView, Scope, ShardView
from psartm.scores import DocumentScore, Perplexity, PhiScore, Score
from psartm.tables.layout import Shard
from psartm.tables.table import Table
from psartm.tables.update import Rounds
from psartm.util.errors import ConfigError

# A family reports these keys by itself, so no score of the user may take them.
OWN_KEYS = "loss perplexity unexplained_share fallbacks theta_sparsity phi_sparsity dead_topics"
OWN_KEYS += " unformed_topics"


class ScoreBoard:
    """Computes the user's scores. Workers score documents, and servers score phi."""

    def __init__(self, scores: Sequence[Score], targets: Targets, has_held_out: bool) -> None:
        self.scopes = [targets.scope(score) for score in scores]
        keys = Counter([*OWN_KEYS.split(), *(scope.hook.key(scope) for scope in self.scopes)])
        for key in keys - Counter(set(keys)):
            raise ConfigError(f"Two scores have the key {key!r}. Give one of them a `label`.")
        usual = targets.scope(Perplexity(held_out=True))
        if has_held_out and usual.hook.key(usual) not in keys:
            self.scopes.append(usual)
        for scope in self._of(DocumentScore):
            if scope.hook.held_out and not has_held_out:
                raise scope.error("is for held-out documents, and train.held_out names none")

    @property
    def rows(self) -> list[int]:
        """The rows of phi that the scores need in every batch."""
        return [row for scope in self._of(DocumentScore) for row in scope.hook.rows(scope)]

    @property
    def reads_phi(self) -> bool:
        return bool(self._of(PhiScore))

    def scores_documents(self, is_test: bool) -> bool:
        return any(scope.hook.held_out == is_test for scope in self._of(DocumentScore))

    def batch_parts(
        self,
        loaded: LoadedBatch,
        phi: Callable[[], np.ndarray],
        infer: Callable[[np.ndarray], np.ndarray],
        thetas: np.ndarray | None,
        prior: np.ndarray,
        early_shares: np.ndarray | None = None,
    ) -> dict[str, float]:
        parts: dict[str, float] = {}
        for number, scope in enumerate(self._of(DocumentScore)):
            if scope.hook.held_out == loaded.is_test:
                view = BatchView(
                    scope, loaded.batch, loaded.cards, phi, infer, thetas, prior, early_shares
                )
                own = scope.hook.parts(view)
                scope.checked(np.array(list(own.values()), float))
                parts |= {f"{number}/{name}": value for name, value in own.items()}
        return parts

    def pass_scores(self, parts: Mapping[str, float]) -> dict[str, Any]:
        scores: dict[str, Any] = {}
        for number, scope in enumerate(self._of(DocumentScore)):
            own = (name for name in sorted(parts) if name.startswith(f"{number}/"))
            sums = {name.partition("/")[2]: parts[name] for name in own}
            scores |= scope.hook.entries(scope, scope.hook.value(sums))
        return scores

    def table_scores(
        self,
        shard: Shard,
        phi: Table,
        counts: Table,
        sizes: np.ndarray,
        smoothing: np.ndarray | None = None,
    ) -> Rounds[dict[str, Any]]:
        scores: dict[str, Any] = {}
        for scope in self._of(PhiScore):
            view = ShardView(scope, shard, phi, counts, sizes, 0 * sizes, {}, scope.data, smoothing)
            scores |= scope.hook.entries(scope, (yield from scope.hook.measure(view)))
        return scores

    def _of(self, kind: type) -> list[Scope]:
        return [scope for scope in self.scopes if isinstance(scope.hook, kind)]
