import gzip
import io
import sys
from pathlib import Path

import numpy as np
import pytest

from psartm.storage.corpus_file import Corpus
from tests.commands.test_applying import rows_of
from tests.commands.test_import import tokens
from tests.ingest.test_languages import ENGLISH, FRENCH, needs_japanese

TEXTS = {  # With a word that stays, and one that goes.
    "russian": "Он и она были в лесу, но мы не знали, что это за река и как там / река / она",
    "vietnamese": "Tôi và anh đã đi với họ, nhưng mèo của chúng thì không có ở đây / mèo / của",
    "german": "Der Hund und die Katze sind nicht mit uns auf dem Weg, aber sie / katze / und",
    "chinese": "我们和他们已经通过这些政策，因为而且所以但是很重要 / 政策 / 我们",
    "english": "A dog barks at the men, and the hat is not on it or in it / dog / the",
}


@pytest.mark.parametrize("language", TEXTS)
def test_the_language_is_found_and_its_stop_words_are_dropped(psartm, language):
    text, kept, dropped = TEXTS[language].split(" / ")
    Path("a.txt").write_text(text)

    said = psartm("import a.txt -o c.h5").out
    psartm("import a.txt -o all.h5 --stop-words none")

    assert f"stop words ({language})" in said
    assert kept in tokens()["text"]
    assert dropped in set(tokens("all.h5")["text"]) - set(tokens()["text"])


def test_phrases_are_joined_in_new_documents_too(psartm):
    random = np.random.default_rng(0)
    phrases = ["New York City", "the ice cream"]
    lines = (
        f"{' '.join(f'w{n % 2}x{w}' for w in random.integers(40, size=12))} {phrases[n % 2]}\n"
        for n in range(90)
    )
    Path("a.txt").write_text("".join(lines))
    Path("new.txt").write_text("new york city\nyork\n")

    said = psartm("train a.txt -o run --phrases --topics 2").out
    psartm("transform run new.txt -o theta.csv")

    assert {t for t in tokens("run/corpus.h5")["text"] if "_" in t} == {
        "new_york_city",
        "ice_cream",
    }
    assert "2 are phrases" in said
    assert rows_of()[2] == ["", "no_known_words"]


def test_a_users_tokenizer_is_used_and_never_run_by_a_model(psartm, refused):
    Path("mine.py").write_text("def split(text):\n    return text.split('/')\nbad = len\n")
    Path("a.txt").write_text("C++/the/New York\n")

    psartm("train a.txt -o run --topics 1 --tokenizer mine.py:split")
    psartm("import a.txt -o c.h5 --tokenizer spaces")
    psartm("transform run a.txt -o theta.csv --tokenizer mine.py:split")

    assert tokens("run/corpus.h5") == {"text": ["C++", "New York", "the"]}
    assert tokens() == {"text": ["C++/the/New", "York"]}
    assert refused("transform run a.txt -o theta.csv").is_refusal("split()", "give it again")
    assert refused("import a.txt -o x.h5 --tokenizer mine.py:bad").is_refusal("list of strings")
    assert refused("import a.txt -o x.h5 --tokenizer mine.py:none").is_refusal("no function")


def test_standard_input_is_read_compressed_or_not(psartm, refused, monkeypatch):
    for name, content in ("a", b"text\ncat\n"), ("b", gzip.compress(b"text\ncat\n")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        psartm(f"import - --format csv -o {name}.h5")

    assert tokens("a.h5") == tokens("b.h5") == {"text": ["cat"]}
    assert refused("import - -o c.h5").is_refusal("needs --format")


def test_the_summary_says_what_was_dropped(psartm):
    Path("a.txt").write_text("".join(f"the usual w{n % 5} once{n}\n" for n in range(100)))

    said = psartm("import a.txt -o c.h5").out

    assert "text: 5 words" in said
    assert "dropped 101 words by --min-df 2 --max-df 0.5, which are 66.7% of the tokens" in said
    assert "1 of those are too common (usual)" in said
    assert "dropped 100 stop words" in said


def test_training_on_raw_input_resumes_and_refuses_a_changed_file(psartm, refused):
    Path("a.txt").write_text("cat dog\ntax law\n")
    psartm("train a.txt -o run --topics 2 --passes 2")
    Path("run").rename("moved")

    assert "Resuming" in psartm("train a.txt -o moved --topics 2 --passes 3").out
    before = Path("moved/corpus.h5").read_bytes()
    Path("a.txt").write_text("cat dog\ntax cat\n")
    assert refused("train a.txt -o moved --topics 2 --passes 4").is_refusal("another corpus")
    assert Path("moved/corpus.h5").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["a.txt", "moved"]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("il lavoro e lo stato", "--stop-words italian", {"lavoro", "stato"}),
        ("el estado trabajo valor", "--stop-words spanish", {"estado", "trabajo", "valor"}),
        ("İnsan insan IŞIK ışık şey nasıl", "", {"insan", "ışık"}),
        ("İnsan insan IŞIK ışık şey nasıl", "--stop-words turkish", {"insan", "ışık"}),
        pytest.param("猫が魚を食べました。", "", {"猫", "魚", "食べる"}, marks=needs_japanese),
    ],
)
def test_a_line_gives_its_content_words(psartm, text, options, words):
    Path("a.txt").write_text(text)

    assert psartm(f"import a.txt -o c.h5 {options}").err == ""
    assert set(tokens()["text"]) == words


