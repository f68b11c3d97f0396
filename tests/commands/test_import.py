import json
import subprocess
import sys
from pathlib import Path

import pytest

from psartm.ingest import drafts, steps
from psartm.ingest.input import Input
from psartm.ingest.readers import READERS, read_documents
from psartm.storage import spool
from psartm.storage.corpus_file import Corpus
from psartm.util.input_options import FORMATS, InputOptions


def tokens(path="c.h5"):
    with Corpus(Path(path)) as corpus:
        vocabulary = corpus.vocabulary
        return {name: vocabulary.tokens[vocabulary.span(name)] for name in vocabulary.modalities}


def stored_order(path):
    with Corpus(Path(path)) as corpus:
        return [card.position for i in range(corpus.n_batches) for card in corpus.cards(i)]


def test_a_corpus_holds_every_document_with_its_id_tags_and_metadata(psartm):
    records = [
        {"key": f"d{n}", "body": f"cat{n % 7} dog", "tags": [n % 2], "year": n} for n in range(50)
    ]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))

    psartm("import a.jsonl -o c.h5 --text-field body --id-field key --modality tags --batch-size 8")

    found = [(d.id, d.bags, d.metadata) for d in read_documents([Path("c.h5")], InputOptions())]
    assert found == [
        (f"d{n}", {"": {f"cat{n % 7}": 1, "dog": 1}, "tags": {str(n % 2): 1}}, {"year": n})
        for n in range(50)
    ]


def test_documents_are_shuffled_by_the_seed_unless_asked_not_to(psartm):
    Path("a.txt").write_text("cat dog\n" * 50)

    for name, options in ("a", ""), ("b", ""), ("c", "--seed 1"), ("d", "--keep-order"):
        psartm(f"import a.txt -o {name}.h5 {options}")

    a, b, c, d = (stored_order(f"{name}.h5") for name in "abcd")
    assert sorted(a) == d == list(range(50))
    assert d != a == b != c


def test_filters_act_on_each_modality_by_itself(psartm):
    Path("a.vw").write_text("a cat:9 dog:8 eel:7 |tag pet\n")

    psartm("import a.vw -o c.h5 --max-words 2")

    assert tokens() == {"text": ["cat", "dog"], "tag": ["pet"]}


