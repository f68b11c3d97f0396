"""What all families have in common: their batches, their scores, and how they make a model."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from math import fsum
from typing import Any, NamedTuple

import numpy as np

from psartm.kernels.fixed_point import Sums
from psartm.kernels.proofs import of_width
from psartm.kernels.thetas import Step, Words, fit_thetas
from psartm.models.batches import BatchSource, LoadedBatch
from psartm.models.faults import Scan, dead_note
from psartm.models.interface import DirectiveT, Family, Scores, SumsT
from psartm.models.previous import Previous
from psartm.models.scoring import ScoreBoard
from psartm.models.targets import Targets
from psartm.regularizers import Regularizer
from psartm.scores import Score
from psartm.storage.corpus_file import Corpus, StoredBatch
from psartm.storage.model import Topics
from psartm.storage.model_file import file_of, verify_model
from psartm.storage.model_rows import StoredPhi
from psartm.tables.layout import BlockReader, Layout
from psartm.tables.sums import FixedPoint, FixedPointAccumulator
from psartm.tables.table import Table, dense_bytes
from psartm.tables.update import Summary

# An update gains little from more documents than this in all, or than this for each topic.
WINDOW_DOCUMENTS = 16_000
TOPIC_DOCUMENTS = 50


def enough_batches(n_topics: int, n_batches: int, n_documents: int) -> int:
    return -(-max(WINDOW_DOCUMENTS, TOPIC_DOCUMENTS * n_topics) * n_batches // n_documents)


class Setup(NamedTuple):
    """All that a family is built from: a corpus, and the user's settings."""

    corpus: Corpus
    model: Any  # The family's own options.
    train: Any
    regularizers: Sequence[Regularizer] = ()
    scores: Sequence[Score] = ()
    held_out: Sequence[StoredBatch] = ()


class Trained(NamedTuple):
    """The last version, as a checkpoint holds it."""

    # It takes "table" or the name of a private table, and block numbers. It yields those blocks.
    read: Callable[[str, Iterable[int]], Iterator[Table]]
    summary: Summary
    history: Sequence[Scores]


class Result(NamedTuple):
    """The parts of a finished model, ready to be written."""

    topics: Topics
    names: list[str]
    arrays: Summary
    # It gives blocks of the layout. Other ranks call it, so it must not refer to the family.
    phi: BlockReader
    warnings: list[str]
    phi_smoothing: np.ndarray | None = None  # See `Phi.smoothing`.
    flaws: Callable[[Scan], Iterable[str]] = lambda _: ()  # Warnings about the finished phi.


class TopicFamily(Family[LoadedBatch, DirectiveT, SumsT]):
    """A family whose batches come from a corpus file, and whose result is a topic model."""

    label_modality: str | None = None  # A classifier may learn to predict this modality.

    def __init__(
        self, setup: Setup, targets: Targets, with_edges: bool = False, words_only: bool = False
    ) -> None:
        """With `words_only` the table has no rows for the other modalities."""
        self.corpus = setup.corpus
        self.options = setup.model
        self.train = setup.train
        self.vocabulary = self.corpus.vocabulary
        self.method: str = self.options.method  # A family replaces `auto` by what it has chosen.
        self.weights = targets.weights
        self.passive = targets.passive
        self.main = targets.main
        groups = list(self.vocabulary.modalities.values())
        self.layout = Layout(groups[:1] if words_only else groups, apart=self.passive)
        self.width = self.n_topics = len(targets.groups["all"])
        sizes = self.n_topics, self.corpus.n_batches, self.corpus.n_documents
        self.enough_batches = enough_batches(*sizes)
        self.board = ScoreBoard(setup.scores, targets, bool(self.train.held_out))
        self._batches = BatchSource(
            self.corpus,
            setup.held_out,
            with_edges,
            self.board.rows,
            self.layout.n_rows,
            self.passive,
        )
        self.n_test_batches = len(self._batches.test)

    @cached_property
    def batch_masses(self) -> Sequence[float]:  # type: ignore[override]
        """Only the scheduler asks for them, so no other rank spends time on each batch."""
        by_modality = (self.corpus.totals * self.weights).T.tolist()
        return list(map(fsum, zip(*by_modality, strict=True)))

    @cached_property
    def previous(self) -> Previous | None:
        path = self.options.previous
        return path and Previous(StoredPhi(file_of(path)), self.options, self.vocabulary)

    @property
    def variant(self) -> list[str]:
        """What sets its kernels apart from those of other trainings of the same family."""
        return []

    @property
    def known_case(self) -> str:
        """The name of the known case that runs the kernels of this training."""
        return of_width(", ".join([self.options.family, *self.variant]), self.n_topics)

    @property
    def passes_before(self) -> int:
        """The previous model's passes. An update's regularizers count on from there."""
        return len(self.previous.model.history) if self.previous else 0

    @property
    def first_bytes(self) -> int:
        """The size of the first version of the whole table."""
        return dense_bytes(self.layout.n_rows, self.width)

    @property
    def step_bytes(self) -> int:
        """The memory that one thread needs for the largest batch, besides the tables."""
        return 8 * self.corpus.largest_batch * self.width

    def check(self) -> None:
        """Read every file that the settings name, so that a bad one fails before training starts.

        Ranks that do not call this read only the files that they need.
        """
        if self.previous:
            verify_model(self.previous.phi.path)
        _ = [scope.data for scope in self.board.scopes]

    def remarks(self, last_pass: int) -> Iterator[str]:
        """Yield a warning for each setting that has no effect, or an unexpected one."""
        return iter(())

    def notes(self) -> Iterator[str]:
        """Yield any other messages for the user at the start of training."""
        return iter(())

    def batch(self, index: int) -> LoadedBatch:
        return self._batches.batch(index)

    @abstractmethod
    def conclude(self, trained: Trained) -> Result:
        """Turn the last version into the parts of a model."""

    def result(
        self,
        sizes: np.ndarray,
        phi: BlockReader,
        prior: np.ndarray | float,
        smoothing: float,
        **arrays: np.ndarray,
    ) -> Result:
        """Make a result from the sizes and blocks of the table's modalities. Others stay empty."""
        missing = len(self.weights) - len(sizes)
        dead = sizes[0] == 0
        arrays["sizes"] = np.pad(sizes, [(0, missing), (0, 0)])
        arrays["smoothing"] = smoothing * np.eye(len(self.weights))[0]
        topics = Topics(
            sizes[0] / (sizes.sum(axis=1)[0] or 1), dead, np.zeros_like(dead), prior * ~dead
        )

        names = self.previous.model.names if self.previous else [""] * self.n_topics
        return Result(topics, names, arrays, phi, list(dead_note(dead)))

    def board_parts(
        self,
        loaded: LoadedBatch,
        phi: Callable[[], Any],
        step: Step,
        thetas: np.ndarray | None = None,
        early_shares: np.ndarray | None = None,
    ) -> dict[str, float]:
        """The batch's parts of the user's scores. `phi()` gives its rows as a dense table."""

        def infer(weights: np.ndarray) -> np.ndarray:
            words = Words.of(loaded.batch, phi().refs(), weights)
            return fit_thetas(words, step).thetas[:, : step.n_topics]

        return self.board.batch_parts(
            loaded, lambda: phi().array(), infer, thetas, step.prior[: step.n_topics], early_shares
        )


class FixedPointFamily(TopicFamily[DirectiveT, Sums]):
    """A family whose batch step gives real counts, which are added in fixed point."""

    fixed: FixedPoint

    def accumulator(self) -> FixedPointAccumulator:
        return FixedPointAccumulator(self.fixed)
