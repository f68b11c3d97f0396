"""Run one benchmark. `python -m benchmarks NAME --help` describes it.

Each writes its rows into benchmarks.md in the folder `--out`. `--out docs` updates the manual.
"""

import argparse
import sys
from importlib import import_module
from types import ModuleType

from benchmarks.common import data, report

SUBJECTS = {
    "speed": "offline_pass many_topics against_mallet against_tomotopy million_words import_speed "
    "start_up",
    "topics": "right_topics themes cleaning long_rows keywords planted_baskets sparse_recipe",
    "answers": "planted_effects reruns search labels labeled",
    "families": "methods gibbs variational authors streams drift graphs parity",
    "cluster": "scaling two_cores growth checkpoint_cost failures many_ranks large_cluster",
}
FOLDERS = {name: folder for folder, names in SUBJECTS.items() for name in names.split()}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{folder}: {names}" for folder, names in SUBJECTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=FOLDERS, metavar="NAME")
    name = parser.parse_args(sys.argv[1:2]).name
    sys.argv[:2] = [f"python -m benchmarks {name}"]
    module = import_module(f"benchmarks.{FOLDERS[name]}.{name}")
    if hasattr(module, "main"):
        module.main()
    else:
        _on_counts(module)


def _on_counts(module: ModuleType) -> None:
    """A benchmark that needs only the counts of a corpus has no `main`, but a `measure`."""
    parser = argparse.ArgumentParser(description=module.__doc__)
    data.add_arguments(parser)
    report.add_arguments(parser)
    if hasattr(module, "add_arguments"):
        module.add_arguments(parser)
    arguments = parser.parse_args()
    counts = data.load(arguments)
    print(counts)
    report.update(arguments.out, arguments.name, module.measure(counts, arguments))


if __name__ == "__main__":
    main()
