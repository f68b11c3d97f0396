"""Shares and their errors, against statsmodels and the plain formulas, on the same shares."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import sparse

from psartm import InputError
from psartm.analysis.effects import regression
from psartm.analysis.effects.controls import Control
from psartm.analysis.effects.design import Layout
from psartm.analysis.effects.levels import Levels
from psartm.storage.spool import open_spool
from psartm.util.runner import IN_TURN

N = 900


@pytest.fixture(params=range(2))
def table(request):
    random = np.random.default_rng(request.param)
    source = random.integers(150, size=N)
    table = pd.DataFrame(
        {
            "source": source,
            "level": (source + (random.random(N) < 0.2)) % 3,
            "state": (source + random.integers(3, size=N)) % 40,
            "kind": random.integers(4, size=N),
            "income": random.random(N),
            "weight": random.integers(5, 50, N).astype(float),
        }
    )
    means = 0.2 + 0.1 * table["level"] + 0.2 * table["income"] + 0.2 * random.random(150)[source]
    return table.assign(share=random.binomial(20, means) / 20)


def fitted(table, terms, clusters):
    def indicators(name):
        return sparse.csr_array(pd.get_dummies(table[name]).to_numpy(float))

    controls = [
        Control(name, sparse.csr_array(table[[name]].to_numpy()), True, False)
        if name == "income"
        else Control(name, indicators(name), False, True)
        for name in terms
    ]
    levels = Levels("number", list("012"), indicators("level"), np.arange(3.0))
    layout = Layout(levels, np.bincount(table["level"]), controls)
    shares = sparse.csr_array(np.column_stack([table["share"], 1 - table["share"]]))

    def sample(rows):
        """Each document holds a value of its own in every control."""
        holders = [sparse.eye_array(N, format="csr")[rows]] * len(controls)
        columns = layout.columns(table["level"].to_numpy()[rows], holders)
        weights = table["weight"].to_numpy()[rows]
        return regression.Sample(rows, columns, weights, clusters[rows], shares, 0 * shares)

    tasks = np.split(np.arange(N), [200, 200, 201, 700])
    with open_spool() as spool:
        return regression.fit(layout, sample, tasks, IN_TURN, spool)


def peer(table, terms):
    """The model of statsmodels, and the contrasts of the three shares and of their slope."""
    named = [name if name == "income" else f"C({name})" for name in terms]
    model = smf.wls(" + ".join(["share ~ 0 + C(level)", *named]), table, weights=table["weight"])
    typical = np.average(model.exog, axis=0, weights=table["weight"])
    shares = np.hstack([np.eye(3), np.tile(typical[3:], (3, 1))])
    slope = np.polyfit(table["level"], shares[table["level"]], 1)[0]
    return model, np.vstack([shares, slope])


def ours(result):
    pairs = zip(result.shares, result.slopes, strict=True)
    values, _, _, errors = (np.append(shares[:, 0], slope[0]) for shares, slope in pairs)
    return values, errors


@pytest.mark.parametrize("terms", [[], ["income"], ["state"], ["kind", "state", "income"]])
def test_independent_documents_give_the_hc2_of_statsmodels(table, terms, monkeypatch):
    monkeypatch.setattr(regression, "VALUES_AT_ONCE", 500)
    model, contrasts = peer(table, terms)
    expected = model.fit(cov_type="HC2").t_test(contrasts)

    values, errors = ours(fitted(table, terms, np.arange(N)))

    np.testing.assert_allclose(values, expected.effect, rtol=1e-9)
    np.testing.assert_allclose(errors, expected.sd, rtol=1e-3)


@pytest.mark.parametrize("terms", [[], ["kind", "state", "income"]])
def test_clusters_give_the_errors_of_statsmodels_with_a_small_sample_correction(
    table, terms, monkeypatch
):
    monkeypatch.setattr(regression, "VALUES_AT_ONCE", 50)  # Clusters span several blocks.
    model, contrasts = peer(table, terms)
    sources = table["source"].to_numpy()
    result = model.fit(cov_type="cluster", cov_kwds={"groups": sources})
    weights = contrasts @ np.linalg.pinv(model.wexog)
    annihilator = np.eye(N) - model.wexog @ np.linalg.pinv(model.wexog)
    variances = 0
    for source in set(sources):
        own = weights * (sources == source)
        freedom = ((own @ annihilator) * own).sum(axis=1) / ((own * own).sum(axis=1) + 1e-300)
        variances += (own @ result.wresid) ** 2 / np.maximum(freedom, 1e-9)

    values, errors = ours(fitted(table, terms, sources))

    np.testing.assert_allclose(values, result.t_test(contrasts).effect, rtol=1e-9)
    np.testing.assert_allclose(errors, np.sqrt(variances), rtol=2e-3)
    np.testing.assert_allclose(errors, result.t_test(contrasts).sd, rtol=0.1)


def test_a_whole_question_agrees_with_statsmodels(pets, table):
    model, contrasts = peer(table, ["state"])
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": table["source"]}).t_test(contrasts)

    found = pets.effects(
        "level", table["share"], table, controls="state", cluster="source", weight="weight"
    )

    np.testing.assert_allclose(found["share"], expected.effect[:3], atol=0.002)
    np.testing.assert_allclose(found[["low", "high"]], expected.conf_int()[:3], atol=0.005)


def test_no_huge_document_decides_its_level(pets):
    shares = np.append(np.full(200, 0.1), [1, 1])
    lengths = np.append(np.full(200, 100), [200_000, 200_000])
    fields = {"year": [2020, 2021] * 100 + [2021, 2021]}

    found = pets.effects("year", shares, fields, lengths)

    assert found["share"].tolist() == pytest.approx([0.1, (100 * 10 + 600) / 10_600], abs=0.002)


def test_documents_count_by_their_words_alike_or_by_a_field(pets):
    fields = {"x": ["a"] * 40, "w": [3, 1] * 20, "bad": [1, "-2"] * 20}

    def share(**options):
        return pets.effects("x", [1, 0] * 20, fields, [20, 60] * 20, **options)["share"][0]

    assert share() == pytest.approx(1 / 4, abs=0.002)
    assert share(per_document=True) == pytest.approx(1 / 2, abs=0.002)
    assert share(weight="w") == pytest.approx(1 / 2, abs=0.002)
    assert share(weight="w", per_document=True) == pytest.approx(3 / 4, abs=0.002)
    with pytest.raises(InputError, match="'bad' holds '-2'"):
        share(weight="bad")


def test_a_thin_level_without_the_topic_is_not_certain_of_that(pets):
    found = pets.effects("treated", [1] * 188 + [0] * 12, {"treated": [0] * 188 + [1] * 12})

    assert found["high"][1] == pytest.approx(
        0.22, abs=0.05
    )  # The exact one-sided bound for 0 of 12.
