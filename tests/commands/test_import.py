import json
from pathlib import Path

import pytest

from psartm.corpus.file import Corpus
from psartm.corpus.readers import read_documents
from psartm.corpus.reading import Reading


def tokens(path="c.h5"):
    with Corpus(Path(path)) as corpus:
        vocabulary = corpus.vocabulary
        return {name: vocabulary.tokens[vocabulary.span(name)] for name in vocabulary.modalities}


def stored_order(path):
    with Corpus(Path(path)) as corpus:
        return [label.position for i in range(corpus.n_batches) for label in corpus.labels(i)]


def test_a_corpus_holds_every_document_with_its_id_tags_and_metadata(psartm):
    records = [
        {"key": f"d{n}", "body": f"cat{n % 7} dog", "tags": [n % 2], "year": n} for n in range(50)
    ]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, records)))

    psartm("import a.jsonl -o c.h5 --text-field body --id-field key --modality tags --batch-size 8")

    found = [(d.id, d.bags, d.metadata) for d in read_documents([Path("c.h5")], Reading())]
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
        ("a cat\n", "--text-field body", "applies to csv or jsonl"),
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


def test_several_processes_make_the_same_corpus_and_report_bad_lines(psartm, refused):
    lines = "".join(f"d{n} w{n % 97} w{n % 1013}:0.1 |tag t{n % 3}\n" for n in range(7000))
    Path("a.vw").write_text(lines)
    Path("bad.vw").write_text(f"{lines}d x:y\n")

    for cores in 1, 2:
        psartm(f"import a.vw -o {cores}.h5 --threads {cores}")

    assert Path("1.h5").read_bytes() == Path("2.h5").read_bytes()
    assert refused("import bad.vw -o c.h5 --threads 2").is_refusal("bad.vw, line 7001")
