"""The command `stability`, which shows how well each topic recurs in reruns."""

import json
from statistics import fmean
from typing import Annotated, Any

import typer
from typer import Option

from psartm.analysis import stability as measuring
from psartm.cli import parameters as p
from psartm.cli.rerunning import reruns_of
from psartm.models.families import require_probabilities
from psartm.storage.model_file import finished_model
from psartm.util.messages import say


def stability(
    context: typer.Context,
    run: p.Run,
    seeds: Annotated[
        int, Option(metavar="N", min=1, help="The number of reruns.")
    ] = measuring.SEEDS,
    as_json: p.AsJson = False,
    threads: p.Threads = None,
    assignments: p.Assignments = None,
) -> None:
    model = finished_model(run)
    require_probabilities(model, "Stability")
    reruns = reruns_of(model, run, seeds, context.obj.world, threads, assignments, as_json)
    topics = measuring.stability(model, reruns)
    if as_json:
        say(json.dumps(topics, indent=1))
        return
    say("topic  share  stability  lowest  recurs  words", *map(_line, topics))
    mean = fmean(topic["stability"] for topic in topics)
    n_stable = sum(topic["recurs"] == seeds for topic in topics)
    say(
        f"{n_stable:,} of {len(topics):,} topics recur in every rerun, with a stability of at "
        f"least {measuring.RECURS}. The mean stability is {mean:.2f}."
    )
    if n_duplicates := sum(topic["duplicate"] for topic in topics):
        say(
            f"Duplicates: {n_duplicates:,}. Each differs from another topic mostly by chance. "
            "Merge them with `psartm edit`, or train fewer topics."
        )


def _line(topic: dict[str, Any]) -> str:
    numbers = "{topic:>5} {share:6.1%} {stability:10.2f} {lowest:7.2f}".format(**topic)
    recurs = f"{topic['recurs']}/{topic['seeds']}"
    words = " ".join(topic["words"])
    if topic["name"]:
        words = f"[{topic['name']}] {words}"
    if topic["duplicate"]:
        words = f"(duplicate) {words}"
    return f"{numbers} {recurs:>7}  {words}".replace("\n", " ")
