"""The command `launch`, which runs another one under mpirun and restarts it after a failure."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from psartm.cli import SPREAD
from psartm.cli.app import COMMANDS, app_for, function_of
from psartm.cli.train import config_of
from psartm.runtime.allocation import allocated_hosts, host_count, read_hosts
from psartm.runtime.launcher import Launcher
from psartm.runtime.placement import Place
from psartm.runtime.signals import StopRequests
from psartm.storage.model_file import file_of, finished_model
from psartm.storage.run_folder import RunFolder
from psartm.training.loading import located_settings
from psartm.training.plan import ranks_for, ranks_for_steps
from psartm.training.supervised import Training
from psartm.training.supervisor import Supervisor, Work
from psartm.util.errors import InputError

_TRAINING = "train", "update", "tune", "stability"


def launch(
    context: typer.Context,
    command: Annotated[
        list[str],
        Argument(metavar="-- COMMAND ...", help="A command, such as train, with its arguments."),
    ],
    ranks: Annotated[
        int | None,
        Option("-n", "--ranks", metavar="RANKS", min=1, help="By default, chosen by the cores."),
    ] = None,
    hostfile: Annotated[
        Path | None,
        Option(metavar="FILE", help="A host on each line. By default those of the batch job."),
    ] = None,
    mpirun: Annotated[str | None, Option(metavar="PROGRAM", help="Another launcher.")] = None,
    mpirun_args: Annotated[str, Option(metavar="'ARGS'", help="More flags for the launcher.")] = "",
    ulfm: Annotated[bool, Option(help="With Open MPI 5, go on if a worker dies.")] = True,
    tries: Annotated[
        int, Option(metavar="N", min=1, help="Give up after N tries in a row without progress.")
    ] = 3,
) -> None:
    if command[0] in COMMANDS.keys() - SPREAD - {"launch"}:  # It has no use for more ranks.
        app_for(command[0])(command, prog_name="psartm")
    stop = context.obj or StopRequests()
    parameters = _parameters_of(command)
    work = _work_of(command, parameters, stop)
    try:
        extra = shlex.split(mpirun_args)
    except ValueError as error:
        raise InputError(f"--mpirun-args cannot be split into words: {error}.") from error
    hosts = read_hosts(hostfile) if hostfile else allocated_hosts(extra)
    supervisor = Supervisor(
        work,
        Launcher.find(mpirun, ulfm, extra),
        ranks=ranks or _ranks_on_host(command[0], parameters) * host_count(hosts),
        hosts=hosts,
        tries=tries,
        stop=stop,
    )
    raise typer.Exit(supervisor.supervise())


def _ranks_on_host(name: str, parameters: dict[str, Any]) -> int:
    here = Place.here()
    if name in _TRAINING or parameters.get("reruns"):
        return ranks_for(here.usable)
    if not parameters.get("run"):
        return ranks_for_steps(here.usable, here.memory, model_bytes=0)
    model = file_of(Path(parameters["run"]))
    if not model.exists():  # The size of a checkpoint's model is not known.
        return ranks_for(here.usable)
    return ranks_for_steps(here.usable, here.memory, model.stat().st_size)


def _work_of(command: list[str], parameters: dict[str, Any], stop: StopRequests) -> Work:
    if "-" in map(str, parameters.get("inputs") or ()):
        raise InputError("A restart cannot read standard input again. Put the input in a file.")
    output = Path(parameters.get("output") or "")
    if command[0] not in ("train", "update"):
        return Work(command, output)
    if command[0] == "train":
        config = config_of(parameters)
    else:
        run = Path(parameters["run"])
        config = config_of(parameters, located_settings(finished_model(run), run), file_of(run))
    return Training(command, RunFolder(output), config, stop)


def _parameters_of(command: list[str]) -> dict[str, Any]:
    """Parse the command here, so that a mistake in it starts no ranks."""
    name, *arguments = command
    if name not in SPREAD:
        raise InputError(f"{name!r} is no command to launch. Try: psartm launch -- train ...")
    parser = typer.Typer(add_completion=False, rich_markup_mode=None)
    parser.command(help=COMMANDS[name].summary)(function_of(name))
    return typer.main.get_command(parser).make_context(f"psartm {name}", arguments).params
