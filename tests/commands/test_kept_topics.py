"""A run's documents get their topics once, and any table of them comes from what is kept."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import load
from psartm.models.folding import Folding

N_DOCUMENTS = 240


@pytest.fixture(params=[70, 200], ids=["dense", "sparse"])
def n_topics(request):
    return request.param


@pytest.fixture
def texts(psartm):
    random = np.random.default_rng(0)
    numbers = [random.integers(0, 12, 10 + n % 7) + 6 * (n % 60) for n in range(N_DOCUMENTS - 1)]
    texts = [
        [f"w{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in own] for own in numbers
    ]
    texts.insert(7, [])
    records = (json.dumps({"id": f"d{n}", "text": " ".join(own)}) for n, own in enumerate(texts))
    Path("a.jsonl").write_text("\n".join(records))
    psartm("import a.jsonl -o a.h5 --batch-size 50")
    return texts


@pytest.fixture
def fitted(monkeypatch):
    """It gets the number of documents of each batch that is fitted."""
    sizes = []
    original = Folding.sparse_of_batch

    def counted(self, batch):
        sizes.append(batch.n_documents)
        return original(self, batch)

    monkeypatch.setattr(Folding, "sparse_of_batch", counted)
    return sizes


def exported(psartm, options=""):
    shutil.rmtree("out", ignore_errors=True)
    psartm(f"export run -o out {options}")
    return Path("out/theta.csv").read_bytes()


def test_topics_are_fitted_again_only_where_they_are_missing_or_stale(psartm, texts, fitted):
    psartm("train a.h5 -o run --topics 5 --passes 2")
    fitted.clear()
    first = exported(psartm)
    assert sum(fitted) == N_DOCUMENTS

    fitted.clear()
    psartm("search run wab")
    assert exported(psartm) == first
    assert not fitted

    missing, damaged, *_ = sorted(Path("run/theta").glob("*/theta-*"))
    missing.unlink()
    damaged.write_bytes(damaged.read_bytes()[:300])
    assert exported(psartm) == first
    assert len(fitted) == 2

    psartm("train a.h5 -o run --topics 5 --passes 4")
    psartm("transform run a.jsonl -o new.csv")
    assert exported(psartm) == Path("new.csv").read_bytes() != first
    assert len(list(Path("run/theta").iterdir())) == 1


def test_the_long_table_has_the_largest_values_of_the_wide_one(psartm, texts, n_topics):
    psartm(f"train a.h5 -o run --topics {n_topics} --passes 3")
    model = load("run")
    wide = model.transform(texts)
    lengths = [sum(word in model.vocabulary_ for word in own) for own in texts]

    exported(psartm, "--top 3")

    long = pd.read_csv("out/theta.csv")
    assert list(long) == ["id", "topic", "share", "length", "flags"]
    assert list(long["id"].unique()) == [f"d{n}" for n in range(N_DOCUMENTS)]
    assert list(long.groupby("id", sort=False)["length"].first()) == lengths
    assert list(long["flags"][long["topic"].isna()]) == ["no_known_words"]
    for name, rows in long.dropna(subset="topic").groupby("id"):
        theta = wide[int(name[1:])]
        np.testing.assert_allclose(rows["share"], theta[rows["topic"].astype(int)], rtol=1e-6)
        np.testing.assert_allclose(rows["share"], np.sort(theta)[::-1][: len(rows)], rtol=1e-6)
    assert long.groupby("id").size().max() == 3
    in_python = model.top_topics(n=3)
    assert list(in_python["id"]) == list(long["id"])
    np.testing.assert_allclose(in_python["share"], long["share"], rtol=1e-6)
    np.testing.assert_array_equal(model.transform("a.h5"), wide)
    kept = sum(path.stat().st_size for path in Path("run/theta").glob("*/*"))
    assert kept < wide.nbytes / 2
