"""The formats that hold a matrix of counts. `psartm.ingest.matrices` does the reading."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from psartm.ingest.document import Document
from psartm.ingest.matrices import h5ad, market, tenx
from psartm.ingest.matrices.annotated import Annotated
from psartm.ingest.matrices.reading import Matrix, documents_of, faults_of, open_matrix
from psartm.ingest.readers.numbered import words_for
from psartm.storage.orders import Orders
from psartm.util.input_options import InputOptions
from psartm.util.runner import Runner


def read(name: str, path: Path, options: InputOptions) -> Iterator[Document]:
    """`name` is the format's."""
    return documents_of(path, partial(_described, name, path, options), options)


def opened(
    name: str, path: Path, options: InputOptions, runner: Runner, near: Path | None
) -> AbstractContextManager[Matrix]:
    return open_matrix(path, partial(_described, name, path, options), options, runner, near)


def orders(path: Path) -> Orders:
    """The levels of the ordered fields in a file of AnnData."""
    with faults_of(path):
        return h5ad.described(path).documents.orders


def _described(name: str, path: Path, options: InputOptions, scratch: Path) -> Annotated:
    if name == "h5ad":
        return h5ad.described(path)
    if name == "10x":
        return tenx.described(path, options.encoding, scratch)
    words = [token for _, token in words_for(path, options)]
    return market.described(path, words, options.encoding)
