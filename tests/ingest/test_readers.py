import gzip
import json
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psartm.ingest.document import parsed
from psartm.ingest.input import Input
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.readers import read_documents
from psartm.util import lines
from psartm.util.errors import InputError
from psartm.util.input_options import InputOptions

BAGS = [{"café": 2, "dog": 1}, {}, {"налог": 1, "dog": 3}]
VOCAB = "café\ndog\nналог\n"
MM = "%%MatrixMarket matrix coordinate real general\n"
SAMPLES = {
    "a.txt": "The café, the CAFÉ & a dog!\n\nНалог 42 dog dog dog\n",
    "a.jsonl": '{"text": "Café café dog"}\n{"text": null}\n{"text": {"налог": 1, "dog": 3}}\n',
    "a.json": '[\n"Café café dog",\n{"text": null},\n{"text": {"налог": 1, "dog": 3}}\n]\n',
    "a.vw": "a café:2 dog\nb\nc налог dog:2 dog\n",
    "docword.a.txt": "3\n3\n4\n1 1 2\n1 2 1\n3 3 1\n3 2 3\n",
    "a.csv": 'id,text\na,"Café, café\ndog"\nb,\nc,налог dog dog dog\n',
    "a.tsv": "text\tid\ncafé café dog\ta\n\tb\nналог dog dog dog\tc\n",
    "a.ldac": "2 0:2 1:1\n0\n2 2:1 1:3\n",
    "a.mtx": MM.replace("real", "integer") + "3 3 4\n3 3 1\n1 1 2\n1 2 1\n3 2 3\n",
}
AS_SAVED = {
    "clean": str.encode,
    "no last newline": lambda text: text[:-1].encode(),
    "blank last lines": lambda text: f"{text}\n \n".encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text).encode(),
}


def read(path, **options):
    documents = []
    for chunk in Input([Path(path)], InputOptions(**options)).chunks():
        columns = [(key, token) for key, tokens in chunk.tokens for token in tokens]
        for counts in chunk.counts.toarray():
            bags = {}
            documents.append(bags)
            for column in counts.nonzero()[0]:
                bags.setdefault(columns[column][0], {})[columns[column][1]] = counts[column]
    return documents


def documents(name, content=None, **options):
    if content is not None:
        Path(name).write_bytes(content.encode())
    return list(map(parsed, read_documents([Path(name)], InputOptions(**options))))


def texts_of(name, content=None, **options):
    return [document.text for document in documents(name, content, **options)]


def write_vocab(name):
    for path in "vocab.a.txt", f"{name}.vocab":
        Path(path).write_text(VOCAB)


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize("saved", AS_SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_documents_however_it_was_saved(name, saved, gzipped):
    for file, text in (name, SAMPLES[name]), ("vocab.a.txt", VOCAB), (f"{name}.vocab", VOCAB):
        content = AS_SAVED[saved](text)
        Path(file + ".gz" * gzipped).write_bytes(gzip.compress(content) if gzipped else content)

    assert [bags.get("", {}) for bags in read(name + ".gz" * gzipped)] == BAGS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "gb18030"])
@pytest.mark.parametrize("name", SAMPLES)
def test_every_text_format_is_read_in_the_encoding_that_is_named(name, encoding):
    for file, text in (name, SAMPLES[name]), ("vocab.a.txt", VOCAB):
        Path(file).write_text("\N{BOM}" * (encoding != "utf-16") + text, encoding)

    assert [bags.get("", {}) for bags in read(name, encoding=encoding)] == BAGS
    with pytest.raises(InputError, match=r"line 1: this is not UTF-8.*--encoding"):
        read(name)


@pytest.mark.parametrize("vocab", ["vocab.txt", "vocab.a.txt", "a.vocab", "vocab.dat"])
@pytest.mark.parametrize("name", ["a.ldac", "a.mtx", "docword.a.txt"])
def test_the_words_are_found_beside_their_numbers(name, vocab):
    Path(name).write_text(SAMPLES[name])
    Path("vocab.other.txt").write_text("x\ny\nz\n")
    Path(vocab.replace("a.vocab", f"{Path(name).stem}.vocab")).write_text(VOCAB)

    assert [bags.get("", {}) for bags in read(name)] == BAGS


