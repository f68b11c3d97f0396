"""The folder of one training: its record, log, checkpoints and model."""

import json
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from psartm.storage import places
from psartm.storage.claim import Claim
from psartm.storage.records import RecordFormat
from psartm.storage.stored_settings import trusted_settings, value_at, with_values
from psartm.util import owners, scratch
from psartm.util.errors import DamageError, InputError

if TYPE_CHECKING:
    from psartm.storage.checkpoints import CheckpointFolder

FORMAT = RecordFormat("run", version=2)

State = Literal["running", "interrupted", "failed", "finished"]
EDITED = "an edit of another run"  # The reason in the record of a run that `psartm edit` has made.


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class RunRecord:
    """The contents of run.json: what is trained, by which process, and the state of the run."""

    # In memory, this and the paths in `settings` are absolute. On disk they are not: see `places`.
    corpus: str  # It is only a name if the corpus is inside the run folder.
    fingerprint: str
    settings: dict[str, Any]
    # For each key of the settings that names a file, the file's SHA-256.
    files: dict[str, str] = field(default_factory=dict)
    state: State = "running"
    reason: str = ""
    by_accident: bool = False  # Whether a lost process interrupted the run, and not a request.
    host: str = field(default_factory=socket.gethostname)  # It is removed when the job ends.
    pid: int = field(default_factory=os.getpid)
    scope: str = field(default_factory=owners.process_scope)  # Where that id means the process.
    started: str = field(default_factory=_now)
    place: str = ""  # Where the folder was when this was saved, as a digest. Version 1 has none.

    @property
    def process_is_gone(self) -> bool:
        """Whether the job's rank 0 is known to have ended. Only its own host can know that."""
        is_here = self.host == socket.gethostname() and self.scope == owners.process_scope()
        return is_here and owners.is_gone(self.pid)

    @property
    def paths(self) -> dict[str, str]:
        """The path under each key of the settings that names a file."""
        return {key: value_at(self.settings, key) for key in self.files}

    def with_paths(self, change: Callable[[str], object]) -> Self:
        changed = {key: str(change(path)) for key, path in self.paths.items()}
        settings = with_values(self.settings, changed)
        return replace(self, corpus=str(change(self.corpus)), settings=settings)


