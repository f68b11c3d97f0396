import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from psartm import ARTM, ConfigError, InputError, PsartmWarning, load
from psartm.regularizers import SparsePhi
from tests.planted import plant

COUNTS = plant().counts
TOKENS = [[f"w{word}" for word, n in enumerate(row) for _ in range(n)] for row in COUNTS]
TEXTS = [" ".join(tokens) for tokens in TOKENS]


def test_a_matrix_keeps_its_columns_in_order_even_the_empty_ones():
    counts = np.array([[0, 1, 0, 9, 0], [0, 2, 0, 8, 0]])

    model = ARTM(1, settings={"model.beta": 0}).fit(sparse.coo_array(counts))

    np.testing.assert_allclose(model.components_, [[0, 0.15, 0, 0.85, 0]], rtol=1e-6)
    assert model.vocabulary_ == {str(column): column for column in range(5)}
    assert model.infer([[5, 0, 0, 0, 0], [0, 1, 0, 0, 0]]).flags.tolist() == ["no_known_words", ""]


@pytest.mark.parametrize("data", [COUNTS, sparse.csr_matrix(COUNTS), TOKENS, TEXTS], ids=type)
def test_each_kind_of_input_is_fitted_transformed_and_saved(data, tmp_path):
    model = ARTM(4, regularizers=[SparsePhi(weight=0.1)], settings={"model.alpha": 0.1})
    thetas = model.fit_transform(data)
    model.save(tmp_path / "model.h5")

    again = load(tmp_path / "model.h5")

    assert model.components_.shape == (4, len(model.vocabulary_))
    np.testing.assert_allclose(model.components_.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(thetas.sum(axis=1), np.ones(len(COUNTS)), rtol=1e-6)
    np.testing.assert_array_equal(again.transform(data), thetas)
    np.testing.assert_array_equal(again.fit(data).components_, model.components_)


def test_a_document_gets_the_same_theta_alone_among_others_and_twice():
    model = ARTM(4).fit(iter(TOKENS))
    before = model.components_.copy()

    among_others = model.transform(TOKENS)[7]

    for documents in [TOKENS[7]], [TOKENS[7][::-1]] * 2, [TEXTS[7].upper()]:
        assert (model.transform(documents) == among_others).all()
    np.testing.assert_array_equal(model.components_, before)
    assert model.transform([]).shape == (0, 4)


def test_python_and_the_command_line_make_the_same_model(psartm):
    Path("a.txt").write_text("\n".join(TEXTS))
    psartm("import a.txt -o c.h5")
    psartm("train c.h5 -o run --topics 4 --seed 3")

    for data in TEXTS, "c.h5":
        fitted = ARTM(4, random_state=3).fit(data)
        np.testing.assert_array_equal(fitted.components_, load("run").components_)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (-COUNTS, "Negative"),
        (COUNTS * np.nan, "NaN"),
        (COUNTS * 0, "only zeros"),
        ([], "empty"),
        ("one text, not in a list", r"\[text\]"),
        ([["cat"], [("dog", 2)]], r"X\[1\]"),
        (None, "NoneType"),
    ],
    ids=range(7),
)
def test_bad_input_is_named(data, cause):
    with pytest.raises(InputError, match=cause):
        ARTM(2).fit(data)


def test_mistakes_are_errors_and_idle_settings_are_warnings(tmp_path):
    model = ARTM(2, passes=2).fit(COUNTS)
    notes = tmp_path / "notes.txt"
    notes.write_text("keep")

    with pytest.raises(InputError, match="59 features"):
        model.transform(COUNTS[:, 1:])
    with pytest.raises(InputError, match="other data"):
        model.save(notes)
    with pytest.raises(ConfigError, match="n_topics is 0"):
        ARTM(0).fit(COUNTS)
    with pytest.warns(PsartmWarning, match="kappa has no effect"):
        ARTM(2, schedule="offline", settings={"train.kappa": 0.9}).fit(COUNTS)


def test_windows_is_told_what_to_do():
    program = "import sys; sys.platform = 'win32'; import psartm"

    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)

    assert b"On Windows, run it in WSL" in result.stderr


def test_one_process_loads_no_mpi(corpus_path, tmp_path):
    program = "import sys; sys.modules['mpi4py'] = None; from psartm.cli import main; main()"
    command = [sys.executable, "-c", program, "train", corpus_path, "-o", tmp_path / "run"]

    subprocess.run(command, check=True, capture_output=True, timeout=300)

    assert load(tmp_path / "run").components_.shape[0] == 20
