import gzip
from pathlib import Path

import numpy as np
import pytest

from psartm import ARTM, load
from tests import planted


def probability(model, word):
    return model.components_[:, model.vocabulary_[word]].max()


def test_an_update_learns_a_new_word_and_keeps_the_old(psartm):
    Path("old.vw").write_text("a cat dog\nb tax law\n")
    Path("new.vw").write_text("c cat ferret\n")
    psartm("train old.vw -o old --topics 2")
    before = Path("old/model.h5").read_bytes()

    said = psartm("update old new.vw -o new").out

    old = load("old")
    new = load("new")
    assert "1 of them new (ferret)" in said
    assert probability(new, "ferret") > 0.2
    for word in "tax", "law":
        assert probability(new, word) == pytest.approx(probability(old, word), rel=0.05)
    assert list(new.vocabulary_) == [*old.vocabulary_, "ferret"]
    assert Path("old/model.h5").read_bytes() == before


@pytest.mark.parametrize("schedule", ["auto", "offline", "online"])
def test_one_topic_after_updates_is_the_frequencies_of_all_documents(schedule):
    counts = planted.plant().counts
    settings = {"model.beta": 0.5}
    model = ARTM(1, schedule=schedule, passes=60 if schedule == "online" else 6, settings=settings)

    for part in np.array_split(counts, 3):
        model.partial_fit(part)

    wanted = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1])
    np.testing.assert_allclose(
        model.components_[0], wanted, atol=0.02 if schedule == "online" else 1e-6
    )


def test_topics_keep_their_numbers_even_if_the_new_documents_lack_them():
    truth = planted.plant(documents=400)
    model = ARTM(4).fit(truth.counts[:200])
    before = model.components_

    model.partial_fit(truth.counts[200:][truth.thetas[200:, 0] > 0.6])

    cosines, partners = planted.match(model.components_, before)
    assert partners.tolist() == [0, 1, 2, 3]
    assert cosines.min() > 0.98
    assert not np.array_equal(model.components_, before)


def test_the_same_input_twice_is_noticed_however_it_is_packed(psartm, refused):
    Path("a.txt").write_text("cat dog\ntax law\n")
    Path("b.txt").write_text("cat ferret\n")
    Path("copy.txt.gz").write_bytes(gzip.compress(b"cat ferret\r\n"))
    psartm("train a.txt -o first --topics 2")
    psartm("update first b.txt -o second")

    for inputs in (
        "second a.txt",
        "second copy.txt.gz",
        "first b.txt b.txt",
        "first first/corpus.h5",
    ):
        assert refused(f"update {inputs} -o third").is_refusal("--again")
    assert refused("update first b.txt -o first").is_refusal("new folder")
    assert refused("update first b.txt -o x --set model.n_topics=3").is_refusal("from 2 to 3")
    psartm("update second b.txt -o third --again")


def test_a_word_that_was_too_common_does_not_come_back_as_new(psartm):
    Path("a.txt").write_text("".join(f"usual w{n % 5}\n" for n in range(100)))
    Path("b.txt").write_text("usual w1 novel\n")
    psartm("train a.txt -o first --topics 1")

    psartm("update first b.txt -o second")

    assert load("second").vocabulary_.keys() - load("first").vocabulary_.keys() == {"novel"}
