"""The commands `train` and `update`.

The code that imports documents is loaded only when there are some to import. So a training on a
corpus file starts sooner, and loads nothing of `psartm.ingest`.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from psartm.cli import parameters as p
from psartm.cli.display import duration
from psartm.cli.running import runner_of
from psartm.cli.training_display import TrainingDisplay
from psartm.models.families import FAMILIES
from psartm.runtime.joining import launched_size
from psartm.runtime.signals import StopRequests
from psartm.runtime.world import Process
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import file_of, finished_model
from psartm.storage.run_folder import RunFolder
from psartm.training import start
from psartm.training.config import Config, parse_assignment, read_tables, tables_for_update
from psartm.training.loading import located_settings
from psartm.training.own_corpus import imported_before
from psartm.training.privacy import sharing_advice
from psartm.training.start import scratch_beside
from psartm.util.errors import RESUMABLE, ConfigError, InputError
from psartm.util.input_options import IMPORT_KEYS, UPDATE_KEYS, InputOptions
from psartm.util.messages import say

if TYPE_CHECKING:
    from psartm.ingest.input import Input

_KEYS = {
    "topics": "model.n_topics",
    "family": "model.family",
    "method": "model.method",
    "passes": "train.passes",
    "seed": "train.seed",
    "threads": "cluster.threads",
    "held_out": "train.held_out",
}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@p.with_input_options(IMPORT_KEYS)
def train(
    context: typer.Context,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="A corpus file, or what `import` reads.")
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="RUN", help="The run folder.")],
    config: p.ConfigFile = None,
    topics: Annotated[int | None, Option(metavar="T", help="By default 20.")] = None,
    family: Annotated[str | None, Option(metavar="NAME", help=f"{', '.join(FAMILIES)}.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="The family's algorithm.")] = None,
    passes: p.Passes = None,
    seed: Annotated[int | None, Option(metavar="S", help="By default 0.")] = None,
    threads: p.Threads = None,
    keywords: Annotated[
        list[str] | None, Option(metavar="A,B,C", help="Keywords of a topic; may be repeated.")
    ] = None,
    held_out: p.HeldOut = None,
    time_limit: p.TimeLimit = None,
    assignments: p.Assignments = None,
    *,
    options: InputOptions,
) -> None:
    settings = config_of(context.params)
    RunFolder(output).check_usable()
    with corpus_for(context, inputs, options, output, threads) as (corpus, is_draft):
        _run(context.obj, corpus, is_draft, settings, output)


@p.with_input_options(UPDATE_KEYS)
def update(
    context: typer.Context,
    run: p.Run,
    inputs: p.Inputs,
    output: Annotated[
        Path, Option("-o", "--output", metavar="NEW_RUN", help="The new run folder.")
    ],
    config: p.ConfigFile = None,
    passes: p.Passes = None,
    threads: p.Threads = None,
    held_out: p.HeldOut = None,
    time_limit: p.TimeLimit = None,
    assignments: p.Assignments = None,
    again: Annotated[bool, Option("--again", help="Learn from an input a second time.")] = False,
    *,
    options: InputOptions,
) -> None:
    from psartm.cli.importing import summarize, write_corpus
    from psartm.ingest.input import Input

    model = finished_model(run)
    if output.resolve() in (run.resolve(), run.resolve().parent):
        raise InputError(f"An update leaves {run} as it is. Give -o a new folder.")
    settings = config_of(context.params, located_settings(model, run), file_of(run))
    RunFolder(output).check_usable()
    source = Input(inputs, options, runner=runner_of(context, threads), cores=threads)
    if own := _own_corpus(source, output, is_update=True):
        _run(context.obj, own, False, settings, output)
        return
    with scratch_beside(output) as scratch:
        corpus = scratch / "corpus.h5"
        imported = write_corpus(source.for_update(model), corpus)
        sources = imported.vocabulary.sources
        new = sources[len(model.vocabulary.sources) :]
        if not again and any(sources.count(digest) > 1 for digest in new):
            raise InputError(
                f"These documents are counted in {run} already, or stand twice in the input. "
                "Give --again to count them twice."
            )
        summarize(imported)
        _run(context.obj, corpus, True, settings, output)


@contextmanager
def corpus_for(
    context: typer.Context,
    inputs: list[Path],
    options: InputOptions,
    folder: Path,
    cores: int | None,
) -> Iterator[tuple[Path, bool]]:
    """The input as a corpus file, and whether that file is a draft that was imported just now."""
    if options.is_corpus(inputs):
        yield inputs[0], False
        return
    from psartm.cli.importing import summarize, write_corpus
    from psartm.ingest.input import Input

    source = Input(inputs, options, runner=runner_of(context, cores), cores=cores)
    if own := _own_corpus(source, folder):
        yield own, False
        return
    with scratch_beside(folder) as scratch:
        summarize(write_corpus(source.for_import(), scratch / "corpus.h5"))
        yield scratch / "corpus.h5", True


def _own_corpus(source: "Input", folder: Path, is_update: bool = False) -> Path | None:
    from psartm.ingest.origin import requested_origin

    if own := imported_before(folder, partial(requested_origin, source, is_update), source.runner):
        say(f"The input has not changed since it was imported into {own}.")
    return own


def _run(process: Process, path: Path, is_draft: bool, config: Config, output: Path) -> None:
    stop = process.stop or StopRequests()
    run = RunFolder(output)
    had_model = run.model.exists()
    with Corpus(path) as corpus, TrainingDisplay(launched=launched_size() is not None) as display:
        finish = start.train(
            corpus,
            config,
            world=process.world,
            folder=output,
            is_draft=is_draft,
            stop=stop,
            observe=display,
        ).finish
    if finish.kind == "accident":
        process.pulse.tell_accident(finish.reason)
    if finish.kind != "complete":
        say(f"Stopped at a checkpoint: {finish.reason}. Run the same command again to go on.")
        raise typer.Exit(RESUMABLE)
    if not had_model and (advice := sharing_advice(run)):
        say(advice)
    took = duration(stop.elapsed)
    say(f"Finished in {took}: {finish.reason}. Next: psartm topics {output}")


def config_of(
    parameters: dict[str, Any], earlier: dict[str, Any] | None = None, previous: Path | None = None
) -> Config:
    """Build the configuration: first the file, then --set over it, and then the named flags."""
    tables = read_tables(Path(parameters["config"])) if parameters["config"] else {}
    overrides = dict(map(parse_assignment, parameters["assignments"] or ()))
    overrides |= {key: parameters[n] for n, key in _KEYS.items() if parameters.get(n) is not None}
    if earlier:
        tables = tables_for_update(earlier, tables)
        overrides["model.previous"] = previous
    if parameters.get("time_limit") is not None:
        overrides["checkpoint.time_limit_seconds"] = _seconds(parameters["time_limit"])
    if lists := parameters.get("keywords"):
        overrides["model.keywords"] = [
            [word for word in words.split(",") if word.strip()] if "," in words else words.split()
            for words in lists
        ]
    return Config.of(tables, overrides, Path(parameters["config"] or "").parent)


def _seconds(text: str) -> float:
    # 30:00 is minutes to Slurm and hours to a clock, so a unit is required.
    match = re.fullmatch(r"(\d+\.?\d*)([smhd])", text)
    if not match:
        raise ConfigError(f"--time-limit takes a time such as 90s, 30m, 47.5h or 6d, not {text!r}.")
    return float(match[1]) * _UNITS[match[2]]
