"""X as a series of documents: texts, token lists, or records such as the rows of a data frame."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, groupby, islice
from numbers import Real
from typing import Any, NamedTuple

from psartm.estimators.frames import ids_in
from psartm.estimators.vectors import is_of_floats
from psartm.ingest.document import Document, bag_of
from psartm.ingest.records import Record, documents_from, key_of, with_nested
from psartm.ingest.records.values import in_hexadecimal, is_binary, json_value
from psartm.ingest.sheets.table import column_key
from psartm.storage.orders import NO_ORDERS, Orders
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

RECORDS_AHEAD = 10_000  # The fields that hold lists are found in this many records.


class Row(dict[str, Any]):
    """A row of a data frame. It is a record even if it holds nothing but numbers and NaN."""


class Items(NamedTuple):
    """Documents in memory. Records among them are read like the rows of a file."""

    items: Iterable[Any]
    in_cells: bool = False  # Whether they are a frame's rows, where a string may list tags.
    orders: Orders = NO_ORDERS
    index: Any = None  # The index of the pandas object that the items come from.

    def documents(
        self, options: InputOptions, main: str | None = None, tag_field: str | None = None
    ) -> Iterator[Document]:
        """The items as documents. `main` is the model's main modality, if there is a model yet.

        Without a model, the field `tag_field` is a modality even if no option names it.
        """
        documents = self._without_index(options, main, tag_field)
        ids = ids_in(self.index, options.id_field)
        if ids is None:
            return documents
        pairs = zip(documents, ids, strict=True)
        return (own._replace(id=name) if own.id is None else own for own, name in pairs)

    def _without_index(
        self, options: InputOptions, main: str | None, tag_field: str | None
    ) -> Iterator[Document]:
        for are_records, run in groupby(enumerate(self.items), lambda item: is_record(item[1])):
            if are_records:
                yield from self._of_records(run, options, main, tag_field)
            else:
                yield from (_document(index, item) for index, item in run)

    def _of_records(
        self,
        records: Iterator[tuple[int, Record]],
        options: InputOptions,
        main: str | None,
        tag_field: str | None,
    ) -> Iterator[Document]:
        if options.dotted_fields:
            records = ((index, with_nested(record, options)) for index, record in records)
        start = list(islice(records, RECORDS_AHEAD))
        sample = [record for _, record in start]
        if main is None:
            options = _with_unnamed_modalities(options, sample, tag_field)
        _check_fields(sample, options, main)
        filled = ((index, _with_texts(record, options)) for index, record in chain(start, records))
        key = key_of(sample[0], options.id_field)
        if key is not None and any(is_binary(record.get(key)) for record in sample):
            filled = ((index, _with_hexadecimal(record, key)) for index, record in filled)
        return documents_from(filled, options, _error_at, in_cells=self.in_cells)


def is_record(item: Any) -> bool:
    """Whether an item is a record. A mapping that holds only numbers counts tokens instead."""
    if isinstance(item, Row) or not isinstance(item, Mapping):
        return isinstance(item, Row)
    return not all(isinstance(value, Real) for value in item.values())


def _document(index: int, item: Any) -> Document:
    if isinstance(item, str):
        return Document(text=item)
    if isinstance(item, bytes):
        raise _error_at(index, "it is bytes. Decode it first")
    if not isinstance(item, Iterable) and json_value(item) is None:
        return Document()
    try:
        return Document({UNNAMED: bag_of(item)})
    except ValueError as error:
        raise _error_at(index, error) from error


def _with_texts(record: Record, options: InputOptions) -> Record:
    """The record with None in each text field that it lacks."""
    return {**{name: None for name in options.text_field if key_of(record, name) is None}, **record}


def _with_hexadecimal(record: Record, key: Any) -> Record:
    return {**record, key: in_hexadecimal(record.get(key))}


def _with_unnamed_modalities(
    options: InputOptions, sample: Sequence[Record], tag_field: str | None
) -> InputOptions:
    """Add `tag_field` as a modality, and each field of lists if no option names a field."""
    found = []
    if tag_field and any(key_of(record, tag_field) is not None for record in sample):
        found.append(tag_field)
    if options.text_field == ("text",) and not options.modality_fields:
        found += _fields_holding(partial(_holds_tags, options), sample, options)
    fields = {column_key(name): name for name in reversed([*options.modality_fields, *found])}
    return options.changed(modality_fields=tuple(reversed(fields.values())))


def _check_fields(sample: Sequence[Record], options: InputOptions, main: str | None) -> None:
    """Refuse records whose text would be left out, because it is in a field of another name."""
    present = {str(name): None for record in sample for name in record}
    strings = _fields_holding(lambda value: isinstance(value, str), sample, options)
    if main is None:
        needs_text = strings or options.text_field != ("text",) or not options.modality_fields
    else:
        needs_text = main not in options.modality_fields or key_of(present, main) is None
    for field in *(options.text_field if needs_text else ()), *options.required_fields:
        if key_of(present, field) is None:
            names = ", ".join(map(repr, present))
            message = f"X has no field {field!r}. Its fields are {names:.300}."
            if field in options.text_field and strings:
                message += (
                    f" If {strings[0]!r} holds the texts, give input_options="
                    f"{{'text_field': {strings[0]!r}}}. If the other columns are counts of words, "
                    "make it the index."
                )
            raise InputError(message)


def _holds_tags(options: InputOptions, value: Any) -> bool:
    if options.has_given_vectors or options.vector_field or options.embed:
        return isinstance(value, list | dict) and not is_of_floats(value)
    return isinstance(value, list | dict)


def _fields_holding(
    is_of_kind: Callable[[Any], bool], sample: Sequence[Record], options: InputOptions
) -> list[str]:
    """The fields that no option uses, and that hold a value of this kind."""
    used = *options.text_field, options.id_field, options.date_field or "", *options.modality_fields
    named = set(map(column_key, [*used, options.vector_field or ""]))
    present = {name for record in sample for name in record}
    others = {name for name in present if column_key(str(name)) not in named}
    found = {
        str(name): None
        for record in sample
        for name, value in record.items()
        if name in others and is_of_kind(json_value(value))
    }
    return list(found)


def _error_at(index: int, cause: object) -> InputError:
    return InputError(f"X[{index}]: {cause}.")
