"""The formats that hold a matrix of counts. `psartm.ingest.matrices` does the reading."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from psartm.ingest.document import Document
from psartm.ingest.matrices import h5ad, market, tenx
from psartm.ingest.matrices.annotated import Annotated, Workplace
from psartm.ingest.matrices.reading import Matrix, documents_of, faults_of
from psartm.ingest.readers.numbered import words_for
from psartm.storage.orders import Orders
from psartm.util.input_options import InputOptions
from psartm.util.runner import IN_TURN, Runner

# A matrix is prepared in one task, unless it is over this many times one core's share.
MOST_SHARES = 1.5


def read(name: str, path: Path, options: InputOptions) -> Iterator[Document]:
    """`name` is the format's."""
    return documents_of(path, partial(_described, name, path, options), options)


def prepared(
    formats: Mapping[Path, str], options: InputOptions, place: Workplace, *, with_digests: bool
) -> dict[Path, Matrix]:
    """Get matrices ready to be read. All tasks share a large one, and a small one is one task."""
    runner = place.runner
    prepare = partial(_prepared, formats, options, place.folder, with_digests)
    sizes = {path: _size(path) for path in formats}
    share = MOST_SHARES * sum(sizes.values()) / runner.size
    small = [path for path, size in sizes.items() if 0 < size < share and runner.size > 1]
    found = runner.map(partial(prepare, IN_TURN), small, "Preparing", holds_gil=True)
    matrices = dict(zip(small, found, strict=True))
    return matrices | {path: prepare(runner, path) for path in formats if path not in matrices}


def _size(path: Path) -> int:
    """It is 0 for a pipe, which only this process can read."""
    files = tenx.files_in(path) if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())


def _prepared(
    formats: Mapping[Path, str],
    options: InputOptions,
    scratch: Path,
    with_digest: bool,
    runner: Runner,
    path: Path,
) -> Matrix:
    folder = Path(mkdtemp(dir=scratch))  # A task may run twice.
    with faults_of(path):
        described = _described(formats[path], path, options, folder)
        matrix = Matrix.of(described, options, Workplace(runner, folder))
    return matrix.digested(runner) if with_digest else matrix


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
