"""`describe` is checked by running its command in a real shell."""

import json
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm import ARTM, load
from psartm.storage.corpus_file import Corpus
from psartm.training.config import parse_assignment
from psartm.util.shell import as_assignment, shell_line
from tests.families.cases import METHODS, settings_of
from tests.tiers import slow_except

HOSTILE = "a 'b' \"c\" $(touch run-by-shell) `d`; !! \\ -é"


def words_in_shell(command):
    """The arguments that a shell gives to each call of psartm."""
    script = f"""psartm() {{ printf '%s\\0' "$@"; printf '\\1\\0'; }}\n{command}"""
    output = subprocess.run(["bash"], input=script.encode(), capture_output=True, check=True).stdout
    return [call.decode().split("\0")[:-1] for call in output.split(b"\1\0")[:-1]]


@pytest.fixture
def repeat(psartm):
    """Describe a run, and run the command. Return the description, and that of the result."""

    def run(path):
        facts = psartm(f"describe {path} --json").json
        assert facts["command"] in psartm(f"describe {path}").out
        for words in words_in_shell(facts["command"]):
            psartm("", *words)
        return facts, psartm(f"describe {facts['output']} --json").json

    return run


def is_same_file(run, facts):
    return Path(run, "model.h5").read_bytes() == Path(facts["output"], "model.h5").read_bytes()


def test_filters_updates_and_edits_are_repeated_to_the_byte(psartm, papers, repeat):
    Path("data").mkdir()
    odd = Path("old.jsonl").rename(f"data/-{HOSTILE}.jsonl")
    Path("data/english").write_text("w3\nw4\n")
    Path("words.txt").write_text("\n".join(f"w{n}" for n in range(55)))
    psartm(
        "import -o c.h5 --seed 7 --min-df text=3 --max-df text=0.4 --max-words text=25 --phrases "
        "--stop-words data/english --stop-words german --dictionary words.txt --label-field tag "
        "--batch-size 20",
        "--separator=\t",
        odd,
    )
    psartm(
        "train c.h5 -o run --topics 5 --seed 3 --set train.schedule=offline --set model.beta=1e-5",
        '--set=regularizer=[{name="sparse_theta", weight=0.1, topics=[1, 2]}]',
        "--set=model.modalities.tag=2",
    )
    word = load("run").top_words(1).iloc[0, 0]
    psartm(f"edit run -o edited --merge 1,2 --drop 4 --drop-word {word}", f"--name=0={HOSTILE}")
    psartm("update edited new.jsonl -o later --min-df text=2 --passes 3 --set model.memory=0.5")
    psartm("update later new.jsonl --again -o twice --passes 1")
    psartm("edit twice -o last --reduce 2")

    facts, again = repeat("last")

    assert is_same_file("last", facts)
    assert (facts["notes"], facts["checksum"]) == ([], again["checksum"])
    assert facts["checksum"] != psartm("describe later --json").json["checksum"]
    assert not Path("run-by-shell").exists()
    assert facts["version"] == version("psartm")
    assert [file["name"] for file in facts["inputs"]] == [odd.name, *["new.jsonl"] * 2]
    for told in (
        "90 documents",
        "at least 3 documents",
        "at most 40%",
        "in the list words.txt",
        "5 topics",
        "seed 3",
        "sparse_theta (weight 0.1)",
        "updated 2 times with 140 documents from new.jsonl.",
        "which left 2 topics",
    ):
        assert told in facts["methods"]


@pytest.mark.parametrize(
    ("family", "method"), slow_except([("gctm", "em")], list(dict(METHODS).items()))
)
def test_every_family_is_repeated(psartm, papers, graph, repeat, family, method):
    settings = (f"--set={key}={value}" for key, value in settings_of(family, method, graph).items())
    psartm("train old.jsonl -o run --modality tag", *settings)

    facts, _ = repeat("run")

    assert is_same_file("run", facts)
    assert "4 topics" in facts["methods"]


def test_a_split_between_updates_is_repeated_to_the_byte(psartm, papers, repeat):
    psartm("train old.jsonl -o run --topics 2 --passes 3 --label-field tag")
    psartm("edit run -o three --split 0 --name 0=Half")
    psartm("update three new.jsonl -o later --passes 2")
    psartm("edit later -o last --split 1 --split 2")

    facts, _ = repeat("last")

    assert is_same_file("last", facts)
    assert not facts["notes"]
    assert "split 2 topics of our choice" in facts["methods"]
    assert "which left 5 topics" in facts["methods"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("", {"clusters", "joined", "warm-up"}),
        ("--passes 2", {"clusters", "joined", "held out of all"}),
        ("--set train.tolerance=0.01", {"clusters", "joined", "warm-up", "converged"}),
        ("--set model.start=random", {"converged"}),
        ("--topics 50 --passes 1", {"clusters", "joined", "held out of all", "background topic"}),
        ('--set regularizer=[{name="smooth_phi",weight=0.1}] --passes 2', {"clusters"}),
        ("--family lda --passes 2", {"clusters", "joined"}),
        ("--family lda --method vb --passes 2", {"clusters"}),
        ("--family lda --set model.em_start=false --passes 2", set()),
    ],
)
def test_the_paragraph_tells_how_training_began_and_ended(psartm, papers, options, told):
    psartm(f"train old.jsonl -o run --batch-size 10 --topics 4 {options}")

    methods = psartm("describe run --json").json["methods"]

    known = "clusters", "joined", "warm-up", "held out of all", "converged", "background topic"
    assert {words for words in known if words in methods} == told
    if not options:
        n_passes = load("run").n_iter_
        assert f"ended after {n_passes - 3} passes, when held-out documents ceased" in methods
        assert "3 passes over all documents followed" in methods


