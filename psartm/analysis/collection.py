"""The documents to which a model is applied, and the way to run a step over them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from psartm.analysis.corpora import LEFT_OUT, Corpora, at_positions
from psartm.analysis.ids import marked_ids
from psartm.analysis.parts import ChunkPart, Lens, OpenCorpus, Origin, Part, StoredPart
from psartm.storage import hdf5
from psartm.storage.chunk import Chunk, stored_chunk
from psartm.storage.corpus_file import Corpus
from psartm.storage.kept import Kept, keeping, place_for
from psartm.storage.model import Model
from psartm.storage.run_folder import RunFolder
from psartm.storage.spool import Saved, Spool
from psartm.storage.stored_settings import with_values
from psartm.training.ancestry import NoDocumentsError, learned_corpora
from psartm.util.atomic import is_writable
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.runner import IN_TURN, Runner

R = TypeVar("R")

# Raise this when any result that is kept comes to differ, so that the old ones are made again.
KEPT_VERSION = 1
# A corpus is cut into at least so many tasks, as far as its batches go. The cut decides the order
# of all sums, so it must never depend on the number of ranks.
FEWEST_TASKS = 128
MOST_BATCHES = 16  # In one task.
MOST_OPEN = 4  # A run may have had hundreds of updates, and each corpus has a vocabulary.


@dataclass(frozen=True)
class Collection:
    """Documents, cut into tasks. One from a user's input can be read only once."""

    lens: Lens
    runner: Runner
    tasks: Iterable[Any]
    read: Callable[[Any, Kept], Iterator[Part]]  # It gives the parts of one task.
    corpora: Corpora | None = None  # Its files, if it is stored. The parts are then in any order.
    folder: Path | None = None  # Where the results of `Part.kept` are kept.

    @property
    def model(self) -> Model:
        return self.lens.model

    def map(self, function: Callable[[Iterator[Part]], R], label: str = "") -> Iterator[R]:
        """Run a step. The function gets the parts of one task, and there may be none.

        It runs in any process, so it must not refer to the collection. See `Runner.map`.
        """
        run = partial(_run, function, self.read, self.folder, self.model.n_topics)
        tasks = (
            list(enumerate(self.tasks)) if isinstance(self.tasks, list) else enumerate(self.tasks)
        )
        return self.runner.map(run, tasks, label)

    def each(self, function: Callable[[Part], R], label: str = "") -> Iterator[R]:
        """Run a step that has a result for each part."""
        return chain.from_iterable(self.map(lambda parts: list(map(function, parts)), label))

    @contextmanager
    def repeatable(self, near: Path | None = None) -> Iterator[Self]:
        """The same documents, for several steps. What must wait meanwhile does so in `near`."""
        if self.corpora and self.folder and is_writable(self.folder.parents[1]):
            yield self
            return
        with self.runner.scratch(near) as scratch:
            again = replace(self, folder=scratch / "kept" / "all")
            if not self.corpora:
                save = Spool(scratch).save
                tasks = list(self.each(lambda part: save(part.chunk), "Reading"))
                again = replace(again, tasks=tasks, read=partial(_read, self.lens, Saved.load))
            yield again


def _run(
    function: Callable[[Iterator[Part]], R],
    read: Callable[[Any, Kept], Iterator[Part]],
    folder: Path | None,
    n_topics: int,
    numbered: tuple[int, Any],
) -> R:
    number, task = numbered
    with keeping(folder, number, n_topics) as kept:
        return function(read(task, kept))


def streamed(
    lens: Lens,
    items: Iterable[Any],
    runner: Runner = IN_TURN,
    encode: Callable[[Any], Chunk] = lambda chunk: chunk,
) -> Collection:
    """The documents of some chunks in input order, or of the items that `encode` makes chunks."""
    return Collection(lens, runner, items, partial(_read, lens, encode))


def _read(lens: Lens, encode: Callable[[Any], Chunk], item: Any, kept: Kept) -> Iterator[Part]:
    yield ChunkPart(lens, encode(item), kept)


