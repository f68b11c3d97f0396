"""Turning lines of JSON into columns, a field at a time.

This takes only the usual case: texts that are strings, and tags that are spelled as they will be
stored. It gives what `RecordReader` gives, which takes any other case and words the errors.
"""

import json
from contextlib import suppress

import numpy as np

from psartm.ingest.columns import Columns
from psartm.ingest.document import Bags
from psartm.ingest.records.dates import DateStyle, iso_date
from psartm.ingest.records.values import json_value
from psartm.ingest.sheets.table import column_key
from psartm.kernels import json_lines as j
from psartm.kernels.spelling import UNSETTLED, are_rising, spellings_of
from psartm.kernels.splitting import Numbered
from psartm.kernels.strings import Strings
from psartm.storage.card_arrays import CardArrays, Metadata, in_json
from psartm.util.input_options import InputOptions
from psartm.util.iterables import starts_of
from psartm.util.text import MAX_TOKEN, are_canonical, settled_characters

_SCALARS = [j.STRING, j.INTEGER, j.NULL]
_ABSENT = np.array([0, 0, 0, 0, j.NULL, 0, 0], np.int32)  # The cell of a field that a record lacks.


class _UnusualError(ValueError):
    """The lines are left to `RecordReader`."""


def json_columns(lines: bytes, options: InputOptions, style: DateStyle) -> Columns | None:
    """`lines` is valid UTF-8 in which each line ends with a line feed."""
    is_unusual = options.vector_field or options.word_order or options.dotted_fields
    if is_unusual or not (members := j.members_of(lines)):
        return None
    with suppress(ValueError, RecursionError):
        return _Records(members, options).columns(style)
    return None


