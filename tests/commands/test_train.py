import json
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from psartm import load
from psartm.runtime.placement import Place
from psartm.storage import claim
from psartm.storage.run_folder import RunFolder

TRAIN = "train c.h5 -o run --topics 4"


@pytest.fixture(autouse=True)
def _corpus_here(corpus_path, tmp_path):
    shutil.copy(corpus_path, tmp_path / "c.h5")


def model_bytes(run="run"):
    return Path(run, "model.h5").read_bytes()


def test_a_run_logs_each_pass_and_ends_with_a_model(psartm):
    said = psartm(f"{TRAIN} --passes 3").out

    status = psartm("status run --json").json
    assert (status["state"], status["passes"]) == ("finished", 3)
    log = [json.loads(line) for line in Path("run/log.jsonl").read_text().splitlines()]
    assert [entry["event"] for entry in log] == [
        "start",
        *["pass"] * 3,
        "checkpoint",
        "usage",
        "finished",
    ]
    assert [entry["scores"] for entry in log[1:4]] == load("run").history_
    assert said.count("perplexity") == 3
    assert "\x1b" not in said


def test_a_finished_run_can_be_given_more_passes_but_not_fewer(psartm, refused):
    psartm("train c.h5 -o straight --topics 4 --passes 6")
    psartm(f"{TRAIN} --passes 2")

    assert "finished already" in psartm(f"{TRAIN} --passes 2").out
    said = psartm(f"{TRAIN} --passes 6 --threads 3 --set cluster.servers=2").out
    assert "pass 2:" not in said
    assert model_bytes() == model_bytes("straight")
    assert refused(f"{TRAIN} --passes 5").is_refusal("pass 6")


def test_the_time_limit_stops_at_a_checkpoint(psartm):
    stopped = psartm(f"{TRAIN} --passes 100000 --time-limit 0.5s", check=False)

    status = psartm("status run --json").json
    assert (stopped.code, status["state"], status["reason"]) == (
        75,
        "interrupted",
        "the time limit",
    )
    passes = f"--passes {status['passes'] + 2}"
    psartm(f"{TRAIN} {passes}")
    psartm(f"train c.h5 -o straight --topics 4 {passes}")
    assert model_bytes() == model_bytes("straight")


def test_a_damaged_checkpoint_is_passed_over_aloud(psartm):
    psartm("train c.h5 -o straight --topics 4 --passes 5")
    psartm(f"{TRAIN} --passes 2")
    psartm(f"{TRAIN} --passes 3")
    Path("run/checkpoints/000002/server-0.npz").write_bytes(b"cut short")

    result = psartm(f"{TRAIN} --passes 5")

    assert "000002/server-0.npz is damaged" in result.err
    assert "with 2 passes done" in result.out
    assert model_bytes() == model_bytes("straight")


@pytest.mark.parametrize("place", [0, 0.5, 0.9])
def test_a_finished_model_that_is_damaged_is_written_again(psartm, place):
    psartm(TRAIN)
    whole = model_bytes()
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    at = used[int(place * len(used))]
    Path("run/model.h5").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])

    result = psartm(TRAIN)

    assert ("made again" in result.err, "pass 1:" in result.out) == (True, False)
    assert model_bytes() == whole


@pytest.mark.parametrize("family", ["lda", "author_topic"])
def test_a_samplers_memory_is_estimated_by_its_tokens(refused, monkeypatch, family):
    here = Place.here()._replace(memory=2 * 2**30)
    monkeypatch.setattr(Place, "here", lambda: here)
    Path("a.vw").write_text("a x:5e7 |by ann\n")

    result = refused(f"train a.vw -o run --family {family}")

    assert result.is_refusal("--batch-size")
    assert 3 < float(result.err.split("need about ")[1].split()[0]) < 7


