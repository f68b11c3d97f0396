"""The whole job, step by step, on several numbers of ranks.

On a cluster, run it inside an allocation, as launch/scaling.sbatch does. It works in a temporary
folder inside the output folder, which all hosts must see.
"""

import argparse
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cluster.model.costs import measure_costs
from benchmarks.cluster.whole_job import Setup, Used, WholeJob
from benchmarks.common import report
from benchmarks.common.jobs import PSARTM, Log
from psartm.runtime.placement import Place
from psartm.storage.run_folder import RunFolder
from psartm.training.plan import ranks_for

OTHER = "other"
TABLE = report.Table(
    "whole job",
    "step | ranks | wall | CPU | busiest rank over the median | largest process | output | "
    "same bytes",
    keys=2,
)

Steps = dict[str, Used]


def main() -> None:
    arguments = _parser().parse_args()
    out = arguments.out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    job = WholeJob(
        inputs=[str(path.absolute()) for path in arguments.inputs],
        import_flags=shlex.split(arguments.import_flags),
        train_flags=["--topics", str(arguments.topics), *shlex.split(arguments.train_flags)],
        query=arguments.query,
        by=arguments.by,
        later_by=arguments.later_by or arguments.by,
        top=arguments.top,
    )
    if arguments.costs:
        measure_costs(job, arguments.costs, arguments.topics, out).save(out / "costs.json")
        return
    measured: dict[str, Steps] = {}
    for _ in range(arguments.repeats):
        for name, setup in _setups(arguments).items():
            own = replace(job, top=None) if name == OTHER else job  # It may lack `--top`.
            best = measured.setdefault(name, {})
            for step, used in _run(own, setup, arguments.skip, out):
                print(f"{step}, {name}: {used.cpu:.1f} s of CPU", flush=True)
                if step not in best or used.cpu < best[step].cpu:
                    best[step] = used
    rows = list(_rows(measured))
    report.update(out, arguments.name, rows)
    if any("**no**" in row.cells for row in rows):
        sys.exit("Some outputs depend on the number of ranks.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, help="what `psartm import` reads")
    add("--by", required=True, metavar="FIELD", help="the field of the first `effects`")
    add("--later-by", metavar="FIELD", help="that of the second")
    add("--query", default="history of science")
    add("--topics", type=int, default=1000)
    add("--top", type=int, metavar="K", help="export and transform write long tables")
    add("--import-flags", default="", metavar="='FLAGS'")
    add("--train-flags", default="", metavar="='FLAGS'")
    add("--skip", nargs="+", default=[], metavar="STEP")
    add("--hosts", nargs="+", default=[], help="by default only this one")
    add("--ranks", type=int, nargs="+", help="by default for 1, 2, 4, ... hosts")
    add("--threads", type=int, help="those of each rank")
    add("--other", metavar="COMMAND", help="another psartm to compare with, in one process")
    add("--repeats", type=int, default=1, help="each step's run with the least CPU time counts")
    add(
        "--costs",
        type=Path,
        metavar="TENTH",
        help="only write the simulation's costs.json; TENTH has about a tenth of the documents",
    )
    report.add_arguments(parser)
    return parser


def _setups(arguments: argparse.Namespace) -> dict[str, Setup]:
    per_host = ranks_for(Place.here().usable)
    n_hosts = max(len(arguments.hosts), 1)
    setups = {}
    if arguments.other:
        setups[OTHER] = Setup(shlex.split(arguments.other), threads=arguments.threads)
    for ranks in arguments.ranks or [per_host * 2**n for n in range(n_hosts.bit_length())]:
        hosts = arguments.hosts[: ceil(ranks / per_host)]
        setups[str(ranks)] = Setup(PSARTM, ranks, hosts, arguments.threads)
    return setups


def _run(job: WholeJob, setup: Setup, skipped: list[str], out: Path) -> Iterator[tuple[str, Used]]:
    with TemporaryDirectory(dir=out) as name:
        folder = Path(name)
        for step in job.steps():
            if step.name in skipped:
                continue
            yield step.name, setup.run(step, folder)
            if step.name == "train":
                log = Log(RunFolder(folder / "run").events())
                print(f"{len(log.of('pass'))} passes, the median in {log.pass_seconds:.2f} s")


def _rows(measured: dict[str, Steps]) -> Iterator[report.Row]:
    first = next(steps for name, steps in measured.items() if name != OTHER)
    for step in first:
        for name, steps in measured.items():
            used = steps[step]
            is_same = "yes" if used.digest == first[step].digest else "**no**"
            yield TABLE.row(
                step,
                name,
                f"{used.wall_seconds:.1f} s",
                f"{used.cpu:.1f} s",
                f"{used.imbalance:.2f}" if len(used.cpu_seconds) > 1 else "",
                f"{used.peak_bytes / 2**20:,.0f} MiB",
                f"{used.output_bytes / 2**20:,.1f} MiB" if used.output_bytes else "",
                "" if name == OTHER or steps is first else is_same,
            )
