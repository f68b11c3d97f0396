"""How a worker or a server shows that it lives, and notices that the scheduler does not."""

from psartm.protocol.options import ClusterOptions
from psartm.util.errors import LostRankError


class Heartbeat:
    def __init__(self, options: ClusterOptions) -> None:
        self._options = options
        self._next = 0.0
        self.heard = 0.0

    def due(self, now: float) -> bool:
        if now - self.heard > self._options.patience_seconds:
            raise LostRankError(f"Rank 0 has been silent for {now - self.heard:.0f} s.")
        if now < self._next:
            return False
        self._next = now + self._options.heartbeat_seconds
        return True
