"""What batches keep from pass to pass, such as a sampler's topics. Batch b is with server b % n.

A new state commits with its push, and takes effect with its window, as the counts do.
"""

from collections.abc import Mapping

from psartm.protocol.interfaces import Checkpoint
from psartm.tables.table import Table

STATES = "states"


class States:
    def __init__(self) -> None:
        self.current: dict[int, Table] = {}  # By batch.
        self._made_in: dict[int, int] = {}  # Likewise: the window.
        self._coming: dict[int, dict[int, Table]] = {}  # By open window.

    def is_past(self, batch: int, window: int) -> bool:
        return self._made_in.get(batch, 0) >= window

    def commit(self, window: int, states: Mapping[int, Table]) -> None:
        self._coming.setdefault(window, {}).update(states)

    def close(self, window: int) -> None:
        self.current |= (states := self._coming.pop(window, {}))
        self._made_in |= dict.fromkeys(states, window)

    def pieces(self) -> dict[tuple[str, int], Table]:
        named = {STATES: self.current} | {f"{STATES}.{w}": own for w, own in self._coming.items()}
        return {(name, batch): state for name, own in named.items() for batch, state in own.items()}

    def restore(self, checkpoint: Checkpoint, server: int, n_servers: int) -> None:
        for name in checkpoint.arrays:
            kind, _, window = name.partition(".")
            if kind == STATES:
                batches = [b for b in checkpoint.blocks(name) if b % n_servers == server]
                own = self._coming.setdefault(int(window), {}) if window else self.current
                own.update(zip(batches, checkpoint.read(name, batches), strict=True))
