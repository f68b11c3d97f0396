"""Choosing which values of a matrix are its counts, and which of its columns are words."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from psartm.ingest.matrices.annotated import MAIN, Annotated, Layer, Table
from psartm.ingest.matrices.tenx import TYPES
from psartm.storage.vocabulary import UNNAMED
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions
from psartm.util.messages import warn
from psartm.util.text import canonical

GENES = "Gene Expression"  # The type of feature that is read by default.


class Choice(NamedTuple):
    layer: Layer
    advice: str | None  # If fractions are to be refused, what the user can do about them.


class Words(NamedTuple):
    """The columns of one modality."""

    key: str
    columns: np.ndarray
    tokens: list[str]


def chosen_layer(matrix: Annotated, options: InputOptions) -> Choice:
    """A normalized matrix gives a model too, but a wrong one. So only a named layer may be one."""
    name = options.layer
    if name and name not in matrix.layers:
        present = ", ".join(matrix.layers)
        if name in options.required_of_matrix:
            raise InputError(f"{matrix.name} has no layer {name!r}. It has {present}.")
        if len(matrix.layers) > 1:
            warn(f"The model read the layer {name!r}, which {matrix.name} lacks. {MAIN} is read.")
        name = None
    if name:
        layer = matrix.layers[name]()
        if name != MAIN and not are_whole(layer.counts.sample()):
            warn(f"The layer {name!r} of {matrix.name} holds fractions. Is it normalized?")
        return Choice(layer, None)
    if MAIN not in matrix.layers:
        raise InputError(f"{matrix.name} has no matrix {MAIN}. {_other_layers(matrix)}")
    layer = matrix.layers[MAIN]()
    if matrix.has_weights:
        return Choice(layer, None)
    sample = layer.counts.sample()
    if (sample < 0).any():
        raise InputError(
            f"{matrix.name} holds negative values, so it is scaled and no counts. "
            f"{_other_layers(matrix)}"
        )
    advice = f"{_other_layers(matrix)} If the fractions are estimated counts, give --layer {MAIN}."
    refuse_fractions(matrix.name, sample, advice)
    return Choice(layer, advice)


def are_whole(values: np.ndarray) -> bool:
    return not _fractions(values).size


def refuse_fractions(name: str, values: np.ndarray, advice: str) -> None:
    fractions = _fractions(values)
    if fractions.size:
        raise InputError(
            f"{name} holds fractions such as {fractions[0]:.4g}, so it seems to be normalized. "
            f"{advice}"
        )


def _fractions(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return np.empty(0)
    return values[np.floor(values) < values]


def _other_layers(matrix: Annotated) -> str:
    flags = " or ".join(f"--layer {name}" for name in _layers_of_counts(matrix))
    return f"For the counts, give {flags}." if flags else "A topic model needs the raw counts."


def _layers_of_counts(matrix: Annotated) -> Iterator[str]:
    for name, layer in matrix.layers.items():
        with suppress(ValueError, InputError):
            if name != MAIN and are_whole(layer().counts.sample()):
                yield name


def chosen_words(name: str, table: Table, options: InputOptions) -> list[Words]:
    """The first type of feature gives the words. Each further one is a modality of its name."""
    tokens = _distinct(_names(name, table, options))
    types = np.array(table.fields[TYPES][:] if TYPES in table.fields else [], str)
    present = list(dict.fromkeys(types.tolist()))
    for wanted in options.feature_type:
        if wanted in options.required_of_matrix and wanted not in present:
            listed = _listed(present) or "no types"
            raise InputError(f"{name} has no features of the type {wanted!r}. It has {listed}.")
    if not present:
        return [Words(UNNAMED, np.arange(len(tokens)), tokens)]
    main, *others = options.feature_type or [_usual_type(name, present)]
    words = []
    for key, own in {UNNAMED: main, **{own: own for own in others if own != main}}.items():
        columns = np.flatnonzero(types == own)
        words.append(Words(key, columns, [tokens[column] for column in columns.tolist()]))
    return words


def _usual_type(name: str, present: list[str]) -> str:
    if len(present) == 1:
        return present[0]
    if GENES not in present:
        raise InputError(
            f"{name} has features of the types {_listed(present)}. Choose with --feature-type."
        )
    left_out = _listed(own for own in present if own != GENES)
    warn(f"Of {name}, only {GENES!r} is read, and not {left_out}. See --feature-type.")
    return GENES


def _listed(names: Iterable[str]) -> str:
    return f"{', '.join(map(repr, names)):.300}"


def _names(name: str, table: Table, options: InputOptions) -> list[str]:
    names = table.names
    field = options.word_field
    if field in table.fields:
        names = table.fields[str(field)]
    elif field in options.required_of_matrix:
        present = _listed(table.fields) or "none"
        raise InputError(f"The features of {name} have no field {field!r}. They have {present}.")
    elif field:
        warn(f"The features of {name} lack the model's field {field!r}. Their names are read.")
    assert names is not None
    texts = ("" if own is None else canonical(str(own)) for own in names[:])
    return [text or str(column) for column, text in enumerate(texts)]


def _distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets -1, -2 and so on, as from AnnData's `var_names_make_unique`."""
    taken = set(names)
    repeats = Counter[str]()
    distinct: dict[str, None] = {}
    for name in names:
        own = name
        while own in distinct or (own != name and own in taken):
            repeats[name] += 1
            own = f"{name}-{repeats[name]}"
        distinct[own] = None
    return list(distinct)
