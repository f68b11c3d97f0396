"""The fields of documents, under the names that they had in the input.

An import keeps a field in one of three places: as the date, as a modality such as the labels, or
among the rest of the metadata. A document's tags are in its metadata too, if the modality does not
tell them as they were given: a filter may have dropped some, or they were not in sorted order.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from psartm.storage.chunk import Chunk
from psartm.storage.model import Model
from psartm.storage.vocabulary import LANDMARKS

DATE = "date"


def date_field_of(model: Model, given: str | None = None) -> str:
    """The name of the dates: the given one, or else that in the model's own documents."""
    return given or model.reading.get("date_field") or DATE


def fields_of(
    chunk: Chunk,
    model: Model,
    date_field: str | None = None,
    is_wanted: Callable[[str], bool] = lambda _: True,
) -> dict[str, list[Any]]:
    """Each field's value in each document: None if it is missing, and a list for a modality."""
    names = dict.fromkeys(name for label in chunk.labels for name in label.metadata)
    fields: dict[str, list[Any]] = {}
    date_field = date_field_of(model, date_field)
    if is_wanted(date_field) and any(label.date for label in chunk.labels):
        fields[date_field] = [label.date or None for label in chunk.labels]
    first = 0
    for key, tokens in chunk.tokens:
        modality = model.vocabulary.modality_for(key)
        if key != LANDMARKS and modality != model.main_modality and is_wanted(modality):
            own = chunk.counts[:, first : first + len(tokens)]
            tags = [tokens[column] for column in own.indices.tolist()]
            given = (label.metadata.get(modality) for label in chunk.labels)
            fields[modality] = [
                listed if isinstance(listed, list) else sorted(tags[start:stop])
                for listed, (start, stop) in zip(given, pairwise(own.indptr.tolist()), strict=True)
            ]
        first += len(tokens)
    for name in filter(is_wanted, names):
        fields.setdefault(name, [label.metadata.get(name) for label in chunk.labels])
    return fields