def test_an_unfinished_run_shows_its_newest_checkpoint_aloud(psartm):
    psartm(f"{TRAIN} --passes 2")
    finished = psartm("topics run").out
    run = RunFolder(Path("run"))
    run.save(replace(run.record(), state="running"))
    run.model.unlink()

    result = psartm("topics run")

    assert result.out == finished
    assert "not finished (its state is interrupted)" in result.err


@pytest.mark.parametrize(
    ("command", "difference"),
    [
        ("train c.h5 -o run --topics 5", "model.n_topics = 4, not 5"),
        (f"{TRAIN} --seed 1", "train.seed = 0, not 1"),
        (f"{TRAIN} --set model.modalities.tag=2", "model.modalities.tag = unset, not 2"),
        ("train other.h5 -o run --topics 4", "another corpus"),
    ],
)
def test_resuming_another_training_is_refused_with_the_difference(
    psartm, refused, command, difference
):
    psartm("import c.h5 -o other.h5 --seed 5")
    psartm(f"{TRAIN} --passes 2")
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*")}

    assert refused(command).is_refusal(difference)
    assert {path: path.read_bytes() for path in Path("run").rglob("*.*")} == before


def test_a_path_with_other_data_is_refused(refused):
    Path("run").mkdir()
    Path("run/thesis.tex").write_text("years of work")

    assert refused(TRAIN).is_refusal("other data")
    assert refused("train c.h5 -o c.h5").is_refusal("other data")
    assert refused("train run/thesis.tex -o new").is_refusal("--format")
    assert refused("status run").is_refusal("not a run folder")
    assert sorted(map(str, Path().rglob("*"))) == ["c.h5", "run", "run/thesis.tex"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("train.scheduel=online", "nearest is 'train.schedule'"),
        ("model.inner_passes=3", "nearest is 'train.inner_passes'"),
        ("seed=3", "nearest is 'train.seed'"),
        ("train.schedule=fast", "'offline'"),
        ("train.staleness=-1", "train.staleness is -1"),
        ("model.alpha=nan", "model.alpha"),
        ("model.background_topics=4", "fewer than the 4 topics"),
        ("model.modalities.label=1", "present are: text, tag"),
        ("regularizer=[{name='sparse_fi',weight=1}]", "nearest is 'sparse_phi'"),
        ("regularizer=[{name='sparse_phi',tau=1}]", "Unknown key 'tau'"),
        ("regularizer=[{name='sparse_phi'}]", "weight is missing"),
        ("regularizer=[{name='sparse_phi',weight=-1}]", "no sign"),
        ("regularizer=[{name='sparse_phi',weight=1,topics=[4]}]", "numbered 0 to 3"),
        (
            "regularizer=[{name='sparse_phi',weight=1,topics='background'}]",
            "there are none",
        ),
        ("regularizer.0.weight=1", "no table regularizer.0"),
        ("train.schedule", "KEY=VALUE"),
    ],
)
def test_a_mistake_in_the_configuration_stops_everything_before_training(refused, setting, cause):
    assert refused(TRAIN, "--set", setting).is_refusal(cause)
    assert not Path("run").exists()


def test_options_override_set_which_overrides_the_file(psartm, refused):
    lines = (
        "[model]",
        "n_topics = 9",
        "alpha = 0.5",
        "[[regularizer]]",
        "name = 'smooth_phi'",
        "weight = 1",
    )
    Path("a.toml").write_text("\r\n".join(lines), "utf-8-sig")
    Path("bad.toml").write_text("[model]\nn_topics 9\n")

    psartm(f"{TRAIN} -c a.toml --passes 1 --set model.n_topics=7 --set regularizer.0.weight=0.2")

    model = load("run")
    assert (model.n_topics, model.settings, model.regularizers[0]["weight"]) == (
        4,
        {"model.alpha": 0.5},
        0.2,
    )
    assert refused(f"{TRAIN} -c bad.toml").is_refusal("bad.toml", "line 2")


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("--set train.schedule=offline --set train.staleness=2", "train.staleness has no effect"),
        ("--passes 5 --set train.tolerance=0.1", "train.tolerance has no effect"),
        (
            "--passes 5 --set regularizer=[{name='sparse_phi',weight=1,first_pass=9}]",
            "before pass 9",
        ),
        ("--set model.beta=1e6", "collapsed"),
        ("--set train.max_passes=2", "not converged"),
    ],
)
def test_what_is_not_as_meant_is_said_aloud(psartm, options, warning):
    assert warning in psartm(f"{TRAIN} {options}").err


