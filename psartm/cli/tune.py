"""The command `tune`, which trains models with several settings and compares them."""

import io
import json
import shlex
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from psartm.analysis import tuning
from psartm.cli import parameters as p
from psartm.cli.train import config_of, corpus_for
from psartm.runtime.world import World
from psartm.storage.corpus_file import Corpus
from psartm.storage.model import Model
from psartm.training.config import Config, parse_assignment
from psartm.training.job import Job
from psartm.training.program import trained_model
from psartm.training.start import scratch_beside
from psartm.util.atomic import atomic_file
from psartm.util.errors import ConfigError, InputError
from psartm.util.input_options import IMPORT_KEYS, InputOptions
from psartm.util.keyed import keyed_hash
from psartm.util.messages import printable, say
from psartm.util.spreadsheet import csv_bytes

TOPICS, USUAL_TOPICS = "model.n_topics", "10,20,40,80"
TABLE, PLOT, TRIALS = "tuning.csv", "tuning.png", "trials.json"


@p.with_input_options(IMPORT_KEYS)
def tune(
    context: typer.Context,
    inputs: p.Inputs,
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER")] = Path("tuning"),
    counts: Annotated[
        str | None, Option("--topics", metavar="A,B,C", help=f"By default {USUAL_TOPICS}.")
    ] = None,
    tries: Annotated[
        list[str] | None, Option("--try", metavar="KEY=A,B,C", help="Any setting; may be repeated.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", min=2, help="Models for each choice.")] = 3,
    config: p.ConfigFile = None,
    passes: p.Passes = None,
    threads: p.Threads = None,
    assignments: p.Assignments = None,
    *,
    options: InputOptions,
) -> None:
    """Compare numbers of topics and other settings. It resumes, and also runs under mpirun."""
    texts = [f"{TOPICS}={counts or USUAL_TOPICS}"] * bool(counts or not tries) + (tries or [])
    grid = dict(map(_choices, texts))
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    configs = [_config(context.params, choice) for choice in choices]
    if output.exists() and {path.name for path in output.glob("[!.]*")} - {TABLE, PLOT, TRIALS}:
        raise InputError(f"{output} holds other data. Choose a new or an empty folder.")

    saved = json.loads((output / TRIALS).read_bytes()) if (output / TRIALS).exists() else {}
    trials: list[tuning.Trial] = []
    with (
        corpus_for(inputs, options, output, threads) as (path, _),
        Corpus(path) as corpus,
        scratch_beside(output) as scratch,
    ):
        for own in configs:
            Job(corpus, own).check()
        tuner = tuning.Tuner(corpus, scratch)
        say(_line([*grid, *tuning.MEASURES], grid))
        for choice, own in zip(choices, configs, strict=True):
            facts = corpus.fingerprint, own.settings, own.digests(), seeds
            if (key := str(keyed_hash(json.dumps(facts)))) not in saved:
                train = partial(_train, context.obj.world, tuner.kept, own)
                saved[key] = tuner.trial(choice, train, seeds).values
                _write(output / TRIALS, json.dumps(saved).encode())
            trials.append(tuning.Trial(choice, saved[key]))
            say(_line(_cells(trials[-1]), grid))

    best = tuning.recommended(trials)
    rows = ([*_cells(trial), "yes" * (trial is best)] for trial in trials)
    _write(output / TABLE, csv_bytes([[*grid, *tuning.MEASURES, "recommended"], *rows]))
    tuning.plot(trials, picture := io.BytesIO())
    _write(output / PLOT, picture.getvalue())
    say(_advice(best, grid))
    say(f"The table and the plot: {output / TABLE}, {output / PLOT}")


def _choices(text: str) -> tuple[str, list[Any]]:
    key, equals, values = text.partition("=")
    if not (equals and values.strip(", ")):
        raise ConfigError(f"--try takes KEY=A,B,C, such as model.alpha=0.01,0.1, not {text!r}.")
    listed = dict.fromkeys(value for value in values.split(",") if value.strip())
    return key.strip(), [parse_assignment(f"{key}={value}")[1] for value in listed]


def _config(parameters: dict[str, Any], choice: dict[str, Any]) -> Config:
    own = (f"{key}={json.dumps(value)}" for key, value in choice.items())
    return config_of(parameters | {"assignments": [*(parameters["assignments"] or ()), *own]})


def _train(world: World, corpus: Path, config: Config, number: int) -> Model:
    train = config.train.model_copy(update={"seed": config.train.seed + number})
    return trained_model(world, corpus, config.model_copy(update={"train": train}))


def _cells(trial: tuning.Trial) -> list[object]:
    means = (round(trial.mean(name), 1 if name == "perplexity" else 3) for name in tuning.MEASURES)
    return [*trial.settings.values(), *means]


def _line(cells: list[Any], grid: dict[str, list[Any]]) -> str:
    widths = map(len, [*grid, *tuning.MEASURES])
    return printable("  ".join(f"{c!s:>{max(w, 7)}}" for c, w in zip(cells, widths, strict=True)))


def _advice(best: tuning.Trial, grid: dict[str, list[Any]]) -> str:
    flags = (
        f"--topics {value}" if key == TOPICS else f"--set {shlex.quote(f'{key}={value}')}"
        for key, value in best.settings.items()
    )
    advice = (
        f"Recommended: {' '.join(flags)}. Of the choices within {tuning.NEAR_BEST - 1:.0%} of the "
        "best perplexity, it ranks best over the four measures."
    )
    counts = grid.get(TOPICS, ())
    if len(counts) > 1 and best.settings[TOPICS] in (min(counts), max(counts)):
        advice += " That number of topics ends the range, so try beyond it too."
    return advice


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(path) as file:
        file.write(content)
