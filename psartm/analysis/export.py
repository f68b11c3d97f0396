"""Writing phi and theta in formats that other programs read."""

import filecmp
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from psartm.analysis.collection import Part
from psartm.analysis.theta_csv import theta_lines
from psartm.models.families import require_probabilities
from psartm.models.inference import NO_KNOWN_WORDS
from psartm.storage.model import Model
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.spreadsheet import csv_bytes

# Some rows of a table: the columns of text by name, and the numbers (rows, topics).
Rows = tuple[dict[str, list[str]], np.ndarray]


def export(model: Model, parts: Iterable[Part] | None, kind: str, folder: Path) -> list[Path]:
    """Write the files, and return their paths. Theta is written only if `parts` is given."""
    writers: dict[str, Callable[[BinaryIO], object]]
    if kind == "pyldavis":
        if parts is None:
            raise InputError("pyLDAvis needs documents. Name them after the model.")
        lists = pyldavis_arguments(model, parts)
        writers = {"pyldavis.json": lambda file: file.write(_as_json(lists))}
    else:
        write = {"csv": _csv, "parquet": _parquet, "npz": _npz}[kind]
        writers = {f"phi.{kind}": lambda file: write(file, model.titles, _phi(model))}
        if parts is not None:
            writers[f"theta.{kind}"] = lambda file: write(file, model.titles, map(_theta, parts))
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


def pyldavis_arguments(model: Model, parts: Iterable[Part]) -> dict[str, Any]:
    """The arguments of `pyLDAvis.prepare`, without dead topics and documents of unknown words."""
    require_probabilities(model, "pyLDAvis")
    live, span = ~model.topics.dead, model.vocabulary.span(model.main_modality)
    kept = [(p, (p.thetas.flags != NO_KNOWN_WORDS) & (p.lengths > 0)) for p in parts]
    thetas = np.concatenate([p.thetas.values[own][:, live] for p, own in kept], dtype=np.float64)
    phi = model.phi.array(model.main_modality).T[live].astype(np.float64)
    return {
        "topic_term_dists": phi / phi.sum(axis=1, keepdims=True),
        "doc_topic_dists": thetas / thetas.sum(axis=1, keepdims=True),
        "doc_lengths": np.concatenate([p.lengths[own] for p, own in kept]),
        "vocab": model.vocabulary.tokens[span],
        "term_frequency": model.vocabulary.frequency[span],
        "sort_topics": False,
        "start_index": 0,
    }


def _phi(model: Model) -> Iterator[Rows]:
    for modality in model.trained_modalities:
        for rows, values in model.phi.blocks(modality):
            tokens = [model.vocabulary.tokens[row] for row in rows]
            yield {"token": tokens, "modality": [modality] * len(rows)}, values


def _theta(part: Part) -> Rows:
    ids = [label.id for label in part.labels]
    return {"id": ids, "flags": part.thetas.flags.tolist()}, part.thetas.values


def _csv(file: BinaryIO, titles: list[str], blocks: Iterable[Rows]) -> None:
    for number, (texts, values) in enumerate(blocks):
        if "flags" in texts:  # Theta has the same layout as in the output of `transform`.
            header = ["id", *titles, "flags"]
            lines = theta_lines(texts["id"], values, np.array(texts["flags"])).content
        else:
            header, numbers = [*texts, *titles], b",%.9g" * len(titles) + b"\r\n"
            rows = zip(zip(*texts.values(), strict=True), values.tolist(), strict=True)
            lines = b"".join(csv_bytes([keys])[:-2] + numbers % tuple(row) for keys, row in rows)
        file.write(csv_bytes([header]) * (not number) + lines)


def _parquet(file: BinaryIO, titles: list[str], blocks: Iterable[Rows]) -> None:
    import pyarrow.parquet

    tables = (
        pyarrow.table(_encodable(texts) | dict(zip(titles, values.T, strict=True)))
        for texts, values in blocks
    )
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _npz(file: BinaryIO, titles: list[str], blocks: Iterable[Rows]) -> None:
    texts, values = zip(*blocks, strict=True)
    columns: dict[str, Any] = {n: np.concatenate([block[n] for block in texts]) for n in texts[0]}
    np.savez_compressed(file, values=np.concatenate(values), topics=titles, **columns)


def _encodable(texts: dict[str, list[str]]) -> dict[str, list[str]]:
    """Escape lone surrogates, which JSON input can hold but UTF-8 cannot."""
    return {
        n: [t.encode(errors="backslashreplace").decode() for t in own] for n, own in texts.items()
    }


def _as_json(arguments: dict[str, Any]) -> bytes:
    return json.dumps(arguments, default=np.ndarray.tolist).encode()
