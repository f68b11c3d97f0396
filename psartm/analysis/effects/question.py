"""What a user asks of `effects`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from psartm.ingest.sheets.table import column_key
from psartm.util.errors import InputError
from psartm.util.periods import Period

NO_CLUSTER = "none"


@dataclass(frozen=True)
class Question:
    """The field to compare, and how. Each attribute is an option of the command."""

    by: str
    controls: Sequence[str] = ()
    cluster: str | None = None  # By default it is the first author, if there are authors.
    weight: str | None = None
    per_document: bool = False
    slopes: bool = False
    period: Period | None = None
    min_documents: int | None = None
    categorical: Sequence[str] = ()
    continuous: Sequence[str] = ()
    date_format: str | None = None
    earliest_year: int | None = None

    def __post_init__(self) -> None:
        if self.period not in (None, *get_args(Period)):
            raise InputError(f"A period is a day, week, month or year, not {self.period!r}.")
        if self.min_documents is not None and self.min_documents < 1:
            raise InputError(f"min_documents is at least 1, not {self.min_documents}.")
        if is_among(self.by, self.controls):
            raise InputError(f"{self.by!r} cannot be a control of itself.")
        if self.cluster and is_among(self.cluster, [self.by]):
            raise InputError(
                f"Each level of {self.by!r} would be a single cluster, which gives no interval. "
                "Name a source of which each level has many."
            )
        for name in *self.categorical, *self.continuous:
            if not is_among(name, [self.by, *self.controls]):
                raise InputError(f"{name!r} is neither the compared field nor a control.")
            if is_among(name, self.categorical) and is_among(name, self.continuous):
                raise InputError(f"{name!r} cannot be both categorical and continuous.")

    @property
    def needed(self) -> list[str]:
        """The fields without which a document is left out."""
        names = [self.by, *self.controls]
        return [*names, self.weight] if self.weight else names


def is_among(name: str, names: Sequence[str]) -> bool:
    """Whether one of the names means the same field."""
    return column_key(name) in map(column_key, names)
