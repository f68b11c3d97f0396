"""The result does not depend on how the work is cut up, and the topics are counted only once."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from benchmarks.answers.planted_effects import Case, plant
from psartm import load
from psartm.analysis.effects import counting, survey
from psartm.analysis.effects.weights import caps_of, length_tally
from psartm.models.folding import Folding


@pytest.fixture
def papers(psartm):
    random = np.random.default_rng(0)
    planted = plant(0, Case(60, per_source=5, n_words=100))
    words = [f"w{word}" for word in range(100)]
    n = len(planted.years)
    frame = pd.DataFrame(
        {
            "text": [" ".join(np.repeat(words, own)) for own in planted.counts],
            "date": planted.years,
            "names": [f"z{source}; a{source % 7}" for source in planted.fields["source"]],
            "tags": ["; ".join(random.choice(list("abcd"), 2)) for _ in range(n)],
            "kind": random.choice(list("xyz"), n),
            "pages": 1 + random.random(n).round(3),
        }
    )
    frame.to_csv("a.csv", index=False)
    fields = "--date-field date --author-field names --label-field tags"
    psartm(f"train a.csv -o run --topics 8 --passes 3 --max-df 1 --batch-size 50 {fields}")
    return frame


def test_many_bundles_give_the_result_of_one(papers, monkeypatch):
    def found():
        options = {"controls": ["kind", "pages"], "weight": "pages", "min_documents": 1}
        by_date = load("run").effects("date", **options)
        return pd.concat([by_date, load("run").effects("tags", cluster="kind")])

    one = found()
    monkeypatch.setattr(survey, "SMALLEST_BUNDLE", 100)
    monkeypatch.setattr(survey, "BUNDLE_ROOTS", 1)
    many = found()

    pd.testing.assert_frame_equal(many, one, atol=1e-6)


def test_later_questions_and_the_report_fit_nothing(papers, psartm, monkeypatch):
    psartm("export run -o out")
    fit = Folding.sparse_of_batch
    sizes = []
    monkeypatch.setattr(
        Folding, "sparse_of_batch", lambda *own: sizes.append(own[1].n_documents) or fit(*own)
    )

    first = psartm("effects run --by date --json").out
    assert sum(sizes) == len(papers)  # These are the redrawn documents. The export has the others.
    sizes.clear()
    psartm("report run --by kind")
    given = load("run").effects("sort", fields={"sort": papers["kind"]})

    assert given.equals(load("run").effects("kind"))
    assert not sizes
    next(Path("run/theta").glob("*/counted-3.npz")).write_bytes(b"")
    assert psartm("effects run --by date --json").out == first
    assert sum(sizes) == 50


def test_the_caps_are_those_of_numpys_quantiles():
    random = np.random.default_rng(0)
    levels = random.integers(3, size=1000)
    lengths = np.ceil(random.exponential(np.array([5, 100, 3000])[levels]))
    halves = np.split(np.arange(1000), 2)

    caps = caps_of(sum(length_tally(lengths[own], levels[own], 3) for own in halves))

    usual = [np.quantile(lengths[levels == own], 0.9, method="lower") for own in range(3)]
    expected = 3 * np.minimum(usual, np.quantile(lengths, 0.9, method="lower"))
    np.testing.assert_allclose(caps, expected, rtol=2**-8)


def test_drawn_words_follow_their_topics(pets):
    model = pets.model.model_
    thetas = sparse.csr_array(np.tile([0.25, 0.75], (100, 1)))
    urn = counting._Urn.of(model, model.main_modality)

    drawn = urn.drawn(thetas, np.full(100, 200), np.arange(100, dtype=np.uint64))

    expected = 20_000 * model.phi.array().astype(float) @ [0.25, 0.75]
    assert drawn.planted.sum(axis=0).tolist() == [5000, 15_000]
    assert stats.chisquare(drawn.tokens.sum(axis=0), expected, sum_check=False).pvalue > 0.01
