"""The corpus as a family needs it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from psartm.models.variational.options import StreamOptions
from psartm.storage.corpus_file import Corpus
from psartm.storage.regrouping import write_stream
from psartm.training.config import Config
from psartm.util.scratch import scratch_folder


def scratch_beside(folder: Path | None) -> AbstractContextManager[Path]:
    """Every rank can see it, and a file moves from there into the folder without a copy."""
    parent = folder and next(path for path in folder.absolute().parents if path.is_dir())
    return scratch_folder(parent, folder.absolute().name if folder else "")


@contextmanager
def arranged(corpus: Corpus, config: Config, folder: Path | None = None) -> Iterator[Corpus]:
    """For a stream, a copy in the order of arrival. Any other family takes the corpus itself."""
    if not isinstance(options := config.model, StreamOptions):
        yield corpus
        return
    with scratch_beside(folder) as scratch:
        write_stream(corpus, scratch / "stream.h5", options.minibatch, options.period)
        with Corpus(scratch / "stream.h5") as stream:
            yield stream
