"""The runner of a command's steps, and the progress that it shows."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import TypeVar

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from psartm.cli.display import note
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import Process
from psartm.util.errors import RESUMABLE
from psartm.util.runner import Runner

R = TypeVar("R")

LINE_SECONDS = 30  # A log gets a line of progress this often.


def runner_of(context: typer.Context, threads: int | None) -> Runner:
    """It uses all ranks of the job, and ends with the command."""
    process: Process = context.obj
    runner = process.world.runner(threads, partial(_watched, process.stop), has_children=True)
    context.with_resource(runner.held)
    context.call_on_close(runner.close)
    return runner


def _watched(
    stop: StopRequests | None, results: Iterator[R], label: str, total: int | None
) -> Iterator[R]:
    show = _with_bar if sys.stderr.isatty() else _with_lines
    for result in show(results, label, total):
        if stop and stop.signal:
            raise typer.Exit(RESUMABLE)
        yield result


def _with_bar(results: Iterator[R], label: str, total: int | None) -> Iterator[R]:
    columns = TextColumn(label), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        yield from progress.track(results, total)


def _with_lines(results: Iterator[R], label: str, total: int | None) -> Iterator[R]:
    due = time.monotonic() + LINE_SECONDS
    for n_done, result in enumerate(results, 1):
        if time.monotonic() > due:
            note(f"{label}: {n_done / total:.0%}" if total else f"{label}: {n_done:,} parts done")
            due = time.monotonic() + LINE_SECONDS
        yield result
