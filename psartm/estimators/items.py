"""X as a series of documents: texts, token lists, or records such as the rows of a data frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice
from numbers import Real
from typing import Any, NamedTuple

from psartm.ingest.document import Document, bag_of
from psartm.ingest.header import heading
from psartm.ingest.readers.records import Record, documents_from, key_of
from psartm.ingest.reading import Reading
from psartm.ingest.values import plain
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError

RECORDS_AHEAD = 10_000  # So many records show which fields hold lists.


class Row(dict[str, Any]):
    """A row of a data frame. It is a record even if it holds nothing but numbers and NaN."""


class Items(NamedTuple):
    """Documents in memory. Records take the same path as the rows of a file."""

    items: Iterable[Any]
    in_cells: bool = False  # Whether they are a frame's rows, where a string may list tags.

    def documents(
        self, reading: Reading, main: str | None = None, tags: str | None = None
    ) -> Iterator[Document]:
        """`main` is the main modality of the model, if there is one yet.

        Without a model, the field `tags` is a modality even if no option names it.
        """
        for are_records, run in groupby(enumerate(self.items), lambda item: is_record(item[1])):
            if are_records:
                yield from self._of_records(run, reading, main, tags)
            else:
                yield from (_document(index, item) for index, item in run)

    def _of_records(
        self,
        records: Iterator[tuple[int, Record]],
        reading: Reading,
        main: str | None,
        tags: str | None,
    ) -> Iterator[Document]:
        start = list(islice(records, RECORDS_AHEAD))
        sample = [record for _, record in start]
        if main is None:
            reading = _with_unnamed_modalities(reading, sample, tags)
        _check_fields(sample, reading, main)
        filled = (
            (
                index,
                {**{f: None for f in reading.text_fields if key_of(record, f) is None}, **record},
            )
            for index, record in chain(start, records)
        )
        return documents_from(filled, reading, _error_at, in_cells=self.in_cells)


def is_record(item: Any) -> bool:
    """A mapping that holds only numbers is not one, but the counts of tokens."""
    if isinstance(item, Row) or not isinstance(item, Mapping):
        return isinstance(item, Row)
    return not all(isinstance(value, Real) for value in item.values())


def _document(index: int, item: Any) -> Document:
    if isinstance(item, str):
        return Document(text=item)
    if isinstance(item, bytes):
        raise _error_at(index, "it is bytes. Decode it first")
    if not isinstance(item, Iterable) and plain(item) is None:
        return Document()
    try:
        return Document({UNNAMED: bag_of(item)})
    except ValueError as error:
        raise _error_at(index, error) from error


def _with_unnamed_modalities(
    reading: Reading, sample: Sequence[Record], tags: str | None
) -> Reading:
    """If no option names a field, each field that holds lists is a modality."""
    found = [tags] if tags and any(key_of(record, tags) is not None for record in sample) else []
    if reading.text_fields == ("text",) and not reading.modality_fields:
        found += _fields_holding(list | dict, sample, reading)
    fields = {heading(name): name for name in reversed([*reading.modality_fields, *found])}
    return replace(reading, modality_fields=tuple(reversed(fields.values())))


def _check_fields(sample: Sequence[Record], reading: Reading, main: str | None) -> None:
    """Refuse records whose text would be left out, because it is in a field of another name."""
    present = {str(name): None for record in sample for name in record}
    strings = _fields_holding(str, sample, reading)
    if main is None:
        needs_text = bool(
            strings or reading.text_fields != ("text",) or not reading.modality_fields
        )
    else:
        needs_text = main not in reading.modality_fields or key_of(present, main) is None
    for field in *(reading.text_fields if needs_text else ()), *reading.required:
        if key_of(present, field) is None:
            fault = (
                f"X has no field {field!r}. Its fields are {', '.join(map(repr, present)):.300}."
            )
            if field in reading.text_fields and strings:
                fault += (
                    f" If {strings[0]!r} holds the texts, give input_options="
                    f"{{'text_field': {strings[0]!r}}}. If the other columns are counts of words, "
                    "make it the index."
                )
            raise InputError(fault)


def _fields_holding(kind: Any, sample: Sequence[Record], reading: Reading) -> list[str]:
    """Those with a value of this kind, among the fields that the reading does not use."""
    used = (
        *reading.text_fields,
        reading.id_field,
        reading.date_field or "",
        *reading.modality_fields,
    )
    named = set(map(heading, used))
    found = {
        str(name): None
        for record in sample
        for name, value in record.items()
        if isinstance(plain(value), kind)
    }
    return [name for name in found if heading(name) not in named]


def _error_at(index: int, cause: object) -> InputError:
    return InputError(f"X[{index}]: {cause}.")
