"""Strong and weak scaling on a real cluster, with each rank's time broken down.

Run it inside an allocation, as launch/scaling.sbatch does. Weak scaling repeats the corpus once for
each worker, in the current folder.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path

from benchmarks import plots
from benchmarks.growth import repeated
from benchmarks.jobs import Log, train
from psartm.storage.corpus_file import Corpus


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus made by `psartm import`")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="numbers to compare")
    parser.add_argument("--servers", type=int, help="by default as many as workers")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    arguments = parser.parse_args()
    (arguments.out / "plots").mkdir(parents=True, exist_ok=True)
    settings = {"model.n_topics": 1000, "train.passes": 5, "train.schedule": "offline"}
    settings["train.e_step"] = "collapsed"  # Its passes are alike from the first one on.
    settings |= dict(assignment.split("=", 1) for assignment in arguments.set)

    with (
        Corpus(arguments.corpus) as corpus,
        plots.panels(arguments, "scaling", "Scaling") as [axis],
    ):
        for kind in "strong", "weak":
            costs = []
            for workers in arguments.workers:
                servers, copies = arguments.servers or workers, workers if kind == "weak" else 1
                with repeated(corpus, copies) if copies > 1 else nullcontext(corpus.path) as path:
                    log = train(path, settings | {"cluster.servers": servers}, servers + workers)
                costs.append(log.pass_seconds * log.of("start")[0]["threads"] / copies)
                print(f"\n{kind} scaling, {workers} workers:", end=" ")
                print(f"{log.pass_seconds:.3f} s a pass, efficiency {costs[0] / costs[-1]:.0%}")
                _print_ranks(log, servers)
            axis.semilogx(
                arguments.workers, [costs[0] / cost for cost in costs], "o-", label=kind, base=2
            )
        axis.set(xlabel="workers", ylabel="efficiency", ylim=0)


def _print_ranks(log: Log, servers: int) -> None:
    print("rank  role    compute  waiting  transfer  M-step  MB sent  MiB peak")
    for usage in log.of("usage"):
        is_server = usage["rank"] < servers
        m_step = usage["tables"] if is_server else 0
        # On a worker, "tables" is the time to pack its deltas, which counts as transfer.
        transfer = usage["transfer"] + usage["tables"] - m_step
        waiting = max(0, usage["waiting"] - m_step - transfer) if is_server else usage["waiting"]
        print(
            f"{usage['rank']:4}  {'server' if is_server else 'worker'}  {usage['compute']:7.2f}"
            f"  {waiting:7.2f}  {transfer:8.2f}  {m_step:6.2f}"
            f"  {usage['bytes_sent'] / 1e6:7.0f}  {usage['peak_bytes'] / 2**20:8.0f}"
        )


if __name__ == "__main__":
    main()
