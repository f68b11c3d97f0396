"""Strong and weak scaling of whole default trainings on a real cluster.

Run it inside an allocation, as launch/scaling.sbatch does. Weak scaling repeats the corpus as the
ranks grow, in the current folder.
"""

import argparse
from contextlib import nullcontext
from math import ceil
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmarks import plots
from benchmarks.growth import repeated
from benchmarks.jobs import Log, train
from psartm.runtime.placement import Place
from psartm.storage.corpus_file import Corpus
from psartm.training.plan import ranks_for

HEADER = (
    "| scaling | ranks | servers | threads | passes | seconds | efficiency "
    "| computing | M-step | GB sent | GiB of the largest rank |"
)


class Measured(NamedTuple):
    """One training, on so many copies of the corpus."""

    log: Log
    copies: int

    @property
    def threads(self) -> int:
        return self.log.of("start")[0]["threads"]

    @property
    def cost(self) -> float:
        """The thread-seconds for one pass over one copy. A larger corpus needs fewer passes."""
        return self.log.seconds * self.threads / self.copies / len(self.log.of("pass"))

    def cells(self, first: "Measured") -> list[object]:
        start, usages = self.log.of("start")[0], self.log.of("usage")
        workers = [own for own in usages if own["rank"] not in start["servers"]] or usages
        return [
            start["ranks"],
            len(start["servers"]),
            self.threads,
            len(self.log.of("pass")),
            f"{self.log.seconds:.1f}",
            f"{first.cost / self.cost:.0%}",
            f"{fmean(own['compute'] / own['wall'] for own in workers):.0%}",
            f"{usages[0]['tables'] / usages[0]['wall']:.0%}",
            f"{sum(own.get('bytes_sent', 0) for own in usages) / 1e9:.1f}",
            f"{max(own['peak_bytes'] for own in usages) / 2**30:.1f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus made by `psartm import`")
    parser.add_argument("--hosts", nargs="+", default=[], help="by default only this one")
    parser.add_argument("--ranks", type=int, nargs="+", help="by default for 1, 2, 4, ... hosts")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    arguments = parser.parse_args()
    (arguments.out / "plots").mkdir(parents=True, exist_ok=True)
    settings = {"model.n_topics": 1000} | dict(text.split("=", 1) for text in arguments.set)

    per_host, hosts = ranks_for(Place.here().usable), arguments.hosts
    sizes = arguments.ranks or [per_host * 2**n for n in range(max(len(hosts), 1).bit_length())]

    def trained(path: Path, ranks: int, **more: object) -> Log:
        return train(path, settings | more, ranks, hosts=hosts[: ceil(ranks / per_host)])

    lines = [HEADER, "| --- " * (HEADER.count("|") - 1) + "|"]
    with (
        Corpus(arguments.corpus) as corpus,
        plots.panels(arguments, "scaling", "Scaling of whole trainings") as [axis],
    ):
        trained(corpus.path, sizes[-1], **{"train.passes": 4})  # It may compile.
        first = Measured(trained(corpus.path, sizes[0]), 1)
        for kind in "strong", "weak":
            runs = [first]
            for ranks in sizes[1:]:
                copies = round(ranks / sizes[0]) if kind == "weak" else 1
                with repeated(corpus, copies) if copies > 1 else nullcontext(corpus.path) as path:
                    runs.append(Measured(trained(path, ranks), copies))
            lines += (f"| {kind} | {' | '.join(map(str, run.cells(first)))} |" for run in runs)
            efficiencies = [first.cost / run.cost for run in runs]
            axis.semilogx([run.threads for run in runs], efficiencies, "o-", label=kind, base=2)
        axis.set(xlabel="threads of all workers", ylabel="efficiency", ylim=0)
    print(table := "\n".join(lines))
    (arguments.out / "scaling.md").write_text(f"{table}\n")
    print(f"The table and its plot are in {arguments.out}.")


if __name__ == "__main__":
    main()
