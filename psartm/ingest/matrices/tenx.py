"""What Cell Ranger of 10x Genomics writes: three files in a folder, or one HDF5 file."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple, Self

import h5py
import numpy as np

from psartm.ingest.matrices.annotated import MAIN, Annotated, Layer, Sliced, Table
from psartm.ingest.matrices.hdf5_arrays import Hdf5Array, open_file
from psartm.ingest.matrices.layouts import compressed
from psartm.ingest.matrices.market import Market
from psartm.util.atomic import errors_naming
from psartm.util.errors import InputError
from psartm.util.iterables import in_groups
from psartm.util.lines import COMPRESSIONS, line_error, read_lines

# The fields of the words have the names that scanpy gives them.
IDS = "gene_ids"
TYPES = "feature_types"
_MATRIX = "matrix.mtx"
_OTHER_DELIMITER = re.compile("[,; ]")


class Files(NamedTuple):
    matrix: Path
    features: Path
    barcodes: Path


def matrices_in(folder: Path) -> list[Path]:
    """A sample's name may stand before the usual name. An unpacked copy wins over a packed one."""
    found = {}
    for ending in *COMPRESSIONS, "":
        for path in folder.glob(f"[!.]*{ending}"):
            if path.name.endswith(_MATRIX + ending):
                found[path.name.removesuffix(ending)] = path
    return sorted(found.values())


def has_lists(matrix: Path) -> bool:
    return _MATRIX in matrix.name and bool(_beside(matrix, "features", "genes"))


def files_in(folder: Path) -> list[Path]:
    """The files that are read if the folder is named."""
    matrices = matrices_in(folder)
    return list(files_of(folder)) if len(matrices) == 1 and has_lists(matrices[0]) else []


def files_of(path: Path) -> Files:
    """The files of a folder, or those beside a matrix."""
    matrices = matrices_in(path) if path.is_dir() else [path]
    if len(matrices) != 1:
        raise InputError(
            f"{path} holds {len(matrices)} files named like {_MATRIX}, and not one. "
            f"Name those that you want, as in {path}/*{_MATRIX}.gz."
        )
    matrix = matrices[0]
    features = _beside(matrix, "features", "genes")
    barcodes = _beside(matrix, "barcodes")
    if not (features and barcodes):
        missing = "barcodes.tsv" if features else "features.tsv or genes.tsv"
        raise InputError(f"{matrix} has no {missing} beside it.")
    return Files(matrix, features, barcodes)


def described(path: Path, encoding: str | None, scratch: Path) -> Annotated:
    """`scratch` is a folder that lasts until all documents are read."""
    if path.is_file() and h5py.is_hdf5(path):
        return _of_hdf5(path)
    files = files_of(path)
    words = _features(files.features, encoding)
    barcodes = _Texts.of((row[0] for _, row in _rows(files.barcodes, encoding)), scratch)
    market = Market.of(files.matrix, encoding)
    n_words = len(words.fields[IDS])
    if market.shape == (n_words, len(barcodes)):
        market = market.transposed()
    elif market.shape != (len(barcodes), n_words):
        rows, columns = market.shape
        raise ValueError(
            f"the matrix is {rows:,} by {columns:,}, but {files.features.name} lists {n_words:,} "
            f"features and {files.barcodes.name} {len(barcodes):,} cells. Neither may have a header"
        )
    return Annotated(str(path), {MAIN: lambda: Layer(market, words)}, Table(barcodes))


def _beside(matrix: Path, *names: str) -> Path | None:
    sample = matrix.name.rpartition(_MATRIX)[0]
    for name, ending in product(names, ["", *COMPRESSIONS]):
        path = matrix.with_name(f"{sample}{name}.tsv{ending}")
        if path.exists():
            return path
    return None


def _rows(path: Path, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    """The numbered lines as cells, which R may have put in quotes."""
    for number, line in read_lines(path, encoding):
        if line := line.strip():
            cells = next(csv.reader([line], delimiter="\t")) if '"' in line else line.split("\t")
            yield number, [cell.strip() for cell in cells]


def _features(path: Path, encoding: str | None) -> Table:
    """The columns are the id, the name and the type. Version 2 has no type."""
    rows: list[list[str]] = []
    for number, row in _rows(path, encoding):
        if rows and len(row[:3]) != len(rows[0]):
            cause = f"expected {len(rows[0])} cells between tabs as above, found {len(row)}"
            raise line_error(path, number, cause)
        rows.append(row[:3])
    ids, *others = list(zip(*rows, strict=True)) or [()]
    if ids and not others and all(map(_OTHER_DELIMITER.search, ids)):
        raise InputError(f"{path} must have tabs between its cells, and has {ids[0]!r:.60}.")
    fields: dict[str, Sliced] = {IDS: ids}
    if len(others) == 2:
        fields[TYPES] = others[1]
    return Table(others[0] if others else ids, fields)


def _of_hdf5(path: Path) -> Annotated:
    with open_file(path) as file:
        genomes = [name for name in file if f"{name}/barcodes" in file]
        if len(genomes) != 1:
            raise ValueError(
                f"expected one matrix of 10x, found {len(genomes)}. Give the folder of one genome"
            )
        group = file[genomes[0]]
        if "features" in group:
            fields = {IDS: "features/id", TYPES: "features/feature_type"}
            names = "features/name"
        else:
            fields = {IDS: "genes"}
            names = "gene_names"
        arrays = {field: Hdf5Array.of(group[name]) for field, name in fields.items()}
        words = Table(Hdf5Array.of(group[names]), arrays)
        n_words, n_documents = map(int, group["shape"][:])
        stored: list[Sliced] = [Hdf5Array.of(group[n]) for n in ("data", "indices", "indptr")]
        layer = Layer(compressed("csr", stored, (n_documents, n_words)), words)
        return Annotated(str(path), {MAIN: lambda: layer}, Table(Hdf5Array.of(group["barcodes"])))


@dataclass(frozen=True)
class _Texts:
    """A list of texts on disk: one file with a line for each, and one with the lines' offsets."""

    lines: Path
    offsets: Path
    size: int

    @classmethod
    def of(cls, texts: Iterable[str], folder: Path) -> Self:
        paths = folder / "lines", folder / "offsets"
        size = 0
        with errors_naming(folder), paths[0].open("xb") as lines, paths[1].open("xb") as offsets:
            offsets.write(np.zeros(1, np.int64).data)
            for group in in_groups(texts, 10_000):
                text = "\n".join([*group, ""]).encode()
                ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
                offsets.write((lines.tell() + ends).astype(np.int64).data)
                lines.write(text)
                size += len(group)
        return cls(*paths, size)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, span: slice) -> list[str]:
        first, end, _ = span.indices(self.size)
        offsets = np.fromfile(self.offsets, np.int64, end - first + 1, offset=8 * first)
        text = np.fromfile(self.lines, np.uint8, offsets[-1] - offsets[0], offset=offsets[0])
        return text.tobytes().decode().split("\n")[:-1]