def stored(
    lens: Lens,
    corpora: Corpora,
    runner: Runner = IN_TURN,
    *,
    run: Path | None = None,
    distinct_ids: bool = False,
) -> Collection:
    """The documents of corpus files. If they are those of a `run`, its folder keeps their topics.

    With `distinct_ids`, documents of different inputs never have the same id.
    """
    files = []
    tasks = []
    first = 0
    for number, path in enumerate(corpora):
        with Corpus(path) as corpus:
            files.append(_File(path.absolute(), corpus.fingerprint, first))
            first += corpus.n_documents
            batches = range(corpus.n_batches)
        size = min(max(len(batches) // FEWEST_TASKS, 1), MOST_BATCHES)
        tasks += [_Task(number, batches[start : start + size]) for start in batches[::size]]
    reader = _Reader(
        lens,
        files,
        positions=corpora.positions if corpora.has_repeats else None,
        marks=corpora.marks if distinct_ids else None,
    )
    folder = None
    if run:
        key = digest_of(lens.model, [KEPT_VERSION, [file.fingerprint for file in files]])
        folder = place_for(RunFolder(run.absolute()).theta, key)
    return Collection(lens, runner, tasks, reader, corpora, folder)


class _File(NamedTuple):
    path: Path
    fingerprint: str
    first: int  # The number of documents in the files before it.


class _Task(NamedTuple):
    file: int
    batches: range


class _Reader:
    """Gives the parts of a task of stored batches. Each process opens the files itself."""

    def __init__(
        self, lens: Lens, files: list[_File], positions: np.ndarray | None, marks: np.ndarray | None
    ) -> None:
        """`positions` and `marks` are those of `Corpora`, or None if they change nothing."""
        self._lens = lens
        self._files = files
        self._positions = positions
        self._marks = marks
        self._opened = lru_cache(MOST_OPEN)(partial(_opened, lens.model))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self._lens, self._files, self._positions, self._marks)

    def __call__(self, task: _Task, kept: Kept) -> Iterator[Part]:
        file = self._files[task.file]
        source = self._opened(file)
        place = partial(self._placed, file)
        for number, index in enumerate(task.batches):
            part: Part = StoredPart(
                self._lens, source, index, kept, number, place=place, marks=self._marks
            )
            rows = np.flatnonzero(part.positions != LEFT_OUT)
            if not len(rows):
                continue
            if len(rows) < len(part):
                chunk = at_positions(stored_chunk(source.corpus, index), part.positions)
                part = ChunkPart(self._lens, self._marked(chunk), kept, number)
            part.origin = Origin(task.file, index, rows)
            yield part

    def _placed(self, file: _File, positions: np.ndarray) -> np.ndarray:
        positions = positions + file.first
        return positions if self._positions is None else self._positions[positions]

    def _marked(self, chunk: Chunk) -> Chunk:
        if self._marks is None:
            return chunk
        positions = np.array([card.position for card in chunk.cards])
        ids = marked_ids([card.id for card in chunk.cards], positions, self._marks[positions])
        pairs = zip(chunk.cards, ids, strict=True)
        return chunk._replace(cards=[card._replace(id=name) for card, name in pairs])


def _opened(model: Model, file: _File) -> OpenCorpus:
    corpus = Corpus(file.path)
    if corpus.fingerprint != file.fingerprint:
        raise InputError(f"{file.path} has changed, or is not the same file on all hosts.")
    return OpenCorpus(corpus, model)


def digest_of(model: Model, more: object) -> str:
    """A digest of all in a model that decides the topics of a document, and of `more`."""
    settings = with_values(model.settings, dict.fromkeys(model.files))  # Their paths may change.
    vocabulary = model.vocabulary
    names = [more, settings, model.reading, vocabulary.tokens, vocabulary.aliases]
    digest = hashlib.sha256(hdf5.to_json(names).data)
    table = [own for own in vars(model.phi.table).values() if isinstance(own, np.ndarray)]
    for array in *table, *model.topics, model.modality_weights:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def corpora_of(path: Path, repeats: bool = False) -> Corpora:
    """The corpus files from which a run's model has learned, the oldest first.

    An update's own corpus holds only the new documents, so this follows the runs that it went on
    from. It warns of any documents that are no longer at hand. With `repeats`, an input that
    `update --again` has repeated counts each time.
    """
    if not path.is_dir():
        raise NoDocumentsError(f"{path} is a model without documents. Name some.")
    found, gaps = learned_corpora(path)
    if not found:
        raise NoDocumentsError(f"No documents of {path} are at hand: {'; '.join(gaps)}. Name some.")
    corpora = Corpora([corpus.path for corpus in found], is_history=not repeats)
    if gaps:
        warn(
            f"This covers only {corpora.n_documents:,} of the documents that the model has learned "
            f"from: {'; '.join(gaps)}. Name the inputs to cover them all."
        )
    return corpora