def test_new_documents_get_the_turkish_lower_case(psartm):
    Path("a.txt").write_text("ışık sınır\n")
    Path("new.txt").write_text("SINIR\nsinir\n")

    psartm("train a.txt -o run --topics 1")
    psartm("transform run new.txt -o theta.csv")

    assert rows_of()[2] == ["", "no_known_words"]


def test_clauses_give_one_warning_even_if_the_filters_remove_them_all(psartm, refused):
    Path("a.txt").write_text("แมวกินปลา")
    Path("rare.txt").write_text("".join(f"แมวกินปลา{n}\n" for n in range(100)))

    assert psartm("import a.txt -o c.h5").err.count("--tokenizer spaces") == 1
    assert "--tokenizer spaces" in refused("import rare.txt -o x.h5").err


def test_a_second_language_gets_its_list_wherever_it_stands(psartm):
    english = [f"{ENGLISH} w{n % 9} {n}" for n in range(360)]
    french = [f"{FRENCH} {n}" for n in range(40)]
    Path("early.txt").write_text("\n".join(french + english))
    Path("late.txt").write_text("\n".join(english + french))

    early = psartm("import early.txt -o early.h5 --max-df 1")
    late = psartm("import late.txt -o c.h5 --max-df 1")

    assert "stop words (english, french)" in early.out
    assert early.err == late.err == ""
    assert tokens("early.h5") == tokens()
    assert {"car", "chat"} <= set(tokens()["text"])
    assert {"les", "dans", "the"}.isdisjoint(tokens()["text"])


def test_a_phrase_in_a_stop_list_goes_and_its_words_stay(psartm):
    lines = [f"natural language a{n} b{n} c{n} d{n} e{n}" for n in range(40)]
    lines += [f"f{n} natural language processing g{n} h{n}" for n in range(20)]
    Path("a.txt").write_text("\n".join([*lines, "natural gas", "sign language"]))
    Path("stop.txt").write_text("# Too common, unlike gas\nnatural_language\n")

    psartm("import a.txt -o c.h5 --phrases --stop-words stop.txt")

    assert {word for word in tokens()["text"] if not word[-1].isdigit()} == {
        *("natural", "gas", "sign", "language", "natural_language_processing")
    }


def test_several_words_on_a_line_of_a_stop_list_are_dropped_each_with_a_warning(psartm):
    Path("a.txt").write_text("new car in york")
    Path("stop.txt").write_text("in\nnew york\n")

    assert "new_york" in psartm("import a.txt -o c.h5 --stop-words stop.txt").err
    assert tokens() == {"text": ["car"]}


@pytest.mark.parametrize(
    ("name", "content", "options", "words"),
    [
        ("a.txt", "Cat ham", "", ["cat"]),
        ("a.txt", "Cat cat ham", "--tokenizer spaces", ["Cat"]),
        ("a.vw", "d1 Cat cat ham", "", ["Cat"]),
        ("a.jsonl", '{"text": ["Cat", "cat", "ham"]}', "", ["Cat"]),
        ("a.txt", "the New York is\n" * 20 + "new ham", "--phrases", ["new_york"]),
    ],
)
def test_a_dictionary_is_normalized_as_the_input_is(psartm, name, content, options, words):
    Path(name).write_text(content)
    Path("words.txt").write_text("Cat\nNew York\n")

    psartm(f"import {name} -o c.h5 --dictionary words.txt {options}")

    assert tokens() == {"text": words}


def test_a_typed_word_is_found_by_the_turkish_lower_case(psartm):
    Path("a.txt").write_text("ışık sınır sinir insan")
    psartm("import a.txt -o c.h5")

    with Corpus(Path("c.h5")) as corpus:
        words = corpus.vocabulary
    rows = [words.find(typed, ["text"]) for typed in ("SINIR", "SİNİR", "İnsan")]

    assert [words.tokens[row] for row in rows] == ["sınır", "sinir", "insan"]


def test_rare_clauses_at_the_end_of_the_input_give_a_warning(psartm):
    lines = [f"cat{n % 9} dog{n % 7}" for n in range(360)] + [f"แมวกินปลา{n}" for n in range(40)]
    Path("a.txt").write_text("\n".join(lines))

    assert "--tokenizer spaces" in psartm("import a.txt -o c.h5").err
