"""Time and memory of `effects` and `report` on a finished run whose documents have dates.

It removes the topics that the run folder has kept, so that the first command must fit them.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report
from benchmarks.jobs import cost
from psartm.analysis.collection import corpora_of
from psartm.storage.run_folder import RunFolder
from psartm.training.loading import load_model
from psartm.util.scratch import remove

COLUMNS = "topics | documents | the first `effects` | a later one | then `report`"
TABLE = report.Table("effects.md", "effects cost", COLUMNS, keys=2)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.effects_cost", description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("field", help="the field of the later comparison")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    remove(RunFolder(arguments.run).theta)
    with TemporaryDirectory() as folder:
        row = TABLE.row(
            f"{load_model(arguments.run).n_topics:,}",
            f"{corpora_of(arguments.run).n_documents:,}",
            cost("effects", arguments.run, "--by=date"),
            cost("effects", arguments.run, f"--by={arguments.field}"),
            cost("report", arguments.run, "-o", Path(folder, "report.html")),
        )
    report.update(arguments.out, arguments.name, [row])
