"""Time and memory of `effects` on a finished run whose documents have dates."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import report
from benchmarks.growth import repeated
from benchmarks.jobs import cost
from psartm.analysis.collection import corpora_of
from psartm.storage.corpus_file import Corpus
from psartm.training.loading import load_model

TABLE = report.Table("effects.md", "effects cost", "topics | documents | CPU time, memory", keys=2)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.effects_cost", description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("control", help="a field to hold equal")
    parser.add_argument("--copies", type=int, default=1, help="repeat the documents so often")
    report.add_arguments(parser)
    arguments = parser.parse_args()
    with (
        Corpus(corpora_of(arguments.run).paths[-1]) as corpus,
        repeated(corpus, arguments.copies) as path,
        TemporaryDirectory() as folder,
    ):
        outputs = "-o", Path(folder, "table.csv"), "--figure", Path(folder, "figure.pdf")
        fields = "--by=date", f"--control={arguments.control}"
        row = TABLE.row(
            f"{load_model(arguments.run).n_topics:,}",
            f"{arguments.copies * corpus.n_documents:,}",
            cost("effects", arguments.run, path, *fields, *outputs),
        )
    report.update(arguments.out, arguments.name, [row])
