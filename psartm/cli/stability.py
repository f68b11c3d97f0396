"""The command `stability`, which shows how well each topic recurs under other seeds."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Annotated

import typer
from typer import Option

from psartm.analysis import stability as measuring
from psartm.analysis.repeating import Repeater
from psartm.cli import parameters as p
from psartm.models.families import require_probabilities
from psartm.storage.model import Model
from psartm.storage.model_file import finished_model
from psartm.training.config import parse_assignment
from psartm.training.loading import located_settings
from psartm.training.program import trained_model
from psartm.training.start import scratch_beside
from psartm.util.messages import say


def stability(
    context: typer.Context,
    run: p.Run,
    seeds: Annotated[
        int, Option(metavar="N", min=1, help="The number of other models to train.")
    ] = measuring.SEEDS,
    as_json: p.AsJson = False,
    threads: p.Threads = None,
    assignments: p.Assignments = None,
) -> None:
    """Train again with other seeds, and say which topics recur. It also runs under mpirun."""
    model, world = finished_model(run), context.obj.world
    require_probabilities(model, "Stability")
    overrides = dict(map(parse_assignment, assignments or ()))
    overrides |= {} if threads is None else {"cluster.threads": threads}
    repeater = Repeater(replace(model, settings=located_settings(model, run)), run, overrides)

    def others() -> Iterator[Model]:
        with scratch_beside(None, world) as scratch:
            for number in range(1, seeds + 1):
                if not as_json or sys.stderr.isatty():
                    print(f"Training model {number} of {seeds}.", file=sys.stderr, flush=True)
                yield repeater.repeated(number, partial(trained_model, world), scratch)

    topics = measuring.stability(model, others())
    if as_json:
        say(json.dumps(topics, indent=1))
        return
    say("topic  share  stability  lowest  recurs  words")
    for topic in topics:
        numbers = "{topic:>5} {share:6.1%} {stability:10.2f} {lowest:7.2f}".format(**topic)
        words = [f"[{topic['name']}]"] * bool(topic["name"]) + topic["words"]
        recurs = f"{topic['recurs']}/{seeds}"
        say(f"{numbers} {recurs:>7}  {' '.join(words)}".replace("\n", " "))
    n_stable = sum(topic["recurs"] == seeds for topic in topics)
    say(
        f"{n_stable:,} of {len(topics):,} topics recur under every seed, with a cosine of at least "
        f"{measuring.RECURS}. The mean stability is {fmean(t['stability'] for t in topics):.2f}."
    )
