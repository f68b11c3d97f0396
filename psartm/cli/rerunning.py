"""The reruns that the commands `stability` and `effects` share."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from psartm.analysis.reruns import Reruns
from psartm.cli.display import note
from psartm.runtime.world import World
from psartm.storage.model import Model
from psartm.training.config import parse_assignment
from psartm.training.loading import located_settings


def reruns_of(
    model: Model,
    run: Path,
    n: int,
    world: World,
    threads: int | None,
    assignments: Sequence[str] | None,
    as_json: bool,
) -> Iterator[Model]:
    """The first n reruns. The user is told of each that must be trained."""
    overrides = dict(map(parse_assignment, assignments or ()))
    if threads is not None:
        overrides["cluster.threads"] = threads

    def tell(number: int) -> None:
        if not as_json or sys.stderr.isatty():
            note(f"Training rerun {number} of {n}, on 80% of the documents.")

    located = replace(model, settings=located_settings(model, run))
    return Reruns(located, run, world, overrides).first(n, tell)
