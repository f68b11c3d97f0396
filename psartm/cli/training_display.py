"""The progress of a training: a bar on a terminal, or lines in a log."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from psartm.cli.display import COMPILING, duration, scores_line
from psartm.protocol.effects import Advanced, CompilingBegan, Event, PassDone
from psartm.training.ranks import Began
from psartm.util.messages import plural, printable


class TrainingDisplay:
    """Shows the events of a training as they happen."""

    def __init__(self, launched: bool) -> None:
        self._live = _launcher_has_terminal() if launched else sys.stdout.isatty()
        self._bar = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TextColumn("{task.fields[left]}"),
            console=Console(force_terminal=self._live),
            disable=not self._live,
            transient=True,
            auto_refresh=False,
        )
        self._task = self._bar.add_task("starting", total=None, left="")
        self._scores = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    def __call__(self, event: Event) -> None:
        match event:
            case Began():
                _say(_opening(event))
                self._bar.start()
            case CompilingBegan():
                _say(COMPILING)
            case Advanced(passes, expected, left):
                label = f"pass {int(passes) + 1}{self._scores}"
                self._bar.update(
                    self._task,
                    description=label,
                    completed=passes,
                    total=expected,
                    left=f"about {duration(left)} left" if left else "",
                    refresh=True,
                )
            case PassDone(number, seconds, scores):
                self._scores = f", {scores_line(scores).partition(',')[0]}"
                if not self._live:
                    _say(f"pass {number}: {scores_line(scores)}, {duration(seconds)}")


def _opening(began: Began) -> str:
    cluster = f"{began.threads} {plural('thread', began.threads)}"
    if began.ranks > 1:
        cluster = f"{len(began.servers)} serving, {began.workers} working with {cluster} in all"
        cluster = f"{began.ranks} ranks ({cluster})"
    corpus = f"{began.documents:,} documents and {began.words:,} words"
    memory = f"about {began.memory / 2**30:.1f} GiB"
    line = f"Training {began.topics:,} topics on {corpus}: {cluster}, {memory}."
    if began.checkpoint:
        passes = began.passes_done
        line += f"\nResuming from checkpoint {began.checkpoint}, with {passes} passes done."
    return "\n".join([line, *began.notes])


def _say(line: str) -> None:
    with suppress(OSError):  # A full disk or a closed pipe behind the log must not end training.
        print(printable(line), flush=True)


def _launcher_has_terminal() -> bool:
    """Whether mpirun prints to a terminal. Open MPI gives a rank a terminal even in a batch job."""
    with suppress(OSError):
        return Path(f"/proc/{os.getppid()}/fd/1").readlink().is_relative_to("/dev/pts")
    return False
