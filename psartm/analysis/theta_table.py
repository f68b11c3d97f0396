"""Theta with the documents' fields, as a table in the order of the input.

The table is wide, with a column for each topic, or long, with a row for each of a document's
largest topics.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from collections.abc import Collection as Names
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from psartm.analysis.collection import Collection
from psartm.analysis.field_choice import FieldChoice
from psartm.analysis.ordering import Columns, in_input_order
from psartm.analysis.parts import Part
from psartm.analysis.table_files import BLOCK_VALUES, Column, Table, TableBlock
from psartm.analysis.themes import Themes
from psartm.models.inference import FLAGS, NO_KNOWN_WORDS, SparseThetas, dense_thetas
from psartm.storage.model import Topics, titles_of
from psartm.storage.spool import Saved
from psartm.tables.table import Packed
from psartm.util.iterables import lengths_of, starts_of

PREFIX = "metadata."  # A field gets it if another column has the field's name.
LONG_TITLES = ["topic", "share", "length"]
DIGITS = 7
MOST_ROWS = 2**16  # In a block.
# Besides the id and the flags, these are taken in an npz file, or by the function that writes one.
_TAKEN = {"id", "flags", "values", "topics", "file", "allow_pickle"}
_EXACT = 2**53  # A float holds every integer below this.


class _Field(NamedTuple):
    """The key of a field among the other columns, whatever its name is."""

    name: str


class _Summary(NamedTuple):
    """What must be known of all documents before the first row is written."""

    flags: Counter[str]
    field_names: list[str]
    kinds: dict[str, set[type]]  # Those of each chosen field's values.


class ThetaTable(NamedTuple):
    table: Table
    flags: Counter[str]  # The number of documents with each flag, or with none.


@contextmanager
def theta_table(
    documents: Collection,
    near: Path,
    *,
    choice: FieldChoice | None = None,
    top: int | None = None,
    words_only: bool = False,
    themes: Themes | None = None,
) -> Iterator[ThetaTable]:
    """With `top`, the table is long. It waits in the folder `near`."""
    model = themes.model if themes else documents.model
    noun = "theme" if themes else "topic"
    choice = choice or FieldChoice()
    titles = [noun, *LONG_TITLES[1:]] if top else titles_of(noun, model.names)
    fit = partial(_thetas, words_only, themes.mixing if themes else None)
    size = MOST_ROWS // min(top, model.n_topics) if top else BLOCK_VALUES // model.n_topics
    with in_input_order(
        documents,
        partial(_columns_of, choice, top, fit, model.topics),
        partial(_summary, choice),
        block_size=min(size, MOST_ROWS),
        near=near,
    ) as (blocks, summaries):
        flags = Counter[str]()
        kinds: dict[str, set[type]] = {}
        for summary in summaries:
            flags += summary.flags
            choice.note(summary.field_names)
            for name, own in summary.kinds.items():
                kinds.setdefault(name, set()).update(own)
        names = _titles(kinds, {*_TAKEN, *titles})
        rows_of = partial(_rows, model.topics, bool(top), kinds, names)
        header = ["id", *titles, "flags", *names.values()]
        yield ThetaTable(Table(header, titles, blocks, rows_of, DIGITS, is_long=bool(top)), flags)


def long_columns(
    documents: Collection, top: int, themes: Themes | None = None
) -> dict[str, np.ndarray]:
    """The long table, in memory."""
    with (
        documents.runner.scratch() as near,
        theta_table(documents, near, top=top, themes=themes) as found,
    ):
        blocks = [found.table.rows_of(block, False) for block in found.table.blocks]
    nothing = np.empty((0, len(LONG_TITLES)), np.float32)
    values = np.concatenate([nothing, *(block.values for block in blocks)])
    columns = dict(zip(found.table.titles, values.T, strict=True))
    for name in "id", "flags":
        texts = (text for block in blocks for text in block.by_row(block.keys[name]))
        columns[name] = np.array(list(texts), object)
    return {name: columns[name] for name in found.table.header}


def _thetas(words_only: bool, mixing: sparse.csr_array | None, part: Part) -> SparseThetas:
    thetas = part.thetas(words_only=words_only)
    if mixing is None:
        return thetas
    return thetas._replace(
        own=Packed.of(sparse.csr_array(thetas.own.matrix() @ mixing).sorted_indices())
    )


def _columns_of(
    choice: FieldChoice,
    top: int | None,
    fit: Callable[[Part], SparseThetas],
    topics: Topics,
    part: Part,
) -> Columns:
    thetas = fit(part)
    named: dict[Any, Any] = {"id": part.ids, **thetas._asdict()}
    if top:
        named["own"] = _largest(thetas, topics, top)
        named["length"] = part.lengths
    if not choice.is_empty:
        for name in filter(choice.is_chosen, part.field_names):
            named[_Field(name)] = part.field(name)
    return Columns(len(part), named)


def _largest(thetas: SparseThetas, topics: Topics, n: int) -> Packed:
    """Theta in each document's n largest topics, the largest first."""
    found = _contenders(thetas, topics, n)
    owners = np.arange(len(found)).repeat(lengths_of(found.starts))
    # Positive floats are in the same order as their bits, so one sort of integers does it.
    order = np.argsort((owners << 32) - np.abs(found.values).view(np.int32), kind="stable")
    ranked = Packed(found.starts, found.topics[order], found.values[order], found.width)
    return ranked.only(np.arange(len(order)) - found.starts[owners] < n)


