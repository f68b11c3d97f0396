"""X as a series of documents: texts, token lists, or records such as the rows of a data frame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from numbers import Real
from typing import Any, NamedTuple

from psartm.ingest.document import Document, bag_of
from psartm.ingest.records import Record, documents_from, key_of
from psartm.ingest.records.values import plain
from psartm.ingest.sheets.table import heading
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

RECORDS_AHEAD = 10_000  # So many records show which fields hold lists.


class Row(dict[str, Any]):
    """A row of a data frame. It is a record even if it holds nothing but numbers and NaN."""


class Items(NamedTuple):
    """Documents in memory. Records take the same path as the rows of a file."""

    items: Iterable[Any]
    in_cells: bool = False  # Whether they are a frame's rows, where a string may list tags.

    def documents(
        self, options: InputOptions, main: str | None = None, tag_field: str | None = None
    ) -> Iterator[Document]:
        """`main` is the main modality of the model, if there is one yet.

        Without a model, the field `tag_field` is a modality even if no option names it.
        """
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
        start = list(islice(records, RECORDS_AHEAD))
        sample = [record for _, record in start]
        if main is None:
            options = _with_unnamed_modalities(options, sample, tag_field)
        _check_fields(sample, options, main)
        filled = (
            (
                index,
                {**{f: None for f in options.text_field if key_of(record, f) is None}, **record},
            )
            for index, record in chain(start, records)
        )
        return documents_from(filled, options, _error_at, in_cells=self.in_cells)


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
    options: InputOptions, sample: Sequence[Record], tag_field: str | None
) -> InputOptions:
    """If no option names a field, each field that holds lists is a modality."""
    found = []
    if tag_field and any(key_of(record, tag_field) is not None for record in sample):
        found.append(tag_field)
    if options.text_field == ("text",) and not options.modality_fields:
        found += _fields_holding(list | dict, sample, options)
    fields = {heading(name): name for name in reversed([*options.modality_fields, *found])}
    return options.changed(modality_fields=tuple(reversed(fields.values())))


def _check_fields(sample: Sequence[Record], options: InputOptions, main: str | None) -> None:
    """Refuse records whose text would be left out, because it is in a field of another name."""
    present = {str(name): None for record in sample for name in record}
    strings = _fields_holding(str, sample, options)
    if main is None:
        needs_text = bool(strings or options.text_field != ("text",) or not options.modality_fields)
    else:
        needs_text = main not in options.modality_fields or key_of(present, main) is None
    for field in *(options.text_field if needs_text else ()), *options.required_fields:
        if key_of(present, field) is None:
            fault = (
                f"X has no field {field!r}. Its fields are {', '.join(map(repr, present)):.300}."
            )
            if field in options.text_field and strings:
                fault += (
                    f" If {strings[0]!r} holds the texts, give input_options="
                    f"{{'text_field': {strings[0]!r}}}. If the other columns are counts of words, "
                    "make it the index."
                )
            raise InputError(fault)


def _fields_holding(kind: Any, sample: Sequence[Record], options: InputOptions) -> list[str]:
    """Those with a value of this kind, among the fields that the reading does not use."""
    used = (
        *options.text_field,
        options.id_field,
        options.date_field or "",
        *options.modality_fields,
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
