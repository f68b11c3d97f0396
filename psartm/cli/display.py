"""What the commands print: tables, and progress as a bar on a terminal or as lines in a log."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from psartm.protocol.effects import Advanced, CompilingBegan, Event, PassDone
from psartm.training.ranks import Began
from psartm.util.messages import printable

T = TypeVar("T")

SHOWN_CHARACTERS = 90  # A cell of a table is cut to this length.
COMPILING = "Compiling for this CPU. It takes up to a minute, and later runs need not do it again."

_SHOWN = {
    "minibatch": "{}",
    "perplexity": "perplexity {:.1f}",
    "captured": "captures {:.1%}",
    "held_out": "held-out {:.1f}",
    "lpp": "LPP before learning {:.3f}",
    "phi_sparsity": "zeros in phi {:.0%}",
    "theta_sparsity": "zeros in theta {:.0%}",
    "dead_topics": "dead topics {}",
}


def note(line: str) -> None:
    """Tell the user something that is no part of the command's results."""
    with suppress(OSError):
        print(printable(line), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{seconds:.2f} s"


def scores_line(scores: dict[str, Any]) -> str:
    held_out = (value for key, value in scores.items() if key.startswith("held_out.perplexity."))
    known = scores | {"held_out": next(held_out, None)}
    return ", ".join(form.format(known[key]) for key, form in _SHOWN.items() if known.get(key))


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
    cluster = f"{began.threads} thread{'s' * (began.threads > 1)}"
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


def show(rows: Sequence[dict[str, object]], as_json: bool, indent: int = 0) -> None:
    if as_json:
        print(json.dumps(rows, indent=1))
        return
    for row in rows:
        cells = (
            f"{v:.3f}" if isinstance(v, float) else " ".join(str(v).split()) for v in row.values()
        )
        line = "  ".join(cell[:SHOWN_CHARACTERS] for cell in cells if cell)
        print(" " * indent + printable(line))