def test_the_files_name_no_folder_and_the_fingerprint_ignores_the_record(psartm, papers, tmp_path):
    secret = tmp_path / "secret"
    secret.mkdir()
    shutil.copy("old.jsonl", secret / "other.jsonl")
    (secret / "stop.txt").write_text("absent\n")
    psartm("import old.jsonl -o plain.h5")

    psartm("import -o c.h5 --min-df 1 --stop-words", secret / "stop.txt", secret / "other.jsonl")
    psartm("train c.h5 -o run --topics 2 --passes 1 --held-out", secret / "other.jsonl")
    psartm("edit run -o edited --drop 0")

    for path in "c.h5", "run/model.h5", "edited/model.h5":
        assert b"secret" not in Path(path).read_bytes()
    with Corpus(Path("c.h5")) as ours, Corpus(Path("plain.h5")) as plain:
        assert ours.fingerprint == plain.fingerprint


def test_a_changed_input_is_noticed_and_the_corpus_is_used(psartm, papers, repeat):
    psartm("train old.jsonl -o run --topics 3 --min-df 4 --passes 2")
    psartm("update run new.jsonl -o once --passes 2")
    psartm("update once new.jsonl --again -o later --passes 2")
    Path("old.jsonl").write_text('{"text": "other words"}')
    Path("new.jsonl").unlink()

    facts, _ = repeat("later")

    assert is_same_file("later", facts)
    assert "old.jsonl has changed" in facts["notes"][0]
    assert "--min-df 4" in facts["notes"][0]


def test_a_model_file_alone_says_which_inputs_it_needs(psartm, papers, monkeypatch):
    Path("2024").mkdir()
    Path("new.jsonl").rename("2024/old.jsonl")
    psartm("train old.jsonl 2024/old.jsonl -o run --topics 2 --passes 1")
    far = Path("far/away")
    far.mkdir(parents=True)
    shutil.copy("run/model.h5", far)
    monkeypatch.chdir(far)

    facts = psartm("describe model.h5 --json").json

    assert shlex.split(facts["command"])[:4] == ["psartm", "train", "old.jsonl", "2/old.jsonl"]
    for note, file in zip(facts["notes"], facts["inputs"], strict=True):
        assert file["sha256"] in note


def test_a_training_that_a_callback_stopped_is_repeated_from_its_corpus(psartm, papers, repeat):
    stop = [lambda done: done.number == 6]
    model = ARTM(3, callbacks=stop, run_folder="run").fit(papers.counts)

    facts, again = repeat("run")

    assert facts["checksum"] == again["checksum"]
    assert "A program gave the documents" in facts["notes"][0]
    assert model.describe().loc["methods", "value"] == facts["methods"]


@pytest.mark.slow
def test_a_run_that_went_on_past_convergence_is_repeated(psartm, papers, repeat):
    psartm("train old.jsonl -o run --topics 2 --passes 40")
    psartm("train old.jsonl -o run --topics 2")

    facts, again = repeat("run")

    assert facts["checksum"] == again["checksum"]


@pytest.mark.slow
def test_a_users_code_is_named_but_never_run(psartm, papers, repeat):
    Path("own.py").write_text(
        "open('ran', 'w').close()\ndef split(text): return text.split()[1:]\n"
    )
    psartm("train old.jsonl -o run --topics 2 --passes 1 --tokenizer own.py:split")
    Path("ran").unlink()

    said = subprocess.run([sys.executable, "-m", "psartm", "describe", "run"], capture_output=True)

    assert b"runs the Python code in own.py" in said.stdout
    assert not Path("ran").exists()
    assert is_same_file("run", repeat("run")[0])


@given(st.lists(st.text(st.characters(codec="utf-8", min_codepoint=2)), max_size=4))
def test_any_words_pass_through_a_shell(words):
    line = shell_line(["psartm", "first", *words])

    assert line.isprintable()
    assert words_in_shell(line) == [["first", *words]]


_TEXTS = st.text(st.characters(codec="utf-8")) | st.sampled_from(["true", "inf", "1", "a.b", "nan"])
_SCALARS = _TEXTS | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.recursive(_SCALARS, lambda own: st.lists(own) | st.dictionaries(_TEXTS, own), max_leaves=6)
)
def test_any_value_passes_through_set(value):
    assert json.dumps(parse_assignment(as_assignment("key", value))) == json.dumps(["key", value])


@pytest.mark.parametrize("name", ["texts", "texts/0.txt"])
def test_of_two_inputs_with_one_name_the_right_one_is_repeated(psartm, repeat, name):
    for part, texts in ("test", ["tax law", "law court"]), ("train", ["cat dog", "cat ferret"]):
        Path(part, "texts").mkdir(parents=True)
        for number, text in enumerate(texts):
            Path(part, f"texts/{number}.txt").write_text(f"{text}\nfish {text}\n")
    shutil.copytree("test/texts", "texts")
    psartm(f"train train/{name} -o train/run --topics 2 --passes 1")

    facts, _ = repeat("train/run")

    assert is_same_file("train/run", facts)
    assert shlex.split(facts["command"])[2] == f"train/{name}"


def test_a_folder_whose_files_were_renamed_is_another_input(psartm):
    for part, names in ("a", "xy"), ("b", "xz"):
        Path(part, "texts").mkdir(parents=True)
        for name, text in zip(names, ["cat dog", "tax law"], strict=True):
            Path(part, f"texts/{name}.txt").write_text(text)
    psartm("train b/texts -o run --topics 2 --passes 1")
    Path("b/texts/.DS_Store").touch()

    assert "train b/texts " in psartm("describe run --json").json["command"]
    shutil.rmtree("b")
    assert "train run/corpus.h5 " in psartm("describe run --json").json["command"]
