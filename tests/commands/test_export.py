import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from psartm import load
from psartm.storage.model_file import save_model

SUBJECTS = ["cat dog pet", "tax law court", "star moon orbit", "rice bean salt"]
PEOPLE = pd.DataFrame(
    {
        "text": SUBJECTS * 6,
        "E-mail": [f"person{n}@example.org" for n in range(24)],
        "date": "1971-02-03",  # No option names it, though psartm's own dates may have this name.
        "party": ["red", "green"] * 12,
        "by": "kim",
        "tags": "a; b",
        "sent": "2024-03",
    }
)
NAMING = "--label-field party --author-field by --modality tags --date-field sent"
TRAIN = "train people.csv -o run --topics 2 --passes 2"


@pytest.fixture(autouse=True)
def people(psartm):
    PEOPLE.to_csv("people.csv", index=False)


def fields_in(path):
    if path.endswith("npz"):
        with np.load(path) as arrays:
            names = set(arrays)
    else:
        names = set(pd.read_csv(path) if path.endswith("csv") else pd.read_parquet(path))
    return names - {"id", "flags", "topic_0", "topic_1", "values", "topics"}


@pytest.mark.parametrize("kind", ["csv", "parquet", "npz"])
def test_theta_has_only_the_fields_that_an_option_has_named(psartm, kind):
    psartm(f"{TRAIN} {NAMING}")

    said = psartm(f"export run -o out --to {kind}")
    psartm(f"export run -o more --to {kind} --field e-mail")

    assert fields_in(f"out/theta.{kind}") == {"party", "by", "tags", "sent"}
    assert fields_in(f"more/theta.{kind}") == {"party", "by", "tags", "sent", "E-mail"}
    assert said.out.split() == [f"out/phi.{kind}", f"out/theta.{kind}"]
    assert said.err == "Left out of theta: 'E-mail', 'date'. --field NAME adds a column.\n"


def test_other_inputs_and_later_runs_keep_their_columns_private_too(psartm):
    psartm(TRAIN)
    PEOPLE.assign(body="cat law").to_csv("new.csv", index=False)
    psartm("update run new.csv -o next --passes 1 --text-field body --date-field sent")

    psartm("export run -o plain")
    psartm("export run/model.h5 new.csv -o named --text-field body --date-field sent")
    psartm("export next -o updated")
    psartm("export next -o only --no-metadata --field E-mail")

    assert fields_in("plain/theta.csv") == set()
    assert fields_in("named/theta.csv") == fields_in("updated/theta.csv") == {"sent"}
    assert fields_in("only/theta.csv") == {"E-mail"}
    assert list(pd.read_csv("only/theta.csv")["E-mail"]) == list(PEOPLE["E-mail"]) * 2


def test_the_second_text_of_a_vowpal_wabbit_file_is_written_only_on_request(psartm):
    Path("a.vw").write_text("a cat dog |notes owes money\nb tax law |notes is ill\n")
    psartm("train a.vw -o run --topics 2 --passes 2")

    psartm("export run -o out")
    psartm("export run -o more --field notes")

    assert fields_in("out/theta.csv") == set()
    assert list(pd.read_csv("more/theta.csv")["notes"]) == ["money; owes", "ill; is"]


def test_a_field_that_cannot_be_written_is_refused(psartm, refused):
    psartm(TRAIN)

    for arguments, cause in [
        ("run --field prty", "Unknown field 'prty'. The nearest is 'party'"),
        ("run --field text", "those of the id and the text"),
        ("run --field party --to pyldavis", "no place"),
        ("run/model.h5 --field party", "needs documents"),
    ]:
        assert refused(f"export {arguments} -o out").is_refusal(cause)
        assert not Path("out").exists()


@pytest.mark.parametrize(("dead", "title"), [([], "circle 1 is psartm's topic 0"), ([1], ".csv")])
def test_each_circle_of_pyldavis_can_be_traced_to_its_topic(psartm, dead, title):
    psartm("train people.csv -o run --topics 4 --passes 10")
    estimator = load("run")
    model = estimator.model_
    topics = model.topics._replace(dead=np.isin(np.arange(4), dead))
    save_model(Path("model.h5"), replace(model, topics=topics))

    psartm("export model.h5 people.csv -o out --to pyldavis")

    arguments = json.loads(Path("out/pyldavis.json").read_text())
    circles = pd.read_csv("out/pyldavis_topics.csv")
    assert list(circles.topic) == [topic for topic in range(4) if topic not in dead]
    # The page of pyLDAvis 3.4.1 inflates the circle in the place `number - 1`.
    numbers = np.arange(len(circles)) + arguments["start_index"]
    shown = np.array(arguments["topic_term_dists"])[numbers - 1]
    np.testing.assert_allclose(shown, estimator.components_[circles.topic], rtol=1e-5)
    assert list(circles.circle) == list(numbers)
    assert not arguments["sort_topics"]
    assert title in arguments["plot_opts"]["ylab"]