@pytest.mark.parametrize(
    ("content", "look"),
    [
        ("d1 cat dog:2 |author ann\n", "vw"),
        ("d1 |text cat , dog .\n", "vw"),
        ("d1 cat dog\nd2 tax\nd3 law\nd4 vet cat:2\n", "vw"),
        ("TI\tAB\nPets\tcat dog\n", "tsv"),
        ("TI\tAB\nPets\tcat dog\t\n", "tsv"),
        ("spam\tWin a prize, now\nham\tSee you\n", "tsv"),
        ("id,text\n", "csv"),
        ('Title;Body\nPets;"cat\ndog"\n', "csv"),
        ('1,"cat, dog"\n2,tax law\n', "csv"),
        ('{"text": "x"}\n', "jsonl"),
        ('[\n {\n  "text": "x"\n }\n]', "json"),
        ('["cat dog", "tax law"]', "json"),
        ("2 0:1 1:1\n1 0:1\n", "ldac"),
    ],
)
def test_another_format_is_not_taken_for_prose(content, look):
    with pytest.raises(InputError, match=f"Give --format {look} or --format text"):
        documents("a.txt", content)
    assert texts_of("a.txt", format="text") == content.splitlines()


@pytest.mark.parametrize(
    "content",
    [
        "Well, it rained\nSo, we stayed\n",
        "1,000 people came\n2,500 stayed at home\n",
        "\tAn indented line\n\tand another\n",
        "See John 3:16 at 10:30\n",
        "Cats | Dogs | Home\n",
        "Call us, on Tel:555 today.\n",
        '["Jaws"] is a film\n[1] A note\n',
        "text\ncat dog\n",
    ],
)
def test_prose_is_not_taken_for_another_format(content):
    assert texts_of("a.txt", content) == content.splitlines()


