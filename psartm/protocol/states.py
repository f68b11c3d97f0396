"""What batches keep from one pass to the next, such as a sampler's topics.

With n servers, server b % n keeps the state of batch b. A new state is committed with its push, and
takes effect when its window closes, as the counts do.
"""

from collections.abc import Mapping

from psartm.protocol.interfaces import Checkpoint
from psartm.tables.table import Table

STATES = "states"


class States:
    """The states of the batches that one server keeps."""

    def __init__(self) -> None:
        self.current: dict[int, Table] = {}  # The state of each batch.
        # For each open window, the committed states that are not yet in effect.
        self._coming: dict[int, dict[int, Table]] = {}

    def commit(self, window: int, states: Mapping[int, Table]) -> None:
        self._coming.setdefault(window, {}).update(states)

    def close(self, window: int) -> None:
        self.current |= self._coming.pop(window, {})

    def pieces(self) -> dict[tuple[str, int], Table]:
        """All states, keyed as a checkpoint stores them: by the array's name and the batch."""
        named = {STATES: self.current} | {f"{STATES}.{w}": own for w, own in self._coming.items()}
        return {(name, batch): state for name, own in named.items() for batch, state in own.items()}

    def restore(self, checkpoint: Checkpoint, server: int, n_servers: int) -> None:
        for name in checkpoint.arrays:
            kind, _, window = name.partition(".")
            if kind == STATES:
                batches = checkpoint.blocks(name, server, n_servers)
                own = self._coming.setdefault(int(window), {}) if window else self.current
                own.update(zip(batches, checkpoint.read(name, batches), strict=True))
