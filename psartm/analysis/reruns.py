"""A run's reruns, which are trained once and kept in its folder."""

import errno
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from psartm.analysis.repeating import Repeater, edits_at_end, without_words
from psartm.analysis.resampling import Resampler
from psartm.analysis.resplitting import with_splits
from psartm.runtime.world import World
from psartm.storage.lineage import Step, steps_to_json
from psartm.storage.model import Model
from psartm.storage.model_file import read_model, save_model
from psartm.storage.model_rows import StoredPhi
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import SECTIONS
from psartm.training.start import scratch_beside
from psartm.util.atomic import check_writable
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.scratch import remove

METHOD = 1  # Raise this when the same steps come to give other reruns. Kept ones are then replaced.

# A rerun's model, or the folder that holds its checkpoints while it is unfinished.
_NAME = re.compile(r"(?P<key>[0-9a-f]{16})-\d+(\.h5)?")
_NOT_ALLOWED = errno.EACCES, errno.EPERM, errno.EROFS, errno.EEXIST


class Reruns:
    """The models that a run's steps give on other samples of its documents, with other seeds."""

    def __init__(
        self, model: Model, run: Path, world: World, overrides: Mapping[str, Any] = {}
    ) -> None:
        """`overrides` may name plugins, moved files or the cluster's layout."""
        self._model = model
        self._run = RunFolder(run)
        self._world = world
        self._overrides = overrides
        self._steps = model.steps
        self._key = None  # It stays None if these are not the reruns of the folder's own model.
        changes_training = any(key.split(".")[0] in SECTIONS for key in overrides)
        with suppress(InputError, OSError):
            stored = StoredPhi(self._run.model).head.steps
            later = model.steps[len(stored) :]  # A program may have edited the model since.
            if model.steps == [*stored, *edits_at_end(later)] and not changes_training:
                self._steps = stored
                self._key = _key_of(stored)

    @cached_property
    def n_kept(self) -> int:
        paths = (self._run.reruns / f"{self._key}-{number}.h5" for number in count(1))
        return sum(1 for _ in takewhile(Path.exists, paths))

    def first(self, n: int, on_training: Callable[[int], None] = lambda _: None) -> Iterator[Model]:
        """The first n reruns. `on_training` gets the number of each that is not kept yet."""
        with scratch_beside(None, self._world) as scratch:
            resampler = Resampler(scratch)
            for number in range(1, n + 1):
                yield self.numbered(number, resampler, on_training)

    def numbered(
        self, number: int, resampler: Resampler, on_training: Callable[[int], None]
    ) -> Model:
        name = f"{self._key}-{number}"
        path = self._run.reruns / f"{name}.h5"
        unfinished = self._run.reruns / name
        rerun = _kept(path) if self._key else None
        if rerun is None:
            repeater = self._repeater
            is_kept = self._can_keep
            on_training(number)
            try:
                rerun = repeater.repeated(number, resampler, unfinished if is_kept else None)
            except SystemExit:  # A signal has asked for it, and a rerun's own warnings are hidden.
                warn(f"Stopped in rerun {number}. Run the same command again to go on.")
                raise
            rerun = without_words(rerun, edits_at_end(self._steps))
            if is_kept:
                save_model(path, rerun)
        if self._key:
            remove(unfinished)
        rerun = without_words(rerun, edits_at_end(self._model.steps[len(self._steps) :]))
        return with_splits(rerun, self._model, lambda: self._repeater.samples(number, resampler))

    @cached_property
    def _repeater(self) -> Repeater:
        """It needs the run's corpora, which kept reruns need only for a split."""
        return Repeater(self._model, self._run.path, self._world, self._overrides)

    @cached_property
    def _can_keep(self) -> bool:
        """Prepare the folder. A full disk is an error, and no reason to do without."""
        if not self._key:
            return False
        folder = self._run.reruns
        try:
            folder.mkdir(exist_ok=True)
            check_writable(folder)
        except OSError as error:
            if error.errno not in _NOT_ALLOWED:
                raise
            warn(f"The reruns are not kept, because no file can be made in {folder}.")
            return False
        for path in folder.iterdir():
            name = _NAME.fullmatch(path.name)
            if name and name["key"] != self._key:
                remove(path)
        return True


def kept_reruns(model: Model, run: Path) -> Iterator[Model] | None:
    """The reruns that the folder has kept, without training any. None if there are none."""
    reruns = Reruns(model, run, World())
    return reruns.first(reruns.n_kept) if reruns.n_kept else None


def hand_down(origin: RunFolder, edited: RunFolder, steps: Sequence[Step]) -> None:
    """Link the reruns that also hold for an edited run, which has these steps."""
    with suppress(OSError):  # They can be trained again.
        for path in origin.reruns.glob(f"{_key_of(steps)}-*.h5"):
            edited.reruns.mkdir(exist_ok=True)
            os.link(path, edited.reruns / path.name)


def _kept(path: Path) -> Model | None:
    """None if there is no such rerun, or if it is damaged."""
    with suppress(InputError):
        return read_model(path)
    return None


def _key_of(steps: Sequence[Step]) -> str:
    """A digest of all that decides the reruns. Of the last edits, only dropped words do."""
    edits = edits_at_end(steps)
    trained = steps_to_json(steps[: len(steps) - len(edits)])
    words = [word for edit in edits for word in edit.changes.drop_words]
    return hashlib.sha256(json.dumps([METHOD, trained, words]).encode()).hexdigest()[:16]