def _contenders(thetas: SparseThetas, topics: Topics, n: int) -> Packed:
    """Theta in each document's own topics, and in the n with the largest priors.

    A document without a known word has no topics.
    """
    prior = np.maximum(topics.prior, 0).astype(np.float32)
    rest = np.maximum(thetas.rest, 0) * (FLAGS[thetas.flags] != NO_KNOWN_WORDS)
    own = thetas.own.matrix()
    own.data = rest.repeat(lengths_of(own.indptr)) * prior[own.indices] + own.data
    prior[np.argsort(-prior, kind="stable")[n:]] = 0
    from_prior = sparse.csr_array(rest[:, None]) @ sparse.csr_array(prior[None])
    from_prior.sort_indices()
    return Packed.of(own.maximum(from_prior))


def _summary(choice: FieldChoice, parts: list[Part], columns: Columns) -> _Summary:
    counts = np.bincount(columns["flags"], minlength=len(FLAGS))
    names = [] if choice.is_empty else [name for part in parts for name in part.field_names]
    fields = (key for key in columns.named if isinstance(key, _Field))
    return _Summary(
        flags=Counter(dict(zip(FLAGS.tolist(), counts.tolist(), strict=True))),
        field_names=list(dict.fromkeys(names)),
        kinds={key.name: _kinds(columns[key]) for key in fields},
    )


def _rows(
    topics: Topics,
    is_long: bool,
    kinds: dict[str, set[type]],
    titles: dict[str, str],
    block: Saved[Columns],
    by_column: bool,
) -> TableBlock:
    columns = block.load()
    documents = None
    if is_long:
        values, documents = _long_values(columns["own"], columns["length"])
    else:
        thetas = SparseThetas._make(columns[name] for name in SparseThetas._fields)
        values = dense_thetas(thetas, topics, by_column=by_column)
    fields = {titles[name]: _column(columns[_Field(name)], own) for name, own in kinds.items()}
    keys = {"id": columns["id"], "flags": FLAGS[columns["flags"]].tolist()}
    return TableBlock(keys, values, fields, documents)


def _long_values(largest: Packed, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of each row, and its document. One without a topic gets a row without one."""
    n_topics = lengths_of(largest.starts)
    n_rows = np.maximum(n_topics, 1)
    documents = np.arange(len(lengths)).repeat(n_rows)
    values = np.full((starts_of(n_rows)[-1], len(LONG_TITLES)), np.nan, np.float32)
    is_filled = n_topics[documents] > 0
    values[is_filled, 0] = largest.topics
    values[is_filled, 1] = largest.values
    values[:, 2] = lengths[documents]
    return values, documents


def _kinds(values: list[Any]) -> set[type]:
    """`object` stands for a value that only its JSON text can hold in a table."""
    kinds = set(map(type, values)) - {type(None)}
    items = chain.from_iterable(own for own in values if type(own) is list)
    if dict in kinds or (list in kinds and set(map(type, items)) - {str}):
        return {object}
    if int in kinds and any(type(own) is int and abs(own) >= _EXACT for own in values):
        return {object}
    return kinds


def _column(values: list[Any], kinds: set[type]) -> Column:
    """The values of a field in which all documents together hold these kinds."""
    if kinds == {int, float}:
        return Column(float, values)
    if len(kinds) == 1 and object not in kinds:
        return Column(next(iter(kinds)), values)
    texts = (v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values)
    return Column(str, list(texts))


def _titles(names: Names[str], taken: set[str]) -> dict[str, str]:
    titles: dict[str, str] = {}
    for name in names:
        title = name
        while title in taken or (title != name and title in names):
            title = PREFIX + title
        taken.add(title)
        titles[name] = title
    return titles