def test_document_frequency_limits_and_stop_words(psartm):
    Path("a.txt").write_text("the all3 in2 in1\nthe all3 in2\nall3 the\n")
    Path("stop.txt").write_text("IN2\n")

    said = psartm("import a.txt -o c.h5 --min-df 2 --max-df 0.9").out
    psartm("import a.txt -o own.h5 --stop-words stop.txt")

    assert tokens() == {"text": ["in2"]}
    assert "3 documents, 1 of them empty" in said
    assert tokens("own.h5") == {"text": ["all3", "the", "in1"]}


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", "", "is empty"),
        ("a\nb\n", "", "only empty documents"),
        ("a cat |tag pet\n", "--modality label", "modalities present are: text, tag"),
        ("a cat\n", "--min-df 5", "--min-df 5 leaves none"),
        ("a cat\n", "--max-df 5", "a share"),
        ("a cat\n", "--text-field body", "applies to arrow, bibtex, csv, json, jsonl"),
        ("a cat\n", "--format csvx", "Unknown format"),
        ("a cat\n" * 3000 + "b x:-2\n", "", "a.vw, line 3001"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_gives_one_message_and_leaves_nothing(refused, content, options, cause):
    Path("a.vw").write_text(content)

    assert refused(f"import a.vw -o c.h5 {options}").is_refusal(cause)
    assert [path.name for path in Path().iterdir()] == ["a.vw"]


def test_nothing_is_overwritten_unasked(psartm, refused):
    Path("a.vw").write_text("a cat\n")
    Path("b.vw").write_text("b dog\n")
    Path("bad.vw").write_text("b dog:x\n")
    psartm("import a.vw -o c.h5")

    assert refused("import b.vw -o c.h5").is_refusal("--overwrite")
    assert refused("import b.vw -o a.vw --overwrite").is_refusal("other data")
    assert refused("import bad.vw -o c.h5 --overwrite").is_refusal("line 1")
    assert refused("import b.vw -o nowhere/c.h5").is_refusal("nowhere/c.h5")
    assert (tokens(), Path("a.vw").read_text()) == ({"text": ["cat"]}, "a cat\n")
    psartm("import b.vw -o c.h5 --overwrite")
    assert tokens() == {"text": ["dog"]}


def test_several_processes_make_the_same_corpus_and_report_bad_lines(psartm, refused, monkeypatch):
    monkeypatch.setattr(drafts, "STRETCH_DOCUMENTS", 1000)
    monkeypatch.setattr(steps.Steps, "need_processes", True)
    monkeypatch.setattr(spool, "LEAST_BYTES", 10**5)
    lines = "".join(f"d{n} w{n % 97} w{n % 1013}:0.1 |tag t{n % 3}\n" for n in range(7000))
    Path("a.vw").write_text(lines)
    Path("bad.vw").write_text(f"{lines}d x:y\n{lines}\0")

    for cores in 1, 2:
        psartm(f"import a.vw -o {cores}.h5 --threads {cores}")

    assert Path("1.h5").read_bytes() == Path("2.h5").read_bytes()
    assert refused("import bad.vw -o c.h5 --threads 2").is_refusal("bad.vw, line 7001")


def test_an_encoding_is_named_for_the_input_alone(psartm, refused, monkeypatch):
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("налог закон кошка\n", "cp1251")
    Path("stop.txt").write_text("закон\n")

    assert refused("import texts -o c.h5").is_refusal("a.txt, line 1", "--encoding")
    assert refused("import texts -o c.h5 --encoding cp12x").is_refusal("'cp12x'", "--encoding")
    for source in "texts", "texts/a.txt", "- --format text":
        with Path("texts/a.txt").open() as pipe:
            monkeypatch.setattr("sys.stdin", pipe)
            psartm(f"import {source} -o c.h5 --overwrite --encoding cp1251 --stop-words stop.txt")
        assert set(tokens()["text"]) == {"налог", "кошка"}
    with Corpus(Path("c.h5")) as corpus:
        assert Input().for_model(corpus.reading, corpus.vocabulary).options.encoding == "utf-8"


def test_new_input_has_no_header_either_unless_its_text_field_has_a_name(psartm, refused):
    Path("a.csv").write_text("a,cat dog\nb,tax law\n")
    Path("b.csv").write_text("id,body\nc,vet\n")

    assert refused("import a.csv -o c.h5 --no-header").is_refusal("2 columns", "--text-field")
    assert refused("import a.csv -o c.h5 --no-header --text-field body").is_refusal("number")
    psartm("import a.csv -o c.h5 --no-header --text-field 2 --id-field 1")

    with Corpus(Path("c.h5")) as corpus:
        stored = corpus.reading
        vocabulary = corpus.vocabulary
    for name, fields, expected in ("a.csv", None, ["a", "b"]), ("b.csv", ["body"], ["c"]):
        source = Input([Path(name)], InputOptions.of({"text_field": fields}))
        documents = source.for_model(stored, vocabulary).documents()
        assert [document.id for document in documents] == expected


def test_stored_options_cannot_name_a_file_or_a_format():
    stored = InputOptions().to_json() | {"vocab": "secret.txt", "format": "uci", "later": 1}

    options = InputOptions().for_model(json.loads(json.dumps(stored)), modalities=[], keys=[])

    assert options.to_json() == InputOptions().to_json()
    assert (options.vocab, options.format) == (None, None)


def test_tags_that_differ_only_in_spelling_are_reported(psartm):
    Path("a.csv").write_text("text,label\ncat,pet\ndog,Pet.\n")

    assert "'Pet.'" in psartm("import a.csv -o c.h5 --label-field label").err


def test_a_mistyped_stop_list_is_an_error(refused):
    Path("a.txt").write_text("cat dog\n")

    assert refused("import a.txt -o c.h5 --stop-words englsh").is_refusal("englsh", "no file")


def test_the_help_lists_the_formats_that_have_a_reader():
    assert list(READERS) == FORMATS


def test_training_on_a_corpus_file_loads_no_module_of_ingest(psartm):
    Path("a.vw").write_text("a cat dog\nb tax law\n")
    psartm("import a.vw -o c.h5")
    program = (
        "import sys, psartm.cli\n"
        "try: psartm.cli.main()\n"
        "finally: print('Loaded:', [m for m in sys.modules if m.startswith('psartm.ingest')])"
    )
    command = [sys.executable, "-c", program, "train", "c.h5", "-o", "run", "--passes", "1"]

    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)

    assert "Finished" in done.stdout
    assert done.stdout.endswith("Loaded: []\n")
