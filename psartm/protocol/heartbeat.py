"""How a worker or a server shows that it is alive, and notices a dead scheduler."""

from psartm.protocol.options import ClusterOptions
from psartm.util.errors import LostRankError


class Heartbeat:
    """Times a role's signs of life. `heard` is when the scheduler last answered."""

    def __init__(self, options: ClusterOptions) -> None:
        self._options = options
        self._next = 0.0
        self.heard = 0.0

    def due(self, now: float) -> bool:
        """Whether to send a sign of life now. Raise if the scheduler has been silent too long."""
        if now - self.heard > self._options.patience_seconds:
            raise LostRankError(f"Rank 0 has been silent for {now - self.heard:.0f} s.")
        if now < self._next:
            return False
        self._next = now + self._options.heartbeat_seconds
        return True
