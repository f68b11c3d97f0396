"""configs/sparse.toml against the default model, at 100 topics."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from psartm.training.in_memory import fit

from benchmarks.data import Data
from benchmarks.report import Row, judged
from psartm.training.config import Config, read_tables

PAGE, RECIPE = "quality.md", Path(__file__).parents[1] / "configs" / "sparse.toml"


def measure(data: Data, _: Namespace) -> Iterator[Row]:
    with data.corpus() as corpus:
        configs = (
            Config.of(tables, {"model.n_topics": 100}) for tables in ({}, read_tables(RECIPE))
        )
        usual, sparse = (fit(corpus, config) for config in configs)
    zeros = (sparse.phi.array()[:, ~sparse.topics.background] == 0).mean()
    yield Row(
        "zeros in the sparse recipe's subject topics", f"{zeros:.1%}", judged("90%", zeros >= 0.9)
    )
    old, new = (data.perplexity(model.phi.array()) for model in (usual, sparse))
    aim, detail = judged("+10%", new <= 1.1 * old), f"{new:.0f} and {old:.0f}"
    yield Row("its held-out perplexity against the default's", f"{new / old - 1:+.1%}", aim, detail)
    old, new = (data.npmi(model.phi.array()) for model in (usual, sparse))
    aim, detail = judged("-0.01", new >= old - 0.01), f"{new:.3f} and {old:.3f}"
    yield Row("its NPMI against the default's", f"{new - old:+.3f}", aim, detail)
