"""Documents with their topics, for the commands that look at a whole collection."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from psartm.models.families import inference_for, inference_from_words
from psartm.models.inference import Thetas
from psartm.storage.batch import Batch, Label
from psartm.storage.chunk import Chunk, stored_chunks
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import digest_of, possible_paths
from psartm.training.resuming import corpus_of
from psartm.util.errors import InputError
from psartm.util.iterables import Mapper
from psartm.util.messages import warn

SHOWN_WORDS = 30


class NoDocumentsError(InputError):
    """None of a model's own documents are at hand."""


class Part(NamedTuple):
    """A part of a collection: some documents, with the topics that the model gives them."""

    chunk: Chunk  # It also has the tokens that the model does not know.
    batch: Batch  # Its rows are those of the model's vocabulary.
    thetas: Thetas
    lengths: np.ndarray  # Each document's number of known tokens in the main modality.

    @property
    def labels(self) -> list[Label]:
        return self.chunk.labels

    def snippet(self, document: int, model: Model) -> str:
        return snippet_of(self.labels[document], self.batch, document, model)


def snippet_of(label: Label, batch: Batch, document: int, model: Model) -> str:
    """The start of a document's text. If it has no text, its most frequent words."""
    if label.snippet:
        return label.snippet
    entries = slice(batch.indptr[document], batch.indptr[document + 1])
    rows = batch.rows[batch.words[entries]]
    best = rows[np.argsort(-batch.counts[entries], kind="stable")[:SHOWN_WORDS]]
    return " ".join(model.vocabulary.tokens[r] for r in best)


def parts_of(
    model: Model, chunks: Iterable[Chunk], mapper: Mapper = map, *, words_only: bool = False
) -> Iterator[Part]:
    """Give each chunk its topics. A comparison of labels or authors needs `words_only`.

    Otherwise a document's own label enters its theta, and the comparison is circular.
    """
    inference = inference_from_words(model) if words_only else inference_for(model)
    vocabulary = model.vocabulary
    main = vocabulary.modalities[model.main_modality]

    def part(chunk: Chunk) -> Part:
        batch = chunk.batch(vocabulary.rows_of(chunk.tokens))
        lengths = batch.matrix() @ ((main.start <= batch.rows) & (batch.rows < main.stop))
        return Part(chunk, batch, inference.of_chunk(chunk), lengths)

    return mapper(part, chunks)


def chunks_in(corpora: Iterable[Path]) -> Iterator[Chunk]:
    """The batches of corpus files, as they are stored. Positions run on from file to file."""
    first = 0
    for path in corpora:
        with Corpus(path) as corpus:
            for chunk in stored_chunks(corpus):
                if first:
                    labels = [own._replace(position=first + own.position) for own in chunk.labels]
                    chunk = chunk._replace(labels=labels)
                yield chunk
            first += corpus.n_documents


def corpora_of(path: Path, repeats: bool = False) -> list[Path]:
    """The corpus files from which a run's model has learned, the oldest first.

    An update's own corpus holds only the new documents, so this follows the runs that it went on
    from. It warns of any documents that are no longer at hand. With `repeats`, it also lists
    the corpora that `update --again` made of earlier inputs.
    """
    if not path.is_dir():
        raise NoDocumentsError(f"{path} is a model without documents. Name some.")
    found: list[_Learned] = []
    gaps: list[str] = []
    visited: set[Path] = set()
    run: RunFolder | None = RunFolder(path)
    while run and run.path.resolve() not in visited:
        visited.add(run.path.resolve())
        previous = run.record().settings["model"].get("previous")
        try:
            found.append(_Learned.by(run))
        except InputError as error:
            if not (previous or found):
                raise NoDocumentsError(str(error)) from error
            gaps.append(f"the corpus of {run.path} is gone or has changed")
        run = _earlier_run(run, Path(previous), found[-1:]) if previous else None
        if previous and not run:
            gaps.append(f"the run that made {previous} is gone or has changed")
    if not found:
        raise NoDocumentsError(f"No documents of {path} are at hand: {'; '.join(gaps)}. Name some.")
    kept = found[::-1] if repeats else _without_repeats(found[::-1])
    if gaps:
        n_documents = sum(corpus.n_documents for corpus in kept)
        warn(
            f"This covers only {n_documents:,} of the documents that the model has learned from: "
            f"{'; '.join(gaps)}. Name the inputs to cover them all."
        )
    return [corpus.path for corpus in kept]


class _Learned(NamedTuple):
    """The corpus of one run."""

    path: Path
    n_documents: int
    sources: list[str]  # The digests of its inputs, after those of all earlier runs' inputs.

    @classmethod
    def by(cls, run: RunFolder) -> "_Learned":
        with Corpus(corpus_of(run)) as corpus:
            return cls(corpus.path, corpus.n_documents, list(corpus.vocabulary.sources))


def _earlier_run(run: RunFolder, model: Path, later: Sequence[_Learned]) -> RunFolder | None:
    """The run that made `model`, from which `run` went on. It may have moved along with `run`.

    If it has trained on since then, its model has changed, but its inputs still identify it.
    """
    digest = run.record().files.get("model.previous")
    for folder in possible_paths(model.parent, near=run.path):
        if not (earlier := RunFolder(folder)).exists or folder.samefile(run.path):
            continue
        with suppress(InputError):
            sources = _Learned.by(earlier).sources
            if sources and any(own.sources[: len(sources)] == sources for own in later):
                return earlier
        if digest and digest == digest_of(earlier.model):
            return earlier
    return None


def _without_repeats(corpora: Sequence[_Learned]) -> list[_Learned]:
    """Leave out each corpus that `update --again` made only of the inputs of earlier ones."""
    kept, seen, n_earlier = [], set[str](), 0
    for corpus in corpora:
        own = corpus.sources[n_earlier:]
        if not own or not seen.issuperset(own):
            kept.append(corpus)
        seen.update(own)
        n_earlier = len(corpus.sources)
    return kept
