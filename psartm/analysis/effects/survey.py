"""One reading of the documents, from which the effects of several fields can be estimated."""

from collections.abc import Sequence
from contextlib import suppress
from math import isqrt
from typing import Self

import numpy as np
from scipy import sparse

from psartm.analysis.effects import regression
from psartm.analysis.effects.counting import Counted
from psartm.analysis.effects.fields import Field, Levels
from psartm.analysis.effects.result import Effects
from psartm.analysis.effects.spool import MatrixSpool
from psartm.analysis.metadata import DATE, date_field_of, fields_of
from psartm.ingest.sheets.table import column_key
from psartm.storage.model import Model
from psartm.util.errors import InputError
from psartm.util.periods import Period


class Survey:
    """Keeps some fields of all documents in memory, and their tokens by topic on disk."""

    def __init__(self, model: Model, names: Sequence[str], date_field: str | None = None) -> None:
        """`date_field` is the name of the dates, if it is not that in the model's documents."""
        self._model, self._tokens, self._bias = model, MatrixSpool(), MatrixSpool()
        self._date_field = date_field_of(model, date_field)
        self._fields = {column_key(name): Field(name) for name in names}
        self._lengths: list[np.ndarray] = []
        self._others: list[str] = []  # The fields that the first documents have, for an error.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tokens.close()
        self._bias.close()

    def add(self, counted: Counted) -> None:
        chunk, model, dates = counted.chunk, self._model, column_key(self._date_field)
        if not self._lengths:
            self._others = list(fields_of(chunk, model, self._date_field))
        wanted = {*self._fields, dates}
        found = fields_of(chunk, model, self._date_field, lambda name: column_key(name) in wanted)
        values = {column_key(name): own for name, own in found.items()}
        with suppress(KeyError):  # Whatever the dates are called, `date` means them too.
            values.setdefault(DATE, values[dates])
        for key, field in self._fields.items():
            field.add(values.get(key) or [None] * len(counted.lengths))
        self._lengths.append(counted.lengths)
        self._tokens.add(counted.tokens)
        self._bias.add(counted.bias)

    @property
    def n_documents(self) -> int:
        return sum(map(len, self._lengths))

    def field(self, name: str) -> Field:
        return self._fields[column_key(name)]

    def has(self, name: str) -> bool:
        """Whether any document has both this field and a known word."""
        return bool((self._have_words() & self.field(name).is_present).any())

    def levels(
        self,
        by: str,
        controls: Sequence[str] = (),
        period: Period | None = None,
        least: int | None = None,
    ) -> Levels:
        """The levels of a field, with the documents that have it, the controls and a known word.

        By default, neighbouring periods or numbers are pooled until they hold the square root of
        the number of documents. So a larger collection gets both more levels and surer ones.
        """
        used = self._have_words()
        for field in map(self.field, [by, *controls]):
            if not field.n_values:
                known = ", ".join(map(repr, self._others)) or "none"
                raise InputError(
                    f"No document has the field {field.name!r}. They have: {known:.300}."
                )
            used &= field.is_present
        if not used.any():
            names = " and ".join(map(repr, [by, *controls]))
            raise InputError(f"No document has both {names} and a word that the model knows.")
        return self.field(by).levels(used, least or isqrt(np.count_nonzero(used)), period)

    def effects(self, by: str, levels: Levels, controls: Sequence[str] = ()) -> Effects:
        """The topics' shares in the `levels` of the field `by`."""
        used = np.diff(levels.members.indptr) > 0
        columns = [self.field(name).columns(used) for name in controls]
        stacked = sparse.hstack([sparse.csr_array((len(used), 0)), *columns], format="csr")
        lengths = np.concatenate(self._lengths)
        fitted = regression.fit(levels, stacked, lengths, self._tokens, self._bias)
        return Effects(
            field=by,
            kind=self.field(by).kind,
            controls=controls,
            levels=levels.names,
            documents=levels.members.sum(axis=0),
            positions=levels.positions,
            shares=fitted.shares,
            slopes=fitted.slopes,
            p_values=fitted.p_values,
            n_used=int(used.sum()),
            n_read=len(used),
        )

    def _have_words(self) -> np.ndarray:
        if not self._lengths:
            raise InputError("The input is empty: there are no documents.")
        return np.concatenate(self._lengths) > 0
