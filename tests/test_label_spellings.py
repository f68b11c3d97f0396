"""Labels come back as a program spelled them."""

import numpy as np
import pandas as pd
import pytest

from psartm import ARTM, LabeledLDA, load

pytestmark = pytest.mark.filterwarnings("ignore:The field .* holds both")

TEXTS = ["cat dog fur", "tax law court", "sun moon star"] * 4
COUNTS = np.kron(np.eye(3, dtype=int), [1, 2])[[0, 1, 2] * 4]
COMPOSED = "caf\N{LATIN SMALL LETTER E WITH ACUTE}"
DECOMPOSED = "cafe\N{COMBINING ACUTE ACCENT}"


@pytest.mark.parametrize("X", [TEXTS, COUNTS], ids=["texts", "counts"])
@pytest.mark.parametrize(
    "labels", [[" a", "b\t", DECOMPOSED], [" a", "a", "a "], [DECOMPOSED, COMPOSED, " 1"]]
)
def test_each_label_of_y_is_a_class_as_given(tmp_path, X, labels):
    y = labels * 4
    fitted = LabeledLDA(passes=2).fit(X, y)
    fitted.save(tmp_path / "model.h5")

    for model in fitted, load(tmp_path / "model.h5"):
        assert model.classes_.tolist() == sorted(labels)
        assert model.predict(X).tolist() == y
        assert [best[0][0] for best in model.ranked_labels(X)] == y
        assert model.score(X, y) == 1
        assert model.score(X, y[1:] + y[:1]) == 0


def test_an_update_keeps_the_spellings_and_adds_its_own():
    model = LabeledLDA(passes=2).fit(TEXTS, [" a", "b", "c"] * 4)

    model.partial_fit(["oak elm ash", "cat fur"] * 4, iter(["a", " a"] * 4))

    assert model.classes_.tolist() == [" a", "a", "b", "c"]
    assert model.predict(["dog", "elm"]).tolist() == [" a", "a"]


def test_a_model_of_a_file_goes_on_trimming_its_labels(psartm):
    pd.DataFrame({"text": TEXTS, "kind": [" a", "b", "c"] * 4}).to_csv("t.csv")
    psartm("train t.csv -o run --family labeled_lda --label-field kind --passes 2")

    assert load("run").partial_fit(["cat"], [" a"]).classes_.tolist() == ["a", "b", "c"]


def test_the_labels_of_a_field_come_back_as_given(tmp_path):
    labels = [" a", "b ", DECOMPOSED]
    frame = pd.DataFrame({"text": TEXTS, "kind": labels * 4})
    options = {"label_field": "kind"}
    ARTM(3, input_options=options, run_folder=tmp_path / "run").fit(frame)
    records = [{"text": text, "labels": [label]} for text, label in frame.to_numpy()]

    for model, field in (load(tmp_path / "run"), "kind"), (ARTM(3).fit(records), "labels"):
        assert [best[0][0] for best in model.predict_tokens(TEXTS[:3], field)] == labels
    labeled = LabeledLDA(passes=2, input_options=options).fit(frame)
    assert labeled.predict(TEXTS[:3]).tolist() == labels
