"""The runs that each release has made, and their inputs.

A run is made by a command, or by a call of an estimator. Each archive lists its own in
`commands.json`, so a release's table must not change once it is recorded.
"""

import json
from pathlib import Path

import numpy as np

PROJECT = Path("/tmp/project")  # The releases wrote paths into their files.
IMPORT = "import old.jsonl -o c.h5 --label-field tag --author-field by --batch-size 8"
FOUR = "--topics 3 --passes 4"
STREAM = "--topics 3 --set model.minibatch=300"
GRAPH = "--set model.hidden=4 --set model.graph=edges.txt"
AUTHORS = f"train c.h5 {FOUR} --family author_topic --set model.lda_sweeps=1"
STREAMING = f"train long.txt {STREAM} --family streaming_lda"
GCTM = f"train long.txt {STREAM} --family gctm {GRAPH}"
FIELDS = "--label-field tag --author-field by --batch-size 8"
DATED = "dated.csv --date-field day --label-field region --batch-size 8"

FIRST = {
    "artm": f"train c.h5 {FOUR}",
    "sparse": f"train c.h5 {FOUR} -c sparse.toml",
    "hierarchy": "train c.h5 --topics 5 --passes 4 -c hierarchy.toml",
    "transactions": f"train baskets.vw {FOUR}",
    "updated": "update artm new.jsonl --passes 4 --batch-size 5",
    "lda": f"train c.h5 {FOUR} --family lda",
    "map": f"train c.h5 {FOUR} --family lda --method map",
    "vb": f"train c.h5 {FOUR} --family lda --method vb",
    "author_topic": AUTHORS,
    "labeled_lda": "train c.h5 --passes 4 --family labeled_lda",
    "streaming_lda": STREAMING,
    "gctm": GCTM,
    "lsa": f"train c.h5 {FOUR} --family lsa",
    "italian": f"train italian.csv {FOUR}",
}
SECOND = {name: command for name, command in FIRST.items() if name != "italian"} | {
    "sparse_e_step": f"train c.h5 {FOUR} --set train.e_step=sparse",
    "author_topic": f"{AUTHORS} --method gibbs",
    "mcatm": f"{AUTHORS} --method mcatm",
    "mhatm": f"{AUTHORS} --method mhatm",
    "ergodic": f"{AUTHORS} --method ergodic",
    "streaming_lda": f"{STREAMING} --method svb --set model.graph=edges.txt",
    "svb_pp": f"{STREAMING} --method svb_pp",
    "hpp": f"{STREAMING} --method hpp",
    "pvb": f"{STREAMING} --method pvb",
    "gctm": f"{GCTM} --method em",
    "adam": f"{GCTM} --method adam --set model.steps=2",
    "keywords": f"train c.h5 {FOUR} --keywords w0,w1 --held-out new.jsonl",
    "fields": f"train old.jsonl {FIELDS} {FOUR}",
    "dated": f"train {DATED} {FOUR}",
    "folder": f"train texts {FOUR} --batch-size 4",
    "revisited": "update lda new.jsonl --passes 4 --batch-size 5",
    "redated": "update dated later.csv --passes 4 --batch-size 5",
    "estimator": "ARTM",
    "classifier": "LabeledLDA",
}
RUNS = {1: FIRST, 2: SECOND}  # By the version of the release's models.
EDIT = "edit artm -o edited --merge 0,1 --name 0=Both --drop-word w1"
SEARCH = "search artm w7 --json --top 3"


def archive_of(version):
    return Path(__file__).with_name(f"version_{version}.tar.xz")


def is_estimator(command):
    return " " not in command


def fit(kind, folder, **more):
    """The program that makes an estimator's run."""
    import psartm

    records = [json.loads(line) for line in Path("old.jsonl").read_text().splitlines()]
    options = {"batch_size": 8}
    if kind == "ARTM":
        options["label_field"] = "tag"
        model = psartm.ARTM(3, passes=4, input_options=options, run_folder=folder, **more)
        return model.fit(records)
    model = psartm.LabeledLDA(passes=4, input_options=options, run_folder=folder, **more)
    return model.fit([own["text"] for own in records], [f" {own['tag']}" for own in records])


def write_inputs():
    random = np.random.default_rng(0)

    def text(number, length=8):
        return " ".join(f"w{w}" for w in 6 * (number % 3) + random.integers(8, size=length))

    def record(number):
        return json.dumps({"text": text(number), "by": f"a{number % 6}", "tag": f"t{number % 3}"})

    def dated(size):
        yield "text,day,region"
        for number in range(size):
            region = ['"NA"', "EU", "AS"][number % 3]
            yield f"{text(number)},3/{13 + number % 15}/{60 + number % 12},{region}"

    italian = "il lavoro e lo stato non sono per la città che ha un museo con le sue opere"
    files = {
        "old.jsonl": map(record, range(48)),
        "new.jsonl": map(record, range(20)),
        "long.txt": (text(number, 3) for number in range(900)),
        "baskets.vw": (f"d{n} {text(n, 2)} || {text(n, 2)} ||" for n in range(80)),
        "italian.csv": ["text", "NA", '""', *(f"{italian} {text(n)}" for n in range(80))],
        "edges.txt": (f"w{n} w{n + 1}" for n in range(19)),
        "sparse.toml": [
            "model.storage = 'sparse'",
            "[[regularizer]]",
            "name = 'sparse_phi'",
            "weight = 1",
        ],
        "hierarchy.toml": ["[[regularizer]]", "name = 'hierarchy'", "parent = 'artm/model.h5'"],
        "dated.csv": dated(48),
        "later.csv": dated(24),
        **{f"texts/{number}.txt": [text(number)] for number in range(24)},
    }
    Path("texts").mkdir()
    for name, lines in files.items():
        Path(name).write_text("".join(f"{line}\n" for line in lines))
