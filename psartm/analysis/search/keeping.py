"""Where a run's index is kept, and whether it still fits the model and the documents."""

import errno
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from psartm.analysis.collection import Collection, corpora_of, digest_of, stored
from psartm.analysis.parts import Lens
from psartm.analysis.search.building import build_index
from psartm.analysis.search.quoting import CopyingIndex, CorpusIndex, Index, stamp_of
from psartm.storage.index_file import FORMAT
from psartm.storage.model import Model
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import exists
from psartm.util.atomic import check_writable
from psartm.util.errors import DamageError, InputError, NewerFormatError
from psartm.util.messages import warn
from psartm.util.runner import IN_TURN, Runner

_DISK_FAULTS = errno.ENOSPC, errno.EDQUOT, errno.EIO


def index_of_run(
    run: Path,
    model: Model,
    runner: Runner = IN_TURN,
    on_kept: Callable[[Path], None] = lambda _: None,
) -> Index:
    """The index of the run's documents. It is built and kept, unless a kept one still fits.

    `on_kept` gets the path of a new index in the run folder. Any other place gets a warning.
    """
    own = RunFolder(run).index
    places = [own, *_in_cache(run)]
    for path in places:
        _remove_if_it_quotes(path)
    corpora = corpora_of(run)
    stamps = list(map(stamp_of, corpora))
    key = digest_of(model, stamps)
    opened = partial(CorpusIndex, model=model, corpora=corpora.paths, stamps=stamps)
    for path in places:
        with suppress(InputError):
            if exists(path) and (index := opened(path)).key == key:
                return index
    documents = stored(Lens(model), corpora, runner, run=run, distinct_ids=True)
    obstacles = []
    for path in places:
        if obstacle := _obstacle(path):
            obstacles.append(obstacle)
            continue
        build_index(path, documents, partial(CorpusIndex.place, corpora.marks), key)
        if obstacles:
            warn(f"The search index is kept in {path}, because {obstacles[0]}.")
        else:
            on_kept(path)
        return opened(path)
    warn(f"Each search must build its index anew, because {' and '.join(obstacles)}.")
    return temporary_index(documents)


def temporary_index(documents: Collection) -> Index:
    """An index whose file has no name, so its space is freed when it is no longer used."""
    with documents.runner.scratch() as scratch:
        path = scratch / "search.h5"
        build_index(path, documents, CopyingIndex.place)
        return CopyingIndex(path)


def _in_cache(run: Path) -> Iterator[Path]:
    """In case the run folder is read-only, the user's cache has a file for each run."""
    with suppress(RuntimeError):  # A container's user may have no home.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        name = hashlib.sha256(os.fsencode(run.resolve())).hexdigest()[:16]
        yield cache / "psartm" / f"search-{name}.h5"


def _remove_if_it_quotes(path: Path) -> None:
    """An index of version 1 holds the start of each text."""
    try:
        with FORMAT.open(path) as file:
            if file.attrs["version"] > 1:
                return
    except (InputError, OSError):
        return
    try:
        path.unlink(missing_ok=True)
    except OSError:
        warn(f"{path} is an old index that quotes every document. It is of no use now: remove it.")


def _obstacle(path: Path) -> str | None:
    """Why no index can be kept there. A full disk is an error, and no reason to look elsewhere."""
    if exists(path) and not _is_index(path):
        return f"{path} holds other data"
    try:
        # An index tells which documents have a word, so other users must not read the cache.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        check_writable(path.parent)
    except OSError as error:
        if error.errno in _DISK_FAULTS:
            raise
        return f"no file can be made in {path.parent}"
    return None


def _is_index(path: Path) -> bool:
    """Whether the file is an index, or what a crash has left of one."""
    try:
        FORMAT.open(path).close()
    except (DamageError, NewerFormatError):
        return True
    except InputError:
        return path.is_file() and not path.stat().st_size
    return True