class RunFolder:
    """The paths of a run folder, and the ways to read and write its record and its log."""

    def __init__(self, path: Path, destination: Path | None = None) -> None:
        """A folder that is only a draft has a `destination`, from which its stored paths start."""
        self.path = path
        self._base = destination or path
        self._named: set[Path] = set()  # The paths that a message may hold.
        self.model = path / places.IN_RUN
        self.claim = Claim(path / "claim")
        self.own_corpus = path / "corpus.h5"  # It exists only if `train` has made the corpus.
        self.index = path / "search.h5"  # The first search makes it.
        self.theta = path / "theta"  # The documents' topics, once a command has needed them.
        self.reruns = path / "reruns"  # The models of `stability` and of `effects --reruns`.
        self.in_flight = path / "in_flight"
        self._record = path / "run.json"
        self._log = path / "log.jsonl"
        self._live = path / "progress.json"

    @cached_property
    def checkpoints(self) -> "CheckpointFolder":
        """Checkpoints need Numba, which `psartm status` must not wait for."""
        from psartm.storage.checkpoints import CheckpointFolder

        return CheckpointFolder(self.path / "checkpoints", self.claim.check)

    @property
    def exists(self) -> bool:
        return self._record.exists()

    @property
    def has_begun(self) -> bool:
        """Whether the folder holds work that another training must not replace."""
        return bool(self.checkpoints.committed()) or self.model.exists()

    def check_usable(self) -> None:
        if self.path.exists() and not self.exists:
            names = [entry.name for entry in self.path.iterdir()] if self.path.is_dir() else None
            # A job that was killed at its very start leaves a claim and a draft of the record.
            if names is None or not all(
                n.startswith("claim") or scratch.is_temporary(n) for n in names
            ):
                raise InputError(f"{self.path} holds other data. Choose a new or an empty folder.")

    def prepare(self) -> None:
        """Make the folder, unless the path holds something else."""
        self.check_usable()
        self.path.mkdir(parents=True, exist_ok=True)
        scratch.sweep(self.path)  # A dead job's draft may use the disk space that a claim needs.
        self._check_namesake()

    def _check_namesake(self) -> None:
        """The claim would take a job on another machine of the same name for a dead one here."""
        try:
            record = self.record()
        except InputError:
            return
        if record.host == socket.gethostname() and record.scope != owners.process_scope():
            self.claim.check_idle()

    def sweep(self) -> None:
        """Remove what a killed job has left. The caller must hold the claim.

        Other commands write here without the claim, so their drafts stay.
        """
        self._live.unlink(missing_ok=True)
        for own in self.model, self.own_corpus, self._record, self._live:
            for draft in self.path.glob(f".{own.name}*{scratch.SUFFIX}"):
                scratch.remove(draft)

    def record(self) -> RunRecord:
        if not self.exists:
            fault = "is not a run folder" if self.path.exists() else "does not exist"
            raise InputError(f"{self.path} {fault}. `psartm train` makes one.")
        stored = FORMAT.read(self._record)
        try:
            record = replace(RunRecord(**stored), settings=trusted_settings(stored["settings"]))
            return record.with_paths(lambda path: places.present_path(path, self._base))
        except (TypeError, LookupError, ValueError) as error:
            raise DamageError(self._record, error) from error

    def has_moved(self) -> bool:
        """Whether the record's paths may lead to other files than when it was saved."""
        record = self.record()
        return record.place not in ("", places.digest([self._base, *record.paths.values()]))

    @property
    def corpus(self) -> Path:
        return self.path / self.record().corpus

    def status(self) -> RunRecord:
        """The record, corrected for a job that was killed before it could update it."""
        record = self.record()
        if record.state != "running" or (not record.process_is_gone and self.claim.is_fresh()):
            return record
        later = self.record()
        if later != record:  # The job has just ended normally.
            return later
        return replace(record, state="interrupted", reason="the job was killed", by_accident=True)

    def save(self, record: RunRecord) -> None:
        self._named.update(map(Path, [record.corpus, *record.paths.values()]))
        stored = replace(
            record.with_paths(lambda path: places.stored_path(Path(path), self._base)),
            reason=self._shareable(record.reason),
            host=record.host if record.state == "running" else "",
            place=places.digest([self._base, *record.paths.values()]),
        )
        FORMAT.write(self._record, asdict(stored))

    def end(self, record: RunRecord) -> None:
        """Note in the log and in the record how a job has ended."""
        self.log(record.state, reason=record.reason)
        self.save(record)
        self._live.unlink(missing_ok=True)

    def show(self, facts: dict[str, Any]) -> None:
        """Tell `live` how the job is doing. It is soon out of date, so it is not synced to disk."""
        draft = self._live.with_name(f".{self._live.name}{scratch.SUFFIX}")
        with suppress(OSError):
            draft.write_text(json.dumps({"time": _now(), **facts}))
            draft.replace(self._live)
        scratch.remove(draft)

    def live(self) -> dict[str, Any] | None:
        """What the running job has last said of itself, or None."""
        with suppress(OSError, ValueError):
            facts: dict[str, Any] = json.loads(self._live.read_bytes())
            return facts
        return None

    def log(self, event: str, **details: object) -> None:
        """Add a line to the log. A full disk must not stop training, so a failure is ignored."""
        for key in details.keys() & {"message", "reason"}:
            details[key] = self._shareable(str(details[key]))
        line = json.dumps({"time": _now(), "event": event, **details}).encode() + b"\n"
        with suppress(OSError), self._log.open("ab", buffering=0) as file:
            written = file.write(line)
            if 0 < written < len(line):
                file.truncate(file.seek(-written, os.SEEK_END))

    def events(self) -> list[dict[str, Any]]:
        """The log, without any line that a crash has cut short."""
        events = []
        for line in self._log.read_bytes().splitlines() if self._log.exists() else ():
            with suppress(ValueError):
                events.append(json.loads(line))
        return events

    def _shareable(self, message: str) -> str:
        known = [self._base.absolute(), self._base.resolve(), *self._named]
        return places.without_places(message, known)


class InFlightFile:
    """A file with one byte for each batch, which is 1 while a worker has that batch.

    After a crash, it shows which batches may have caused it. It stays empty unless
    `cluster.suspects` is set.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("wb", buffering=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def mark(self, batch: int, under_way: bool) -> None:
        with suppress(OSError):  # The file is only a hint, so a failure must not stop training.
            os.pwrite(self._file.fileno(), bytes([under_way]), batch)


def read_in_flight(path: Path) -> set[int]:
    marks = path.read_bytes() if path.exists() else b""
    return {batch for batch, under_way in enumerate(marks) if under_way}