class _Records:
    """The cells of D records. Each field that an option names is taken out of the metadata."""

    def __init__(self, members: j.Members, options: InputOptions) -> None:
        self._members = members
        self._options = options
        self._n_records = len(members.indptr) - 1
        self._owners = np.repeat(np.arange(self._n_records), np.diff(members.indptr))
        names, self._fields = members.decoded(members.cells[:, : j.START]).numbered()
        self._names = list(names)
        if not np.diff(np.sort(self._owners * len(names) + self._fields)).all():
            raise _UnusualError
        self._is_taken = np.zeros(len(names), bool)
        self._given: list[tuple[str, np.ndarray, Strings]] = []

    def columns(self, style: DateStyle) -> Columns:
        texts = self._texts()
        ids, unnamed = self._ids()
        dates = self._dates(style)
        bags = {field: self._bags(field) for field in self._options.modality_fields}
        cards = CardArrays(
            positions=np.arange(self._n_records),
            ids=ids,
            metadata=self._metadata(),
            dates=dates,
            snippets=Strings.blank(self._n_records),
        )
        return Columns(texts, bags, cards, unnamed)

    def _take(self, field: str, kinds: list[int], is_required: bool = False) -> np.ndarray:
        """Each record's cell of a field. All must spell its name alike, and have these kinds."""
        key = column_key(field)
        numbers = [number for number, name in enumerate(self._names) if column_key(name) == key]
        chosen = np.flatnonzero(np.isin(self._fields, numbers))
        column = np.tile(_ABSENT, (self._n_records, 1))
        column[self._owners[chosen]] = self._members.cells[chosen]
        self._is_taken[numbers] = True
        is_missing = is_required and len(chosen) < self._n_records
        if len(numbers) > 1 or is_missing or not np.isin(column[:, j.KIND], kinds).all():
            raise _UnusualError
        return column

    def _texts(self) -> Strings:
        fields = self._options.text_field
        kinds = _SCALARS if len(fields) == 1 else [j.STRING]
        spans = [_spans(self._take(field, kinds, is_required=True)) for field in fields]
        return self._members.decoded(np.hstack(spans).reshape(-1, 2), len(fields))

    def _ids(self) -> tuple[Strings, np.ndarray]:
        """The ids, and the records that have none."""
        field = self._options.id_field
        column = self._take(field, _SCALARS, field in self._options.required_fields)
        ids = self._members.decoded(_spans(column))
        if any(name.isspace() for name in ids.take(np.flatnonzero(~_is_visible(ids.initials)))):
            raise _UnusualError
        return ids, np.flatnonzero(np.diff(ids.starts) == 1)

    def _dates(self, style: DateStyle) -> Strings:
        options = self._options
        if not options.date_field:
            return Strings.blank(self._n_records)
        column = self._take(options.date_field, _SCALARS)
        texts, numbers = self._members.decoded(_spans(column)).numbered()
        return Strings.of(iso_date(text, options.date_format, style) for text in texts).take(
            numbers
        )

    def _bags(self, field: str) -> Bags:
        """This also notes the tags that the counts will not tell, for the metadata."""
        column = self._take(field, [*_SCALARS, j.STRINGS])
        kinds = column[:, j.KIND]
        if self._options.separator and (kinds == j.STRING).any():
            raise _UnusualError
        sizes = column[:, j.END_ITEM] - column[:, j.FIRST_ITEM]
        sizes[(kinds == j.STRING) & (column[:, j.STOP] - column[:, j.START] == len('""'))] = 0
        indptr = starts_of(sizes)
        items = np.repeat(column[:, j.FIRST_ITEM] - indptr[:-1], sizes) + np.arange(indptr[-1])
        tags = self._members.decoded(self._members.items[items])
        tokens, numbers = tags.numbered()
        _check_spelling(tokens)
        is_given = sizes > 0 if self._options.may_drop(field) else ~are_rising(tags, indptr)
        lists = np.flatnonzero(is_given & (kinds == j.STRINGS))
        self._given.append((field, lists, self._as_written(column[lists])))
        singles = np.flatnonzero(is_given & (kinds != j.STRINGS))
        if singles.size:
            listed = in_json([[token] for token in tokens])
            self._given.append((field, singles, listed.take(numbers[indptr[singles]])))
        return Bags(Numbered(tokens, indptr, numbers), np.ones(len(numbers)))

    def _metadata(self) -> Metadata:
        kept = np.flatnonzero(~self._is_taken[self._fields])
        cells = self._members.cells[kept]
        written = self._as_written(cells)
        others = np.flatnonzero(cells[:, j.KIND] == j.OTHER)
        checked = in_json([json_value(json.loads(text)) for text in written.take(others)])
        numbers = {name: number for number, name in enumerate(self._names)}
        owners = [self._owners[kept]]
        fields = [self._fields[kept]]
        values = [written.replaced(others, checked)]
        for field, records, tags in self._given:
            owners.append(records)
            fields.append(np.full(len(records), numbers.setdefault(field, len(numbers)), np.int32))
            values.append(tags)
        order = np.argsort(np.concatenate(owners), kind="stable")
        return Metadata(
            names=list(numbers),
            indptr=starts_of(np.bincount(np.concatenate(owners), minlength=self._n_records)),
            fields=np.concatenate(fields)[order],
            values=Strings.joined(values).take(order),
        )

    def _as_written(self, cells: np.ndarray) -> Strings:
        return Strings.of_spans(self._members.content, cells[:, j.START], cells[:, j.STOP])


def _spans(column: np.ndarray) -> np.ndarray:
    """(D, 2): where the text of each scalar stands. That of a null is empty."""
    spans = column[:, [j.START, j.STOP]]
    spans[column[:, j.KIND] == j.STRING] += np.array([1, -1], np.int32)
    spans[column[:, j.KIND] == j.NULL] = 0
    return spans


def _is_visible(characters: np.ndarray) -> np.ndarray:
    """Whether each byte is a character of ASCII that is no white space."""
    return (characters > ord(" ")) & (characters < 0x80)


def _check_spelling(tokens: Strings) -> None:
    sizes = np.diff(tokens.starts) - 1
    is_plain = _is_visible(tokens.initials) & _is_visible(tokens.content[tokens.starts[1:] - 2])
    is_plain &= (sizes <= MAX_TOKEN) & (spellings_of(tokens, settled_characters()) != UNSETTLED)
    if not (sizes.all() and are_canonical(list(tokens.take(np.flatnonzero(~is_plain))))):
        raise _UnusualError
