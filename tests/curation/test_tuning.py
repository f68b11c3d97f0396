"""`tune`, on planted topics."""

import csv
import shutil
from pathlib import Path

import numpy as np

from psartm import load
from psartm.analysis.tuning import Trial, recommended
from psartm.models.survey import first_topics
from psartm.storage.model_file import read_model
from psartm.training import program
from tests import planted


def table():
    with Path("tuning/tuning.csv").open() as file:
        return list(csv.DictReader(file))


def test_it_recommends_the_planted_number_of_topics_and_keeps_that_model(psartm, refused):
    truth = planted.plant(documents=400, words=150, topics=5, length=60)
    planted.write_corpus(Path("c.h5"), planted.documents_of(truth, tags=False))

    said = psartm("tune c.h5 --topics 2,5,15 --try model.alpha=0.1,30 --seeds 2 --passes 12").out

    rows = table()
    assert "Recommended: --topics 5 --set model.alpha=0.1." in said
    assert [row["recommended"] for row in rows] == ["", "", "yes", "", "", ""]
    assert float(rows[2]["stability"]) > 0.9 > float(rows[4]["stability"])
    assert Path("tuning/tuning.png").read_bytes().startswith(b"\x89PNG")
    run = Path("tuning", rows[2]["run"])
    assert f"psartm topics {run}" in said
    psartm("train c.h5 -o own --topics 5 --set model.alpha=0.1 --passes 12")
    np.testing.assert_array_equal(load(run).components_, load("own").components_)
    assert not psartm(f"stability {run} --seeds 1").err
    assert refused("tune c.h5 --try model.alfa=1,2").is_refusal("model.alpha")


def test_all_numbers_of_topics_share_the_survey_of_each_sample(psartm, papers, monkeypatch):
    survey = first_topics._survey
    surveyed = []

    def counted(source, effort, seed, mapper):
        surveyed.append((source.corpus.n_documents, seed))
        return survey(source, effort, seed, mapper)

    monkeypatch.setattr(first_topics, "_survey", counted)
    psartm("tune old.jsonl --topics 3,4,6 --seeds 3 --passes 2")

    assert surveyed == [(90, 0), (72, 1), (72, 2)]
    for n_topics, row in zip([3, 4, 6], table(), strict=True):
        own = Path(f"own{n_topics}")
        psartm(f"train old.jsonl -o {own} --topics {n_topics} --passes 2")
        psartm(f"stability {own} --seeds 2")
        ours, theirs = (
            sorted(run.glob("reruns/*.h5")) for run in (Path("tuning", row["run"]), own)
        )
        pairs = [(Path("tuning", row["run"], "model.h5"), own / "model.h5")]
        pairs += zip(ours, theirs, strict=True)
        assert len(pairs) == 3
        for shared, alone in pairs:
            np.testing.assert_array_equal(
                read_model(shared).phi.array(), read_model(alone).phi.array()
            )
    assert len(surveyed) == 3 + 9


def test_it_recommends_nothing_if_smoothing_makes_all_topics_copies(psartm, papers):
    said = psartm("tune old.jsonl --topics 4,6 --set model.beta=1e4 --seeds 2 --passes 3").out

    assert "No choice is recommended" in said
    assert [(row["recommended"], row["duplicates"]) for row in table()] == [("", "1.0")] * 2


def test_duplicates_lose_although_they_are_best_by_every_measure():
    def trial(perplexity, others, duplicates):
        values = {"perplexity": [perplexity]}
        values |= dict.fromkeys(["npmi", "diversity", "stability"], (others,))
        return Trial({}, None, Path(), values, duplicates)

    copies = trial(100, 0.9, 0.3)
    distinct = trial(150, 0.5, 0)

    assert recommended([copies, distinct]) is distinct


def test_it_resumes_and_its_runs_of_raw_input_stand_alone(psartm, refused, papers, monkeypatch):
    command = "tune old.jsonl --topics 3,4 --seeds 2 --passes 2"
    train = program.train
    begun = []

    def stop_at_the_last(corpus, config, **options):
        begun.append((corpus.n_documents, config.train.seed, config.model.n_topics))
        if len(begun) == 4:
            raise KeyboardInterrupt
        return train(corpus, config, **options)

    with monkeypatch.context() as patch:
        patch.setattr(program, "train", stop_at_the_last)
        assert refused(command).code == 130
    resumed = psartm(command)

    assert begun == [(90, 0, 3), (90, 0, 4), (72, 1, 3), (72, 1, 4)]
    assert resumed.err == "Training model 2 of 2 for --topics 4.\n"
    assert "holds each document" in resumed.out
    psartm(f"{command} -o calm")
    assert Path("calm/tuning.csv").read_text() == Path("tuning/tuning.csv").read_text()
    Path("tuning", table()[0]["run"]).rename("chosen")
    shutil.rmtree("tuning")
    rows = psartm("effects chosen --by tag --json").json
    assert sum(row["documents"] for row in rows if row["topic"] == 0) == 90
    assert refused(f"{command} -o .").is_refusal("holds other data")
