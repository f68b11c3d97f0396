"""Reading the fields of some documents, by the names that a user gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from psartm.analysis.effects.fields import Column, Sources
from psartm.analysis.parts import DATE, Part
from psartm.ingest.sheets.table import column_key
from psartm.storage.orders import Orders
from psartm.util.errors import InputError
from psartm.util.keyed import keyed_hash


@dataclass(frozen=True)
class GivenFields:
    """Fields that a program gives beside the documents. Each has a value for every position."""

    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    orders: Orders = field(default_factory=dict)

    def check(self, n_documents: int) -> None:
        for name, own in self.values.items():
            if len(own) != n_documents:
                raise InputError(
                    f"The field {name!r} has {len(own):,} values for {n_documents:,} documents."
                )


class Documents(NamedTuple):
    """What is known of D documents apart from their topics. A field stands under its key."""

    positions: np.ndarray  # (D,)
    lengths: np.ndarray  # (D,): the number of known words.
    columns: dict[str, Column]
    sources: dict[str, Sources]
    orders: list[tuple[str, tuple[str, ...]]]  # Each order that a part has stored for a field.

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        first = parts[0]
        return cls(
            positions=np.concatenate([own.positions for own in parts]),
            lengths=np.concatenate([own.lengths for own in parts]),
            columns={k: Column.joined([own.columns[k] for own in parts]) for k in first.columns},
            sources={k: Sources.joined([own.sources[k] for own in parts]) for k in first.sources},
            orders=list(dict.fromkeys(order for own in parts for order in own.orders)),
        )


@dataclass(frozen=True)
class FieldReader:
    """Reads the fields that have these keys."""

    columns: Sequence[str]
    sources: Sequence[str]
    given: GivenFields

    def read(self, part: Part, lengths: np.ndarray) -> Documents:
        given = set(map(column_key, self.given.values))
        stored = {name: own for name, own in part.orders.items() if column_key(name) not in given}
        orders = {column_key(name): own for name, own in {**stored, **self.given.orders}.items()}
        return Documents(
            positions=part.positions,
            lengths=lengths,
            columns={key: Column.of(self._values(part, key)) for key in self.columns},
            sources={key: self._sources(part, key) for key in self.sources},
            orders=[(key, tuple(orders[key])) for key in self.columns if key in orders],
        )

    def names_in(self, part: Part) -> list[str]:
        return list(dict.fromkeys([*part.field_names, *self.given.values]))

    def _name(self, part: Part, key: str) -> str | None:
        """The name that the field has in these documents, if they have it."""
        names = {column_key(name): name for name in self.names_in(part)}
        if key == DATE and key not in names:  # Whatever the dates are called, `date` means them.
            return names.get(column_key(part.lens.date_field))
        return names.get(key)

    def _sources(self, part: Part, key: str) -> Sources:
        """Nearly all questions have the same sources, and authors are slow to read."""

        def read() -> Sources:
            return Sources.of(self._values(part, key))

        name = self._name(part, key)
        if name is None or name in self.given.values:
            return read()
        return part.kept(f"sources-{keyed_hash(name, part.lens.date_field):x}", Sources, read)

    def _values(self, part: Part, key: str) -> list[Any]:
        name = self._name(part, key)
        if name is None:
            id_field = part.lens.model.reading.get("id_field", "id")
            return part.ids if key in ("id", column_key(id_field)) else [None] * len(part)
        if name not in self.given.values:
            return part.field(name)
        given = self.given.values[name]
        # A field that is too short is refused once all documents have been counted.
        return [given[at] if at < len(given) else None for at in part.positions.tolist()]
