"""The command `tune`, which trains models with several settings and compares them."""

import io
import json
import re
import shlex
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from psartm.analysis import tuning
from psartm.analysis.tuner import Tuner
from psartm.analysis.tuning import Trial
from psartm.cli import parameters as p
from psartm.cli.display import note
from psartm.cli.train import config_of, corpus_for
from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import RunFolder
from psartm.storage.stored_settings import with_values
from psartm.training.config import Config, parse_assignment
from psartm.training.job import Job
from psartm.training.privacy import sharing_advice
from psartm.training.start import scratch_beside
from psartm.util.atomic import atomic_file
from psartm.util.errors import ConfigError, InputError
from psartm.util.input_options import IMPORT_KEYS, InputOptions
from psartm.util.keyed import keyed_hash
from psartm.util.messages import say
from psartm.util.shell import shell_line
from psartm.util.spreadsheet import csv_bytes

TOPICS = "model.n_topics"
USUAL_TOPICS = "10,20,40,80"
TABLE = "tuning.csv"
PLOT = "tuning.png"
# What `tune` writes. An earlier psartm kept its results in trials.json.
OWN_NAME = re.compile(r"tuning\.(csv|png)|trials\.json|topics-\d+-[0-9a-f]{8}")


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
    seeds: Annotated[
        int, Option(metavar="N", min=2, help="Models for each choice: a run and its reruns.")
    ] = 3,
    config: p.ConfigFile = None,
    passes: p.Passes = None,
    threads: p.Threads = None,
    assignments: p.Assignments = None,
    *,
    options: InputOptions,
) -> None:
    texts = list(tries or ())
    if counts or not tries:
        texts.insert(0, f"{TOPICS}={counts or USUAL_TOPICS}")
    grid = dict(map(_choices, texts))
    choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    configs = [_config(context.params, choice) for choice in choices]
    _check_folder(output)
    with (
        corpus_for(context, inputs, options, output, threads) as (path, is_draft),
        Corpus(path) as corpus,
        scratch_beside(output) as scratch,
    ):
        trials = []
        for choice, own in zip(choices, configs, strict=True):
            Job(corpus, own).check()
            trials.append(Trial(choice, own, output / _run_name(corpus, own)))

        def tell(trial: Trial, number: int) -> None:
            note(f"Training model {number + 1} of {seeds} for {_flags(trial)}.")

        Tuner(corpus, is_draft, context.obj.world, scratch, tell).measure(trials, seeds - 1)

    best = tuning.recommended(trials)
    heading = [*grid, *tuning.MEASURES, "recommended", "duplicates", "run"]
    rows = (
        [*_cells(trial), "yes" if trial is best else "", round(trial.duplicates, 3), trial.run.name]
        for trial in trials
    )
    _write(output / TABLE, csv_bytes([heading, *rows]))
    picture = io.BytesIO()
    tuning.plot(trials, picture)
    _write(output / PLOT, picture.getvalue())
    say(*_aligned(trials), _advice(best, trials))
    say(f"The table and the plot: {output / TABLE}, {output / PLOT}")
    if advice := sharing_advice(RunFolder((best or trials[0]).run)):
        say(f"{advice} So does that of each other run.")
    if best:
        say(f"Its model is ready. Next: {shell_line(['psartm', 'topics', str(best.run)])}")


def _check_folder(output: Path) -> None:
    others = (path for path in output.glob("[!.]*") if not OWN_NAME.fullmatch(path.name))
    if output.is_file() or not all(RunFolder(path).exists for path in others):
        raise InputError(f"{output} holds other data. Choose a new or an empty folder.")


def _run_name(corpus: Corpus, config: Config) -> str:
    """Another corpus or other settings give another name, so no run is ever replaced."""
    facts = corpus.fingerprint, with_values(config.settings, config.digests())
    return f"topics-{config.model.n_topics}-{keyed_hash(json.dumps(facts)) % 16**8:08x}"


def _choices(text: str) -> tuple[str, list[Any]]:
    key, equals, values = text.partition("=")
    if not (equals and values.strip(", ")):
        raise ConfigError(f"--try takes KEY=A,B,C, such as model.alpha=0.01,0.1, not {text!r}.")
    listed = dict.fromkeys(value for value in values.split(",") if value.strip())
    return key.strip(), [parse_assignment(f"{key}={value}")[1] for value in listed]


def _config(parameters: dict[str, Any], choice: dict[str, Any]) -> Config:
    own = (f"{key}={json.dumps(value)}" for key, value in choice.items())
    return config_of(parameters | {"assignments": [*(parameters["assignments"] or ()), *own]})


def _cells(trial: Trial) -> list[object]:
    means = (round(trial.mean(name), 1 if name == "perplexity" else 3) for name in tuning.MEASURES)
    return [*trial.settings.values(), *means]


def _aligned(trials: Sequence[Trial]) -> list[str]:
    rows = [[*trials[0].settings, *tuning.MEASURES, "duplicates"]]
    rows += ([*map(str, _cells(trial)), f"{trial.duplicates:.0%}"] for trial in trials)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    runs = ["run", *(trial.run.name for trial in trials)]
    return [
        "  ".join([*map(str.rjust, row, widths), run]) for row, run in zip(rows, runs, strict=True)
    ]


def _flags(trial: Trial) -> str:
    return " ".join(
        f"--topics {value}" if key == TOPICS else f"--set {shlex.quote(f'{key}={value}')}"
        for key, value in trial.settings.items()
    )


def _advice(best: Trial | None, trials: Sequence[Trial]) -> str:
    most = f"{tuning.MOST_DUPLICATES:.0%}"
    if best is None:
        fewest = min(trial.config.model.n_topics for trial in trials)
        return (
            f"No choice is recommended: in each, more than {most} of the topics are duplicates. "
            f"Try fewer than {fewest} topics, or less smoothing."
        )
    advice = (
        f"Recommended: {_flags(best)}. Of the choices with at most {most} duplicates, and within "
        f"{tuning.NEAR_BEST - 1:.0%} of their best perplexity, it ranks best over the four "
        "measures."
    )
    counts = {trial.config.model.n_topics for trial in trials}
    if len(counts) > 1 and best.config.model.n_topics in (min(counts), max(counts)):
        advice += " That number of topics ends the range, so try beyond it too."
    return advice


def _write(path: Path, content: bytes) -> None:
    with atomic_file(path) as file:
        file.write(content)