def test_a_plain_run_warns_of_nothing(psartm):
    assert psartm(TRAIN).err == ""


def test_a_dead_topic_is_flagged_and_lists_no_words(psartm):
    said = psartm(f"{TRAIN} --set regularizer=[{{name='sparse_phi',weight=1e4,topics=[1]}}]").err

    topics = psartm("topics run --json").json["topics"]
    assert "1 of 4 topics are dead" in said
    assert [(t["dead"], len(t["words"])) for t in topics] == [
        (False, 10),
        (True, 0),
        (False, 10),
        (False, 10),
    ]
    assert "(dead)" in psartm("topics run").out
    assert not load("run").transform("c.h5")[:, 1].any()


def test_a_wholly_dead_model_is_an_error_that_names_the_regularizer(psartm, refused):
    assert refused(f"{TRAIN} --set regularizer=[{{name='sparse_phi',weight=1000}}]").is_refusal(
        "sparse_phi"
    )

    assert psartm("status run --json").json["state"] == "failed"
    psartm(TRAIN)  # Nothing was saved, so the folder is free for other settings.


def test_the_batch_size_does_not_change_an_offline_model(psartm):
    lines = ["cat dog", "dog eel:2", "", "tax law", "law fee", "cat", "fee tax:3"]
    Path("a.vw").write_text("".join(f"d{n} {line}\n" for n, line in enumerate(lines)))
    models = []
    for size in 1, 3, 100:
        psartm(f"import a.vw -o {size}.h5 --batch-size {size}")
        psartm(f"train {size}.h5 -o run{size} --topics 2 --passes 10 --set train.schedule=offline")
        psartm(f"train {size}.h5 -o auto{size} --topics 2")
        models.append(load(f"run{size}"))

    for model in models:
        assert np.isfinite(model.history_[-1]["perplexity"])
        np.testing.assert_allclose(model.components_, models[0].components_, atol=1e-6)


def test_a_second_live_job_is_refused_and_a_dead_jobs_claim_clears(psartm, refused):
    command = [sys.executable, "-m", "psartm", *TRAIN.split(), "--passes", "1000000"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as job:
        try:
            while not Path("run/run.json").exists():
                assert job.poll() is None
                time.sleep(0.05)
            assert psartm("status run --json").json["state"] == "running"
            assert refused(TRAIN).is_refusal(f"in use by process {job.pid}")
        finally:
            job.kill()

    assert psartm("status run --json").json["state"] == "interrupted"
    psartm(TRAIN)


def test_the_claim_of_a_job_that_died_on_another_host_expires(psartm, monkeypatch):
    monkeypatch.setattr(claim, "EXPIRY_SECONDS", 1.5)
    run = RunFolder(Path("run"))
    run.prepare()
    with run.claim.held():
        left = Path("run/claim").read_text().replace(socket.gethostname(), "elsewhere")
    assert "elsewhere" in left
    Path("run/claim").write_text(left)

    assert "Finished" in psartm(TRAIN).out


def test_a_new_run_refuses_a_retired_setting_and_the_manual_lacks_it(psartm, refused):
    Path("a.txt").write_text("cat dog\ntax law\n" * 5)

    result = refused("train a.txt -o new --topics 2 --set model.sparse_start=0.5")

    assert result.is_refusal("model.sparse_start", "earlier psartm")
    assert "sparse_start" not in psartm("settings").out
