"""Finding a batch that kills the workers which take it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from psartm.protocol.roster import Roster
from psartm.util.errors import PsartmError

MAX_DEATHS = 3  # Training fails once this many workers have died while they held the same batch.


class Suspects:
    """The batches that were under way when a worker died, or when an earlier job did."""

    def __init__(self, earlier: Iterable[int]) -> None:
        # For each batch, the workers that died with it since it was last finished.
        self.deaths: Counter[int] = Counter()
        self.untried = set(earlier)  # Those of an earlier job. They run one at a time.

    def __contains__(self, batch: int) -> bool:
        return batch in self.deaths or batch in self.untried

    @property
    def likeliest(self) -> list[int]:
        """The batches that most dead workers held."""
        most = max(self.deaths.values(), default=0)
        return sorted(batch for batch, deaths in self.deaths.items() if deaths == most)

    def blame(self, batches: Iterable[int]) -> None:
        self.deaths.update(batches)
        if max(self.deaths.values(), default=0) >= MAX_DEATHS:
            raise PsartmError(
                f"Batch {self.likeliest[0]} killed each of the {MAX_DEATHS} workers that took it. "
                "If they ran out of memory, import the corpus with a smaller --batch-size."
            )

    def acquit(self, batches: Sequence[int]) -> None:
        if self.deaths or self.untried:
            self.untried.difference_update(batches)
            for batch in batches:
                del self.deaths[batch]

    def must_wait(self, batch: int, roster: Roster) -> bool:
        trusted = (member for member in roster.members.values() if member.trusted)
        return batch in self.untried and any(self.untried & member.batches for member in trusted)
