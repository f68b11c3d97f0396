"""Writing phi and theta in formats that other programs read."""

import filecmp
import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from psartm.analysis.collection import Collection
from psartm.analysis.field_choice import FieldChoice
from psartm.analysis.pyldavis import CIRCLES_FILE, circle_rows, pyldavis_arguments
from psartm.analysis.table_files import BLOCK_VALUES, WRITERS, Table, TableBlock
from psartm.analysis.themes import Themes
from psartm.analysis.theta_table import theta_table
from psartm.storage.model import Model, titles_of
from psartm.util.atomic import atomic_file
from psartm.util.errors import InputError
from psartm.util.runner import Runner
from psartm.util.spreadsheet import csv_bytes

PHI_DIGITS = 9


def export(
    model: Model,
    documents: Collection | None,
    kind: str,
    folder: Path,
    runner: Runner,
    *,
    fields: FieldChoice,
    top: int | None = None,
    words_only: bool = False,
    themes: Themes | None = None,
) -> list[Path]:
    """Write the files, and return their paths. Theta is written only if there are `documents`."""

    def write_theta(file: BinaryIO) -> None:
        assert documents
        with theta_table(
            documents, folder, choice=fields, top=top, words_only=words_only, themes=themes
        ) as found:
            if not found.flags:
                raise InputError("The input is empty: there are no documents.")
            fields.check_found()
            WRITERS[kind](file, found.table, runner)

    writers: dict[str, Callable[[BinaryIO], object]]
    if kind == "pyldavis":
        if documents is None:
            raise InputError("pyLDAvis needs documents. Name them after the model.")
        lists = pyldavis_arguments(documents, words_only)
        writers = {
            "pyldavis.json": lambda file: file.write(_as_json(lists)),
            CIRCLES_FILE: lambda file: file.write(csv_bytes(circle_rows(model))),
        }
    else:
        writers = {
            f"phi.{kind}": lambda file: WRITERS[kind](file, _phi_table(model, themes), runner)
        }
        if documents:
            writers[f"theta.{kind}"] = write_theta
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


def _phi_table(model: Model, themes: Themes | None) -> Table:
    titles = titles_of("theme", themes.names) if themes else model.titles
    model = themes.model if themes else model
    size = BLOCK_VALUES // model.n_topics
    blocks = []
    for modality in model.trained_modalities:
        rows = model.vocabulary.modalities[modality]
        blocks += [(modality, rows[start : start + size]) for start in range(0, len(rows), size)]
    header = ["token", "modality", *titles]
    return Table(header, titles, blocks, partial(_phi_rows, model), PHI_DIGITS)


def _phi_rows(model: Model, block: tuple[str, range], by_column: bool) -> TableBlock:
    modality, rows = block
    keys = {"token": model.vocabulary.tokens[rows.start : rows.stop]}
    keys["modality"] = [modality] * len(rows)
    if by_column:
        return TableBlock(keys, model.phi.columns(modality, rows).T)
    return TableBlock(keys, model.phi.rows(np.array(rows)).array())


def _as_json(arguments: dict[str, Any]) -> bytes:
    return json.dumps(arguments, default=np.ndarray.tolist).encode()
