"""Following a run back through its updates, to find all corpora that it has learned from."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import digest_of, possible_paths
from psartm.training.resuming import corpus_of
from psartm.util.errors import InputError


class NoDocumentsError(InputError):
    """None of a model's own documents are at hand."""


class Learned(NamedTuple):
    """The corpus of one run."""

    path: Path
    n_documents: int
    sources: list[str]  # The digests of its inputs, after those of all earlier runs' inputs.

    @classmethod
    def by(cls, run: RunFolder) -> "Learned":
        with Corpus(corpus_of(run)) as corpus:
            return cls(corpus.path, corpus.n_documents, list(corpus.vocabulary.sources))


def learned_corpora(path: Path) -> tuple[list[Learned], list[str]]:
    """The corpora of the run and its ancestors, the oldest first, and a note on each gap."""
    found: list[Learned] = []
    gaps: list[str] = []
    visited: set[Path] = set()
    run: RunFolder | None = RunFolder(path)
    while run and run.path.resolve() not in visited:
        visited.add(run.path.resolve())
        previous = run.record().settings["model"].get("previous")
        try:
            found.append(Learned.by(run))
        except InputError as error:
            if not (previous or found):
                raise NoDocumentsError(str(error)) from error
            gaps.append(f"the corpus of {run.path} is gone or has changed")
        run = _earlier_run(run, Path(previous), found[-1:]) if previous else None
        if previous and not run:
            gaps.append(f"the run that made {previous} is gone or has changed")
    return found[::-1], gaps


def _earlier_run(run: RunFolder, model: Path, later: Sequence[Learned]) -> RunFolder | None:
    """The run that made `model`, from which `run` went on. It may have moved along with `run`.

    If it has trained on since then, its model has changed, but its inputs still identify it.
    """
    digest = run.record().files.get("model.previous")
    for folder in possible_paths(model.parent, near=run.path):
        if not (earlier := RunFolder(folder)).exists or folder.samefile(run.path):
            continue
        with suppress(InputError):
            sources = Learned.by(earlier).sources
            if sources and any(own.sources[: len(sources)] == sources for own in later):
                return earlier
        if digest and digest == digest_of(earlier.model):
            return earlier
    return None
