"""When a run that was begun on raw input goes on with the corpus in its folder.

Another release may read the same input differently, or refuse it. So what must stay the same is
the input, and not what today's import would make of it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from psartm.storage.corpus_file import Corpus
from psartm.storage.lineage import Origin
from psartm.storage.run_folder import RunFolder
from psartm.storage.vocabulary import UNKNOWN, Vocabulary
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.runner import IN_TURN, Runner

BATCHES_IN_TASK = 64


def imported_before(
    folder: Path, requested: Callable[[], Origin], runner: Runner = IN_TURN
) -> Path | None:
    """The run's own corpus, if it is whole and was made of the same files with the same options.

    `requested` gives the origin of the import that would be needed otherwise.
    """
    run = RunFolder(folder)
    if not _has_own_corpus(run):
        return None
    with suppress(InputError, OSError), _opened(run) as own:
        old = _origin_of(own)
        if old is None or old.from_program or not all(file.sha256 for file in old.inputs):
            return None
        if not (run.has_begun or _is_as_new(own, old)):
            return None
        new = requested()
        if old.inputs == new.inputs and old.request == new.request:
            _read_through(own, runner)
            warn_if_earlier(own)
            return own.path
    return None


def is_earlier_import(run: RunFolder, draft: Corpus) -> bool:
    """Whether an earlier release made the run's own corpus of the same documents as the draft.

    This is for the inputs that have no digest, such as a pipe or a program's own documents.
    """
    if not (run.has_begun and _has_own_corpus(run)):
        return False
    if run.record().fingerprint == draft.fingerprint:
        return False
    with suppress(InputError), _opened(run) as own:
        old = _origin_of(own)
        new = _origin_of(draft)
        if old and new and not _may_be_same_input(old, new):
            return False
        return _have_same_documents(own, draft)
    return False


def is_earlier_copy(run: RunFolder, copy: Corpus) -> bool:
    """Whether the run's own corpus has the batches of a copy that was written just now.

    Before version 3, the same batches had another fingerprint.
    """
    if not (run.has_begun and _has_own_corpus(run)):
        return False
    with suppress(InputError), _opened(run) as own:
        return own.version < copy.version and _have_same_batches(own, copy)
    return False


def warn_if_earlier(own: Corpus) -> None:
    origin = _origin_of(own)
    if not (origin and origin.is_of_today):
        warn(
            f"An earlier psartm imported {own.path}, and the run keeps that corpus. "
            "For today's import, or other options, choose a new run folder."
        )


def _is_as_new(own: Corpus, origin: Origin) -> bool:
    """Before the first checkpoint nothing ties a run to its corpus, so an import must give it too.

    That of an update also depends on a model, and is kept only if its texts had to be embedded.
    """
    if origin.is_update and "embedder" not in own.reading:
        return False
    return origin.is_of_today and not own.minibatches


def _has_own_corpus(run: RunFolder) -> bool:
    return run.exists and run.corpus == run.own_corpus


@contextmanager
def _opened(run: RunFolder) -> Iterator[Corpus]:
    with Corpus(run.own_corpus) as own:
        if own.fingerprint != run.record().fingerprint:
            raise InputError(f"{own.path} has been replaced.")
        yield own


def _origin_of(corpus: Corpus) -> Origin | None:
    stored = corpus.reading.get("origin")
    return Origin.model_validate(stored) if stored else None


def _read_through(corpus: Corpus, runner: Runner) -> None:
    """Raise an error if the corpus is damaged, so that it is imported again."""

    def read(indices: range) -> None:
        for index in indices:
            corpus.batch(index)
            corpus.columns(index)
            if corpus.has_edges:
                corpus.edges(index)

    batches = range(corpus.n_batches)
    runs = [batches[first : first + BATCHES_IN_TASK] for first in batches[::BATCHES_IN_TASK]]
    list(runner.map(read, runs, "Checking the corpus"))


def _may_be_same_input(old: Origin, new: Origin) -> bool:
    if old.is_of_today or old.request != new.request or len(old.inputs) != len(new.inputs):
        return False
    pairs = zip(old.inputs, new.inputs, strict=True)
    return all(then.sha256 in ("", now.sha256) for then, now in pairs)


def _have_same_batches(own: Corpus, copy: Corpus) -> bool:
    def outline(corpus: Corpus) -> tuple[object, ...]:
        vocabulary = corpus.vocabulary
        return vocabulary.tokens, vocabulary.modalities, corpus.n_batches, corpus.has_edges

    def arrays(corpus: Corpus, index: int) -> tuple[np.ndarray, ...]:
        return *corpus.batch(index), *(corpus.edges(index) if corpus.has_edges else ())

    return outline(own) == outline(copy) and all(
        all(map(np.array_equal, arrays(own, index), arrays(copy, index)))
        for index in range(own.n_batches)
    )


def _have_same_documents(own: Corpus, draft: Corpus) -> bool:
    """Whether each document has the same counts of the tokens that both imports have kept."""
    old = own.vocabulary
    new = draft.vocabulary
    if list(old.modalities) != list(new.modalities):
        return False
    rows = old.rows_in(new)
    is_shared = rows != UNKNOWN
    is_shared &= np.array(old.tokens, object) != "na"  # psartm 0.1 read an empty cell `NA` as text.
    compared = list(old.modalities)
    if old.sources and old.sources == new.sources:  # The texts are the same, however they are cut.
        is_shared[old.span(compared.pop(0))] = False
    if not all(_is_most(is_shared, name, old, new) for name in compared):
        return False
    old_weights = np.random.default_rng(0).random(len(old)) * is_shared
    new_weights = np.zeros(len(new))
    new_weights[rows[is_shared]] = old_weights[is_shared]
    then = _weighed(own, old_weights)
    now = _weighed(draft, new_weights)
    return len(then) == len(now) and np.allclose(then, now, rtol=1e-9)


def _is_most(is_shared: np.ndarray, modality: str, *vocabularies: Vocabulary) -> bool:
    """`is_shared` has a value for each row of the first vocabulary."""
    n_shared = np.count_nonzero(is_shared[vocabularies[0].span(modality)])
    return bool(2 * n_shared >= max(len(own.modalities[modality]) for own in vocabularies))


def _weighed(corpus: Corpus, weights: np.ndarray) -> np.ndarray:
    """The sum of each document's weights, in the order of the input.

    Sums of 0 are left out, because releases differ in which empty rows are documents.
    """
    sums = np.zeros(corpus.n_documents)
    for index in range(corpus.n_batches):
        batch = corpus.batch(index)
        positions = corpus.columns(index).positions
        sums[positions] = batch.matrix() @ weights[batch.rows]
    return sums[sums > 0]
