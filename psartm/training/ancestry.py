"""Following a run back through its updates, to find all corpora that it has learned from."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import Step, Training
from psartm.storage.model import ModelHead
from psartm.storage.model_rows import StoredPhi
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import digest_of, possible_paths
from psartm.storage.vocabulary import UNKNOWN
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
    wanted: list[str] = []  # The fingerprints of the corpora that are still to be found.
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
        if not previous:
            break
        wanted = wanted or _fingerprints_in(run)[:-1]
        run = _earlier_run(run, Path(previous), wanted.pop() if wanted else "", found[-1:])
        if not run:
            gaps.append(f"the run that made {previous} is gone or has changed")
    return found[::-1], gaps


def is_run_of(path: Path, model: ModelHead) -> bool:
    """Whether a folder still holds the run that gave a model in memory its documents.

    The folder may have been emptied since, and filled by another training.
    """
    run = RunFolder(path)
    wanted = _fingerprints(model.steps)
    with suppress(InputError):
        if not wanted[-1]:
            return _has_the_counts_of(run, model)
        same_corpus = run.record().fingerprint == wanted[-1]
        return same_corpus and (len(wanted) == 1 or _fingerprints_in(run) in ([], wanted))
    return False


def _fingerprints(steps: Sequence[Step]) -> list[str]:
    """That of each training's corpus. A model of version 1 has one training, and it has ""."""
    trainings = (step for step in steps if isinstance(step, Training))
    return [step.corpus.fingerprint if step.corpus else "" for step in trainings]


def _fingerprints_in(run: RunFolder) -> list[str]:
    """Those of the run's model, or none if it has no model yet."""
    with suppress(InputError):
        return _fingerprints(StoredPhi(run.model).head.steps)
    return []


def _has_the_counts_of(run: RunFolder, model: ModelHead) -> bool:
    with Corpus(corpus_of(run)) as corpus:
        own = corpus.vocabulary
    rows = model.vocabulary.rows_in(own)
    return bool(((rows != UNKNOWN) & (own.frequency[rows] == model.vocabulary.frequency)).all())


def _earlier_run(
    run: RunFolder, model: Path, fingerprint: str, later: Sequence[Learned]
) -> RunFolder | None:
    """The run that made `model`, from which `run` went on. It may have moved along with `run`.

    If it has trained on since then, its model has changed, but the `fingerprint` of its corpus
    still identifies it. Where that was not recorded, its inputs do.
    """
    digest = run.record().files.get("model.previous")
    for folder in possible_paths(model.parent, near=run.path):
        earlier = RunFolder(folder)
        if not earlier.exists or folder.samefile(run.path):
            continue
        with suppress(InputError):
            if fingerprint:
                if earlier.record().fingerprint == fingerprint:
                    return earlier
            elif digest == digest_of(earlier.model) or _is_extended(Learned.by(earlier), later):
                return earlier
    return None


def _is_extended(earlier: Learned, later: Sequence[Learned]) -> bool:
    sources = earlier.sources
    return bool(sources) and any(own.sources[: len(sources)] == sources for own in later)
