"""The command `launch`, which runs `train` under mpirun and restarts it after a failure."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from psartm.cli.train import config_of, train
from psartm.runtime.launcher import Launcher
from psartm.runtime.signals import StopRequests
from psartm.storage.run_folder import RunFolder
from psartm.training.supervisor import Supervisor
from psartm.util.errors import InputError
from psartm.util.lines import read_lines


def launch(
    command: Annotated[list[str], Argument(metavar="-- train ...", help="As for `psartm train`.")],
    ranks: Annotated[int, Option("-n", "--ranks", metavar="RANKS", min=1)],
    hostfile: Annotated[
        Path | None, Option(metavar="FILE", help="A host on each line. Lost hosts are left out.")
    ] = None,
    mpirun: Annotated[str | None, Option(metavar="PROGRAM", help="Another launcher.")] = None,
    mpirun_args: Annotated[str, Option(metavar="'ARGS'", help="More flags for the launcher.")] = "",
    ulfm: Annotated[bool, Option(help="With Open MPI 5, go on if a worker dies.")] = True,
    tries: Annotated[
        int, Option(metavar="N", min=1, help="Give up after N tries in a row without progress.")
    ] = 3,
) -> None:
    """Run `train` under mpirun with the right flags, and restart it until it is done."""
    stop = StopRequests()
    if command[0] != "train":
        raise InputError("The command must be `train`: psartm launch -n 4 -- train corpus.h5 ...")
    parser = typer.Typer(add_completion=False, rich_markup_mode=None)
    parser.command()(train)
    parameters = typer.main.get_command(parser).make_context("psartm train", command[1:]).params
    if "-" in map(str, parameters["inputs"]):
        raise InputError("A restart cannot read standard input again. Import it first.")
    try:
        extra = shlex.split(mpirun_args)
    except ValueError as error:
        raise InputError(f"--mpirun-args cannot be split into words: {error}.") from error
    supervisor = Supervisor(
        config=config_of(parameters),
        launcher=Launcher.find(mpirun, ulfm, extra),
        ranks=ranks,
        hosts=_read_hosts(hostfile) if hostfile else [],
        tries=tries,
        train_arguments=command,
        run=RunFolder(Path(parameters["output"])),
        stop=stop,
    )
    raise typer.Exit(supervisor.supervise())


def _read_hosts(path: Path) -> list[str]:
    """The distinct hosts. Slot counts, as in `host slots=8` or `host:8`, are ignored."""
    lines = (line.partition("#")[0].replace(":", " ").split() for _, line in read_lines(path))
    if not (hosts := list(dict.fromkeys(fields[0] for fields in lines if fields))):
        raise InputError(f"{path} names no host.")
    return hosts
