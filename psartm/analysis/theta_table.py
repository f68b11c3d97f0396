"""Theta with the documents' metadata, as one table with the same columns in every row."""

import json
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from psartm.analysis.collection import Part
from psartm.analysis.field_choice import FieldChoice
from psartm.analysis.metadata import fields_of
from psartm.storage.model import Model
from psartm.util.atomic import errors_naming

PREFIX = "metadata."  # A field gets it if another column has the field's name.
# Besides the id and the flags, these are taken in an npz file, or by the function that writes one.
_TAKEN = {"id", "flags", "values", "topics", "file", "allow_pickle"}
_EXACT = 2**53  # A float holds every integer below this.


class Column(NamedTuple):
    """Some values of one field. Any of them may be None."""

    kind: type  # bool, int, float, str, or list for lists of strings. It is the same in all rows.
    values: list[Any]

    def cells(self) -> list[Any]:
        """The values as the cells of a table. Tags are divided as an import divides them."""
        if self.kind is not list:
            return ["" if value is None else value for value in self.values]
        return ["; ".join(tags or ()) for tags in self.values]


class Rows(NamedTuple):
    """Some rows of a table that has a column for each topic."""

    keys: dict[str, list[str]]  # The columns of text that every such table has.
    values: np.ndarray  # (rows, T)
    metadata: Mapping[str, Column] = {}


def theta_table(
    model: Model, parts: Iterable[Part], choice: FieldChoice, date_field: str | None
) -> Iterator[Rows]:
    """The rows of theta, with each chosen field that any document has."""
    blocks = (
        (_theta_rows(part), choice.among(fields_of(part.chunk, model, date_field)))
        for part in parts
    )
    if choice.is_empty:
        return (rows for rows, _ in blocks)
    return _with_fields(blocks, choice, taken={*_TAKEN, *model.titles})


def _theta_rows(part: Part) -> Rows:
    ids = [label.id for label in part.labels]
    return Rows({"id": ids, "flags": part.thetas.flags.tolist()}, part.thetas.values)


def _with_fields(
    blocks: Iterable[tuple[Rows, dict[str, list[Any]]]], choice: FieldChoice, taken: set[str]
) -> Iterator[Rows]:
    """The last document may bring a new field or type, so all rows wait in a temporary file."""
    kinds: dict[str, set[type]] = {}
    with errors_naming(Path(tempfile.gettempdir())), tempfile.TemporaryFile() as file:
        for rows, fields in blocks:
            for name, values in fields.items():
                kinds.setdefault(name, set()).update(_kind(v) for v in values if v is not None)
            file.write(json.dumps([rows.keys, fields]).encode() + b"\n")
            np.save(file, rows.values)
        choice.check_found()
        titles = _titles(kinds, taken)
        file.seek(0)
        while line := file.readline():
            keys, fields = json.loads(line)
            values = np.load(file)
            nothing = [None] * len(values)
            columns = {titles[n]: _column(fields.get(n, nothing), own) for n, own in kinds.items()}
            yield Rows(keys, values, columns)


def _kind(value: Any) -> type:
    """`object` stands for a value that only its JSON text can hold in a table."""
    if isinstance(value, list):
        return list if all(isinstance(item, str) for item in value) else object
    is_plain = not isinstance(value, dict | int) or (isinstance(value, int) and abs(value) < _EXACT)
    return type(value) if is_plain else object


def _column(values: list[Any], kinds: set[type]) -> Column:
    """The values of a field in which all documents together hold these kinds."""
    if kinds == {int, float}:
        return Column(float, values)
    if len(kinds) == 1 and object not in kinds:
        return Column(next(iter(kinds)), values)
    texts = (v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values)
    return Column(str, list(texts))


def _titles(names: Collection[str], taken: set[str]) -> dict[str, str]:
    titles: dict[str, str] = {}
    for name in names:
        title = name
        while title in taken or (title != name and title in names):
            title = PREFIX + title
        taken.add(title)
        titles[name] = title
    return titles
