"""One reading of the documents, from which the effects of several fields can be estimated."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from psartm.analysis.effects.counting import Counted
from psartm.analysis.effects.fields import Field
from psartm.analysis.effects.spool import MatrixSpool
from psartm.analysis.metadata import DATE, date_field_of, fields_of
from psartm.ingest.sheets.table import column_key
from psartm.models.families import author_modality
from psartm.storage.model import Model
from psartm.util.errors import InputError


class Survey:
    """Keeps some fields of all documents in memory, and their topics on disk.

    It always keeps the authors, because they are the documents' usual sources.
    """

    def __init__(self, model: Model, names: Sequence[str], date_field: str | None = None) -> None:
        """`date_field` is the name of the dates, if it is not that in the model's documents."""
        self.model = model
        self.authors = author_modality(model)
        self._shares = MatrixSpool()
        self._bias = MatrixSpool()
        self._date_field = date_field_of(model, date_field)
        self._fields = {column_key(name): Field(name) for name in [self.authors, *names]}
        self._lengths: list[np.ndarray] = []
        self._others: list[str] = []  # The fields that the first documents have, for an error.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._shares.close()
        self._bias.close()

    def add(self, counted: Counted) -> None:
        chunk = counted.chunk
        if not self._lengths:
            self._others = list(fields_of(chunk, self.model, self._date_field))
        dates = column_key(self._date_field)
        wanted = {*self._fields, dates}
        found = fields_of(chunk, self.model, self._date_field, lambda n: column_key(n) in wanted)
        values = {column_key(name): own for name, own in found.items()}
        if dates in values:  # Whatever the dates are called, `date` means them too.
            values.setdefault(DATE, values[dates])
        for name in "id", self.model.reading.get("id_field", "id"):
            values.setdefault(column_key(name), [label.id for label in chunk.labels])
        for name, order in chunk.orders.items():
            if field := self._fields.get(column_key(name)):
                field.add_order(order)
        for key, field in self._fields.items():
            field.add(values.get(key) or [None] * len(counted.lengths))
        self._lengths.append(counted.lengths)
        self._shares.add(counted.shares)
        self._bias.add(counted.bias)

    @property
    def n_documents(self) -> int:
        return sum(map(len, self._lengths))

    @property
    def lengths(self) -> np.ndarray:
        """(D,): each document's number of known words."""
        if not self._lengths:
            raise InputError("The input is empty: there are no documents.")
        return np.concatenate(self._lengths)

    def topics(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """The `shares` and the `bias` of `Counted`, for all documents."""
        return self._shares.matrix(), self._bias.matrix()

    def has(self, name: str) -> bool:
        """Whether any document has both this field and a known word."""
        return bool(self.lengths[self._fields[column_key(name)].firsts >= 0].any())

    def field(self, name: str) -> Field:
        field = self._fields[column_key(name)]
        if not field.texts:
            known = ", ".join(map(repr, self._others)) or "none"
            raise InputError(f"No document has the field {name!r}. They have: {known:.300}.")
        return field