def test_modalities_are_read_from_every_format_that_has_them():
    Path("a.vw").write_text("a cat |tag pet:2 |@default_class dog\n")
    Path("a.jsonl").write_text('{"text": "cat dog", "tag": ["pet", "pet"]}\n')
    Path("docword.txt").write_text("1 3 3\n1 1 1\n1 2 2\n1 3 1\n")
    Path("vocab.txt").write_text("cat\npet tag\ndog @default_class\n")

    for name in "a.vw", "a.jsonl", "docword.txt":
        assert read(name, modality_fields=("tag",)) == [
            {"": {"cat": 1, "dog": 1}, "tag": {"pet": 2}}
        ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.vw", "a ok\nb x:-2\n", "a.vw, line 2: .*'-2'"),
        ("a.vw", "a y:nan\n", "line 1: .*'nan'"),
        ("a.vw", "a y:1e99\n", "line 1: .*up to|to 1e"),
        ("a.vw", "a http://x\n", "line 1: .*token:count"),
        ("a.jsonl", '{"text": "ok"}\n{"text": \n', "line 2: .*JSON"),
        ("a.jsonl", '{"body": "x"}\n', "line 1: no field 'text'.*'body'.*--text-field"),
        ("a.jsonl", '["x"]\n["y"]\n', "line 2: .*one JSON object"),
        ("a.jsonl", "[" * 100_000, "line 1"),
        ("a.txt", "fine\nna\udcefve\n", "line 2: .*UTF-8"),
        ("a.txt", "a\0b\0", "line 1: .*UTF-8"),
        ("a.txt.gz", "not gzip", "Cannot read a.txt.gz"),
        ("a.dat", "x", "--format"),
        ("a.xlsx", "x", "workbook"),
        ("a.vw", "a " + "x" * 10_001, "line 1: a token holds 10,000"),
        ("a.csv", "id,body\n1,x\n", "header with 'text'.*'id', 'body'.*--text-field"),
        ("a.csv", "id,text\n1,cats, dogs\n", "line 2: this row has 3 cells"),
        ("a.csv", 'id,text\n1,ok\n2,"open\n3,x\n', "line 3: unexpected end"),
        ("a.csv", "text,Text\nx,y\n", "two columns"),
        ("a.parquet", "x", "Cannot read a.parquet"),
        ("a.batch", "not a batch", "a.batch is damaged"),
        ("a.ldac", "2 0:1\n", "line 1: .*'2', and 1 pairs"),
        ("a.ldac", "1 3:1\n", "line 1: word 3 is past"),
        ("a.mtx", f"{MM}2 2 1\n1 1 1\n", "2 by 2, and there are 3 words"),
        ("a.mtx", f"{MM}2 3 1\n1 1 -1\n", "a count is"),
        ("a.mtx", f"{MM}2 3 99999999999\n1 1 1\n", "cut short"),
        ("a.mtx", f"{MM}99999999999 3 1\n1 1 1\n", "would be empty"),
        ("docword.a.txt", "1 1 2\n1 2 1\n3 3 1\n", "promises 1 documents.*but there are 3 doc"),
        ("docword.a.txt", "3\n3\n4\n1 1 2\n", "4 triples, but .* 1 triples"),
        ("docword.a.txt", "3\n3\n1\n1 4 2\n", "line 4: word 4"),
        ("docword.a.txt", "3\n3\n1\n0 1 2\n", "line 4: .*start at 1"),
        ("docword.a.txt", "3\n3\n2\n2 1 2\n1 1 2\n", "line 5: .*Sort"),
        ("docword.a.txt", "99999999999\n3\n1\n1 1 2\n", "documents empty"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_bad_input_is_named_with_its_line_and_cause(name, content, cause):
    Path(name).write_bytes(content.encode(errors="surrogateescape"))
    write_vocab(name)

    with pytest.raises(InputError, match=cause):
        read(name)


def test_a_blank_line_in_a_vocabulary_never_shifts_ids():
    Path("docword.a.txt").write_text(SAMPLES["docword.a.txt"])
    Path("vocab.a.txt").write_text("café\n\ndog\nналог\n")

    with pytest.raises(InputError, match=r"vocab\.a\.txt, line 2: a blank line"):
        read("docword.a.txt")


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 10)
    Path("a.txt").write_text("x" * 10 + "\n" + "x" * 11)

    with pytest.raises(InputError, match=r"line 2: .*10 characters"):
        read("a.txt")


words = st.text(st.characters(categories=["Ll", "Lo", "Nd"]), min_size=1, max_size=6).filter(
    lambda word: unicodedata.is_normalized("NFC", word)
)


@given(st.lists(st.dictionaries(words, st.integers(1, 999), min_size=1), min_size=1, max_size=5))
def test_any_counts_come_back_from_each_format(bags):
    vocabulary = sorted({word for bag in bags for word in bag})
    triples = [
        (d, vocabulary.index(w) + 1, n) for d, bag in enumerate(bags, 1) for w, n in bag.items()
    ]
    files = {
        "vocab.a.txt": vocabulary,
        "docword.a.txt": [len(bags), len(vocabulary), len(triples)]
        + [" ".join(map(str, triple)) for triple in triples],
        "a.vw": ["id " + " ".join(f"{word}:{n}" for word, n in bag.items()) for bag in bags],
        "a.jsonl": [json.dumps({"text": bag}) for bag in bags],
        "a.ldac": [
            f"{len(bag)} " + " ".join(f"{vocabulary.index(w)}:{n}" for w, n in bag.items())
            for bag in bags
        ],
        "a.mtx": [f"{MM}{len(bags)} {len(vocabulary)} {len(triples)}"]
        + [" ".join(map(str, triple)) for triple in reversed(triples)],
    }
    for name, content in files.items():
        Path(name).write_text("".join(f"{line}\n" for line in content))

    for name in files.keys() - {"vocab.a.txt"}:
        assert read(name, vocab=Path("vocab.a.txt")) == [{"": bag} for bag in bags]


@given(at=st.integers(0, 60), junk=st.binary(max_size=4), dropped=st.integers(0, 3))
@pytest.mark.parametrize("name", SAMPLES)
def test_a_garbled_file_is_read_or_refused_by_name(name, at, junk, dropped):
    content = SAMPLES[name].encode()
    Path(name).write_bytes(content[:at] + junk + content[at + dropped :])
    write_vocab(name)

    try:
        outcome = all(n > 0 for bags in read(name) for bag in bags.values() for n in bag.values())
    except InputError as error:
        outcome = name in str(error)
    assert outcome


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't mix H2O_and 1999!", ["mix", "h2o"]),
        ("ﬁnal hy\N{SOFT HYPHEN}phen", ["final", "hyphen"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Tiếng Việt, ЁЛКА", ["tiếng", "việt", "ёлка"]),
        ("x " + "y" * 101, []),
    ],
)
def test_the_tokenizer_finds_words_in_any_script(text, tokens):
    assert list(Tokenizer()(text)) == tokens


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_gets_the_words_that_any_other_would(text):
    assert [*Tokenizer()(text), "éé"] == Tokenizer()(f"{text} éé")
