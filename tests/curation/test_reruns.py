"""What reruns are trained on, and how a run folder keeps them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from psartm import ARTM, load
from psartm.analysis.resampling import Resampler, left_out
from psartm.protocol.effects import CheckpointDone
from psartm.storage.corpus_file import Corpus
from psartm.storage.model_file import read_model
from psartm.training import program
from tests import planted

TRAIN = "train old.jsonl -o run --topics 4 --passes 3"


def kept(run="run"):
    return sorted(Path(run, "reruns").iterdir())


def n_trained(result):
    return result.err.count("Training rerun")


def test_five_reruns_leave_out_each_document_once_and_the_next_five_other_fifths():
    fifths = [set(left_out(100, number)) for number in range(1, 11)]

    assert [len(fifth) for fifth in fifths] == [20] * 10
    assert set().union(*fifths[:5]) == set().union(*fifths[5:]) == set(range(100))
    assert len(set(map(frozenset, fifths))) == 10
    assert not any(len(left_out(1, number)) for number in range(1, 6))


def test_a_rerun_is_the_training_with_the_next_seed_on_the_other_documents(psartm, papers):
    counts = papers.counts
    ARTM(4, passes=3, random_state=5, run_folder="run").fit(counts).stability(seeds=2)

    rerun = read_model(kept()[1])

    own = np.delete(counts, left_out(len(counts), 2), axis=0)
    np.testing.assert_array_equal(rerun.vocabulary.frequency, own.sum(axis=0))
    assert (rerun.steps[0].corpus.documents, rerun.settings["train"]["seed"]) == (128, 7)


def test_the_sample_of_an_update_still_counts_the_earlier_documents(psartm, papers, tmp_path):
    psartm(TRAIN)
    psartm("update run new.jsonl -o later --passes 1")

    with Corpus(Resampler(tmp_path).sample(Path("later/corpus.h5"), 1)) as sample:
        words = sample.vocabulary.modalities["text"]
        columns = [int(sample.vocabulary.tokens[row][1:]) for row in words]
        frequency = sample.vocabulary.frequency[words]

    is_old = np.isin(columns, [int(word[1:]) for word in load("run").vocabulary_])
    new = np.delete(papers.counts[90:], left_out(70, 1), axis=0).sum(axis=0)[columns]
    np.testing.assert_allclose(frequency, new + papers.counts[:90].sum(axis=0)[columns] * is_old)


def test_reruns_are_trained_once_for_all_commands_until_the_model_changes(psartm, papers):
    psartm(TRAIN)

    first = psartm("stability run --seeds 2")
    assert n_trained(first) == 2
    assert psartm("stability run --seeds 2") == (0, first.out, "")
    assert n_trained(psartm("effects run --by tag --reruns 3")) == 1
    before = kept()
    assert n_trained(psartm("stability run --seeds 1 --set train.passes=1")) == 1
    assert kept() == before

    before[0].write_bytes(before[0].read_bytes()[:2000])
    mended = psartm("stability run --seeds 2")
    assert (n_trained(mended), mended.out) == (1, first.out)

    Path("run/reruns/notes.txt").write_text("mine")
    psartm(TRAIN.replace("--passes 3", "--passes 4"))
    assert n_trained(psartm("stability run --seeds 1")) == 1
    rerun, notes = kept()
    assert (len(read_model(rerun).history), notes.name) == (4, "notes.txt")


def test_a_word_that_an_edit_has_dropped_is_not_in_the_reruns(psartm, papers):
    psartm(TRAIN)
    psartm("stability run --seeds 1")
    before = kept()
    word = next(iter(load("run").vocabulary_))
    psartm(f"edit run -o edited --drop-word {word}")

    found = psartm("stability edited --seeds 1 --json").json

    assert word not in read_model(*kept("edited")).vocabulary.tokens
    assert load("run").edit(drop_words=[word]).stability(seeds=1).to_dict("records") == found
    assert kept() == before
    assert word in read_model(*before).vocabulary.tokens


@pytest.mark.parametrize(
    ("change", "n_new"),
    [("--name 0=Mine", 0), ("--merge 0,1", 0), ("--split 0", 0), ("--drop-word WORD", 1)],
)
def test_an_edited_run_takes_over_the_reruns_that_still_hold(psartm, papers, change, n_new):
    psartm(TRAIN)
    change = change.replace("WORD", next(iter(load("run").vocabulary_)))
    psartm(f"edit run -o early {change}")
    psartm("stability run --seeds 1")
    psartm(f"edit run -o late {change}")
    shutil.rmtree("run")

    early = psartm("stability early --seeds 1")
    late = psartm("stability late --seeds 1")

    assert (n_trained(early), n_trained(late)) == (1, n_new)
    assert late.out == early.out


def test_a_sample_may_lack_the_keywords_of_a_topic():
    counts = np.c_[planted.plant().counts, np.zeros(120)]
    counts[left_out(120, 1)[0], 60] = 5
    model = ARTM(5, passes=3, settings={"model.keywords": [["60"]]}).fit(counts)

    assert len(model.stability(counts, seeds=1)) == 5


def test_a_folder_that_cannot_keep_them_gives_the_same_answer(psartm, papers):
    psartm(TRAIN)
    shutil.copytree("run", "closed")
    Path("closed/reruns").write_text("mine")

    result = psartm("stability closed --seeds 1")

    assert result.out == psartm("stability run --seeds 1").out
    assert "not kept" in result.err
    assert Path("closed/reruns").read_text() == "mine"


@pytest.mark.parametrize("family", ["artm", "streaming_lda"])
def test_a_stopped_rerun_resumes_and_no_document_enters_the_run(
    psartm, refused, monkeypatch, family
):
    documents = planted.documents_of(planted.plant(), tags=False)
    texts = (" ".join(document.bags[""]) for document in documents)
    Path("a.txt").write_text("".join(f"{text} secret{n}\n" for n, text in enumerate(texts)))
    psartm("import a.txt -o a.h5 --min-df 2")
    psartm(f"train a.h5 -o run --topics 4 --passes 4 --family {family}")
    shutil.copytree("run", "calm")
    command = "stability run --seeds 1 --set checkpoint.every_seconds=0"
    train = program.train
    events = []

    def stop(event):
        if isinstance(event, CheckpointDone):
            files = (path for path in Path("run/reruns").rglob("*") if path.is_file())
            assert not any(b"secret" in path.read_bytes() for path in files)
            raise KeyboardInterrupt

    monkeypatch.setattr(program, "train", lambda *a, **k: train(*a, **k, observe=stop))
    stopped = refused(command)
    monkeypatch.setattr(program, "train", lambda *a, **k: train(*a, **k, observe=events.append))
    psartm(command)

    psartm("stability calm --seeds 1")
    assert [path.read_bytes() for path in kept()] == [path.read_bytes() for path in kept("calm")]
    if family == "artm":  # A stream's single pass begins again.
        assert stopped.code == 130
        assert events[0].checkpoint
