"""psartm train"""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from psartm.cli import printable, warn
from psartm.cli.display import TrainingDisplay, duration
from psartm.config import Config, parse_assignment, read_tables
from psartm.errors import RESUMABLE, ConfigError
from psartm.protocol.stopping import NOT_CONVERGED
from psartm.runtime.world import launched_size
from psartm.training.run import Training

_KEYS = {
    "topics": "model.n_topics",
    "passes": "train.passes",
    "seed": "train.seed",
    "threads": "cluster.threads",
    "held_out": "train.held_out",
}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def train(
    context: typer.Context,
    corpus: Annotated[Path, Argument(metavar="CORPUS.h5", help="Made by `psartm import`.")],
    output: Annotated[Path, Option("-o", "--output", metavar="RUN", help="The run folder.")],
    config: Annotated[Path | None, Option("-c", "--config", metavar="CONFIG.toml")] = None,
    topics: Annotated[int | None, Option(metavar="T", help="By default 20.")] = None,
    passes: Annotated[int | None, Option(metavar="N", help="By default until converged.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="By default 0.")] = None,
    threads: Annotated[
        int | None, Option(metavar="N", help="Per worker; by default its share of the cores.")
    ] = None,
    keywords: Annotated[
        list[str] | None, Option(metavar="A,B,C", help="Find a topic for these; may be repeated.")
    ] = None,
    held_out: Annotated[
        Path | None, Option(metavar="FILE", help="Documents to score after each pass.")
    ] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Then checkpoint and exit 75: 90s, 30m, 47h, 6d.")
    ] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override any setting.")
    ] = None,
) -> None:
    """Train a model, alone or under mpirun. Run the same command again to resume."""
    process = context.obj
    settings = config_of(context.params)
    with TrainingDisplay(launched=launched_size() is not None) as display:
        finish = Training(process.world, process.stop, output, display).run(corpus, settings)
    if finish.kind != "complete":
        print(f"Stopped at a checkpoint: {finish.reason}. Run the same command again to go on.")
        raise typer.Exit(RESUMABLE)
    if finish.reason == NOT_CONVERGED:
        warn(f"Training has {NOT_CONVERGED}.")
    took = duration(process.stop.elapsed)
    print(printable(f"Finished in {took}: {finish.reason}. Next: psartm topics {output}"))


def config_of(parameters: dict[str, Any]) -> Config:
    """From the parameters of `train`: the file, then --set, then the named options."""
    tables = read_tables(Path(parameters["config"])) if parameters["config"] else {}
    overrides = dict(map(parse_assignment, parameters["assignments"] or ()))
    overrides |= {key: parameters[n] for n, key in _KEYS.items() if parameters[n] is not None}
    if parameters["time_limit"] is not None:
        overrides["checkpoint.time_limit_seconds"] = _seconds(parameters["time_limit"])
    if lists := parameters["keywords"]:
        overrides["model.keywords"] = [
            [word for word in words.split(",") if word.strip()] if "," in words else words.split()
            for words in lists
        ]
    return Config.of(tables, overrides, Path(parameters["config"] or "").parent)


def _seconds(text: str) -> float:
    # 30:00 is minutes to Slurm and hours to a clock, so a unit is required.
    if not (match := re.fullmatch(r"(\d+\.?\d*)([smhd])", text)):
        raise ConfigError(f"--time-limit takes a time such as 90s, 30m, 47.5h or 6d, not {text!r}.")
    return float(match[1]) * _UNITS[match[2]]
