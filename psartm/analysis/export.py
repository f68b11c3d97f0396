"""Writing phi and theta in formats that other programs read."""

import filecmp
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from psartm.analysis.collection import Part
from psartm.analysis.field_choice import FieldChoice
from psartm.analysis.pyldavis import CIRCLES_FILE, circle_rows, pyldavis_arguments
from psartm.analysis.theta_csv import theta_lines
from psartm.analysis.theta_table import Column, Rows, theta_table
from psartm.storage.model import Model
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.spreadsheet import csv_bytes
from psartm.util.text import encodable

# An array of texts gives each the room of the longest, so an npz file holds no longer ones.
LONGEST_IN_NPZ = 200


def export(
    model: Model,
    parts: Iterable[Part] | None,
    kind: str,
    folder: Path,
    fields: FieldChoice,
    date_field: str | None = None,
) -> list[Path]:
    """Write the files, and return their paths. Theta is written only if `parts` is given."""
    writers: dict[str, Callable[[BinaryIO], object]]
    if kind == "pyldavis":
        if parts is None:
            raise InputError("pyLDAvis needs documents. Name them after the model.")
        lists = pyldavis_arguments(model, parts)
        writers = {
            "pyldavis.json": lambda file: file.write(_as_json(lists)),
            CIRCLES_FILE: lambda file: file.write(csv_bytes(circle_rows(model))),
        }
    else:
        write = {"csv": _csv, "parquet": _parquet, "npz": _npz}[kind]
        writers = {f"phi.{kind}": lambda file: write(file, model.titles, _phi(model))}
        if parts is not None:
            rows = theta_table(model, parts, fields, date_field)
            writers[f"theta.{kind}"] = lambda file: write(file, model.titles, rows)
    paths = {folder / name: write for name, write in writers.items()}
    _write_all(paths, folder)
    return list(paths)


def _write_all(writers: dict[Path, Callable[[BinaryIO], object]], folder: Path) -> None:
    """Write all of the files or none. No file is replaced by a different one.

    A kill between two renames leaves some of them, and the same export then completes the set.
    """
    new = [path for path in [folder, *writers] if not path.exists()]

    def refuse(path: Path) -> InputError:
        return InputError(f"{path} exists. Remove it, or choose another folder.")

    def check_same(path: Path, draft: Path) -> None:
        if path not in new and not filecmp.cmp(path, draft, shallow=False):
            raise refuse(path)

    if not new:
        raise refuse(next(iter(writers)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as drafts:
            for path in reversed(writers):  # Theta comes first, so bad input is found early.
                writers[path](drafts.enter_context(atomic_file(path, partial(check_same, path))))
    except BaseException:
        for path in reversed(new):
            with suppress(OSError):
                path.rmdir() if path == folder else path.unlink()
        raise


def _phi(model: Model) -> Iterator[Rows]:
    for modality in model.trained_modalities:
        for rows, values in model.phi.blocks(modality):
            tokens = [model.vocabulary.tokens[row] for row in rows]
            yield Rows({"token": tokens, "modality": [modality] * len(rows)}, values)


def _csv(file: BinaryIO, titles: list[str], blocks: Iterable[Rows]) -> None:
    for number, (keys, values, metadata) in enumerate(blocks):
        if "flags" in keys:  # Theta begins as the output of `transform` does.
            header, more = ["id", *titles, "flags", *metadata], map(Column.cells, metadata.values())
            lines = theta_lines(keys["id"], values, np.array(keys["flags"]), *more).content
        else:
            header, numbers = [*keys, *titles], b",%.9g" * len(titles) + b"\r\n"
            rows = zip(zip(*keys.values(), strict=True), values.tolist(), strict=True)
            lines = b"".join(csv_bytes([own])[:-2] + numbers % tuple(row) for own, row in rows)
        file.write(csv_bytes([header]) * (not number) + lines)


def _parquet(file: BinaryIO, titles: list[str], blocks: Iterable[Rows]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    types = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    types[list] = pa.list_(pa.string())

    def table(rows: Rows) -> Any:
        columns = {name: _encodable(texts) for name, texts in rows.keys.items()}
        columns |= zip(titles, rows.values.T, strict=True)
        for name, (kind, values) in rows.metadata.items():
            columns[_encodable(name)] = pa.array(_encodable(values), types[kind])
        return pa.table(columns)

    tables = map(table, blocks)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for own in chain([first], tables):
            writer.write_table(own)


def _npz(file: BinaryIO, titles: list[str], blocks: Iterable[Rows]) -> None:
    keys, values, metadata = zip(*blocks, strict=True)
    arrays: dict[str, Any] = {n: np.concatenate([block[n] for block in keys]) for n in keys[0]}
    for name, (kind, _) in metadata[0].items():
        cells = [cell for block in metadata for cell in block[name].cells()]
        if kind not in (str, list):
            cells = [np.nan if cell == "" else cell for cell in cells]
        elif max(map(len, cells)) > LONGEST_IN_NPZ:
            warn(
                f"The field {name!r} is too long for npz, and is left out. Parquet and CSV hold it."
            )
            continue
        # The name becomes that of a file in the archive, so it must not be a path.
        arrays.setdefault(re.sub(r"[/\\\0]", "_", _encodable(name)), np.array(cells))
    np.savez_compressed(file, values=np.concatenate(values), topics=titles, **arrays)


def _encodable(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_encodable, value))
    return encodable(value) if isinstance(value, str) else value


def _as_json(arguments: dict[str, Any]) -> bytes:
    return json.dumps(arguments, default=np.ndarray.tolist).encode()
