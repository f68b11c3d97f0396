"""Where a run's index is kept, and whether it still fits the model and the documents."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from psartm.analysis.collection import chunks_in, corpora_of
from psartm.analysis.search.building import write_index
from psartm.storage import hdf5
from psartm.storage.chunk import Chunk
from psartm.storage.index_file import Index
from psartm.storage.model import Model
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import exists, with_values
from psartm.util.atomic import check_writable
from psartm.util.errors import DamageError, InputError, NewerFormatError
from psartm.util.iterables import Mapper
from psartm.util.scratch import scratch_folder

# It gets the chunks that are about to be indexed, and may show their progress.
Watch = Callable[[Iterator[Chunk]], Iterable[Chunk]]


def index_of_run(run: Path, model: Model, mapper: Mapper = map, watch: Watch = iter) -> Index:
    """The index of the run's documents. It is built and kept, unless a kept one still fits."""
    corpora = corpora_of(run)
    key, free = _key(model, corpora), []
    for path in _places(run):
        try:
            if exists(path) and (index := Index(path)).key == key:
                return index
        except InputError as error:
            if not isinstance(error, DamageError | NewerFormatError):
                continue  # The file is no index, so it must not be replaced.
        free.append(path)
    for path in filter(_is_writable, free):
        write_index(path, model, watch(chunks_in(corpora)), key, mapper)
        return Index(path)
    return temporary_index(model, watch(chunks_in(corpora)), mapper)


def temporary_index(model: Model, chunks: Iterable[Chunk], mapper: Mapper = map) -> Index:
    """An index whose file has no name, so its space is freed when the index is no longer used."""
    with scratch_folder() as scratch:
        write_index(scratch / "search.h5", model, chunks, mapper=mapper)
        return Index(scratch / "search.h5")


def _places(run: Path) -> Iterator[Path]:
    """First the run folder. In case that is read-only, the user's cache has a file for each run."""
    yield RunFolder(run).index
    with suppress(RuntimeError):  # A container's user may have no home.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        name = hashlib.sha256(os.fsencode(run.resolve())).hexdigest()[:16]
        yield cache / "psartm" / f"search-{name}.h5"


def _is_writable(path: Path) -> bool:
    try:
        # An index quotes the documents, so other users must not read the cache.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        check_writable(path.parent)
    except OSError:
        return False
    return True


def _key(model: Model, corpora: Sequence[Path]) -> str:
    """A digest of all that the index depends on.

    A corpus's fingerprint leaves out the ids and the snippets, so its size and time stand for it.
    """
    files = [(own.st_size, own.st_mtime_ns) for own in map(Path.stat, corpora)]
    settings = with_values(model.settings, dict.fromkeys(model.files))  # Their paths may change.
    table = [own for own in vars(model.phi.table).values() if isinstance(own, np.ndarray)]
    digest = hashlib.sha256(
        hdf5.to_json([files, settings, model.reading, model.vocabulary.tokens]).data
    )
    for array in *table, *model.topics, model.modality_weights:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
