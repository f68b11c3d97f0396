import json
import pickle
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from psartm.ingest.language import scripts
from psartm.ingest.language.fitting import fitted_tokenizer, overlooked_languages, script_warnings
from psartm.ingest.language.scripts import is_installed
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.stop_words import LANGUAGES, function_words
from psartm.storage.vocabulary import Vocabulary
from psartm.util.errors import InputError, PsartmWarning
from psartm.util.text import foldings

needs_japanese = pytest.mark.skipif(not is_installed("japanese"), reason="The extra is missing.")

# In each sentence, the words with a star stay and all others go.
SENTENCES = {
    "arabic": "هذا هو *العمل الذي كان في *الدولة، ولكن لم يكن مع *الحكومة أو عن *السنة",
    "bulgarian": "Това е *работа на *държавата, но тя не беше за нас или за тях през *деня",
    "catalan": "Aquest és el *treball de l'*estat, però no hi ha *temps per a nosaltres amb ells",
    "chinese": "我们和他们已经通过这些*政策，因为而且所以但是",
    "czech": "To je *práce pro *stát, ale my jsme ještě byli u nich",
    "danish": "Det er *arbejde for *staten, men jeg har ikke været hos nogen af dem efter *tid",
    "dutch": "Het is *werk van de *staat, maar wij hebben geen *tijd voor hen en zij ook niet",
    "english": "It is the *work of a *state, but we don't have any *time for them",
    "finnish": "Se on *valtion *työ, mutta me emme ole vielä siellä, koska hän ei ollut",
    "french": "L'*été, c'est pour nous qu'il y a de l'*or et du *son dans les *avions",
    "german": "Das ist die *Arbeit, aber wir haben keine *Zeit für den *Staat und das *Recht",
    "greek": "Αυτή ΕΙΝΑΙ η *εργασία ΤΗΣ *χώρας, αλλά δεν έχουμε *χρόνο για τους άλλους",
    "gujarati": "તે *સરકાર માટે *કામ છે અને અમે પણ તેની સાથે હતા પરંતુ *સમય નથી",
    "hebrew": "זאת *עבודה של *המדינה, אבל אנחנו לא היינו עם *הממשלה כי אין *זמן",
    "hindi": "यह *सरकार का *काम है और हम भी उनके साथ थे लेकिन *समय नहीं",
    "hungarian": "Ez az *állam és a *munka, de mi nem vagyunk ott",
    "indonesian": "Ini adalah *kerja untuk *negara, karena kami tidak bisa tanpa *waktu itu",
    "italian": "Il *lavoro e lo *stato non sono per noi, ma dell'*anno che è nella *casa",
    "japanese": "しかし彼はその*猫について、これらの*政策などをまだしていないのです",
    "korean": "그리고 우리는 그것을 위해 *정부 또는 *시간 때문에 매우 많이 하고 있다",
    "malaysian": "Ini ialah *kerja untuk *negara, kerana kami tidak mahu *masa itu sahaja",
    "norwegian": "Det er *arbeid for *staten, men jeg har ikke vært hos noen av dem etter *tid",
    "persian": "این *کار برای *دولت است که ما از آن\u200cها نیز با يك *سال می\u200cشود",
    "polish": "To jest *praca dla *państwa, ale my nie mamy już *czasu, który był dla nich",
    "portuguese": "O *trabalho do *estado não é para nós, mas eles têm um *valor em seu *tempo",
    "romanian": "Aceasta este *munca pentru *stat, dar noi nu avem *timp şi ei sunt și aici",
    "russian": "Это её *работа и ее *время, но мы ещё не были там, где *человек",
    "slovak": "To je *práca pre *štát, ale my sme ešte boli pri nich, keď sa *čas",
    "spanish": "El *estado y el *trabajo no son para nosotros, pero su *valor está en un *sentido",
    "swedish": "Det är *arbete för *staten, men jag har inte varit hos någon av dem efter *tid",
    "turkish": "Bu *devlet İÇİN bir *iş ama biz onu daha *zaman gibi NASIL ve neden",
    "ukrainian": "Це її *робота і наш *час, але ми ще не були там, де *людина",
    "vietnamese": "Tôi và họ đã không có *nhà của *nước, nhưng *việc này thì rất",
}
ENGLISH = "The car of his son is on the road, and they will not die in a war"
FRENCH = "Le chat est dans la maison, car il ne veut pas que nous soyons avec les chiens"
GERMAN = "Die Katze war nicht mit uns auf dem Weg, aber sie hat den Hund"


def fitted(texts, *stop_lists, splitter=None, stop_words=()):
    """The tokenizer as a model file would give it back, and the names of its lists."""
    tokenizer, names = fitted_tokenizer(
        Tokenizer(splitter=splitter or "words"),
        texts,
        is_named=bool(splitter),
        stop_lists=stop_lists,
        stop_words=stop_words,
    )
    return Tokenizer.from_json(json.loads(json.dumps(tokenizer.to_json(), sort_keys=True))), names


def vocabulary_of(counts):
    frequency = np.array(list(counts.values()), float)
    return Vocabulary.of({"text": list(counts)}, "text", frequency, frequency)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_language_is_detected_and_loses_only_its_function_words(language):
    if language == "japanese" and not is_installed(language):
        pytest.skip("The extra is missing.")
    text = SENTENCES[language].replace("*", "")
    starred = SENTENCES[language].split("*")[1:]

    tokenizer, names = fitted([text])

    assert names == [language]
    assert len(tokenizer(text)) == len(starred), tokenizer(text)
    assert all(map(str.startswith, map(str.lower, starred), tokenizer(text)))


def test_every_language_has_a_list_whose_entries_are_single_words():
    assert sorted(SENTENCES) == LANGUAGES
    for language in LANGUAGES:
        words = sorted(function_words(language))
        assert Tokenizer(()).runs(" ".join(words)) == words


@pytest.mark.parametrize("lists", [(), ("turkish",), ("english", "turkish")])
def test_turkish_has_its_own_lower_case(lists):
    text = "İnsan insan IŞIK ışık şey nasıl"

    tokenizer, _ = fitted([text], *lists)

    assert tokenizer(text) == ["insan", "insan", "ışık", "ışık"]
    assert tokenizer("SINIR") == ["sınır"]
    assert tokenizer(unicodedata.normalize("NFD", "İzmir")) == ["izmir"]


def test_turkish_keeps_its_lower_case_without_a_stop_list():
    assert fitted(["IŞIK ışık şey"], "none")[0]("IŞIK şey") == ["ışık", "şey"]


@pytest.mark.parametrize("text", ["VISIT İstanbul Diyarbakır", "VISIT İstanbul for the rakı"])
def test_turkish_words_do_not_make_a_text_turkish(text):
    assert fitted([text])[0](text)[:2] == ["visit", "istanbul"]


def test_each_text_of_a_mixed_corpus_has_the_lower_case_of_its_language():
    tokenizer, _ = fitted([ENGLISH] * 9 + [SENTENCES["turkish"]])

    assert tokenizer("It is in India") == ["india"]
    assert tokenizer("Bu bir IŞIK") == ["ışık"]


def test_a_typed_word_has_the_spelling_of_every_tokenizer():
    assert foldings("İRAN IŞIK") == ["iran ışık", "iran işik", "İran işik".lower()]


def test_a_tokenizer_of_the_first_release_splits_as_it_did():
    stored = {"splitter": "words", "stop_words": ["e-mail", "new_york"], "phrases": ["ice_cream"]}

    tokenizer = Tokenizer.from_json(stored)

    assert tokenizer("İnsan IŞIK new mail ice cream") == ["İnsan".lower(), "işik", "ice_cream"]
    assert tokenizer.to_json() == stored


@pytest.mark.parametrize(
    "clause", ["แมวกินปลา", "ແມວກິນປາ", "ឆ្មាស៊ីត្រី", "ကြောင်ကငါးကိုစားသည်", "ཞི་མིས་ཉ་ཟ།"]
)
def test_a_script_without_spaces_gives_a_warning(clause):
    with pytest.warns(PsartmWarning, match="--tokenizer"):
        fitted([clause])


def test_stray_characters_and_divided_text_give_no_warning():
    fitted([ENGLISH] * 30 + ["The sign said แมวกินปลา and 猫が好き"])
    fitted(["แมว กิน ปลา"])
    fitted(["แมวกินปลา"], splitter="spaces")


def test_clauses_that_the_sample_lacks_give_a_warning():
    [message] = script_warnings(Tokenizer(), vocabulary_of({"cat": 90, "แมวกินปลา": 10}))

    assert "--tokenizer" in message


def test_japanese_without_its_extra_gives_a_warning_or_an_error(monkeypatch):
    monkeypatch.setattr(scripts, "is_installed", lambda _: False)
    monkeypatch.setitem(sys.modules, "rjieba", None)

    with pytest.warns(PsartmWarning, match="extra `japanese`.*--tokenizer japanese"):
        fitted(["猫が魚を食べました。"])
    with pytest.raises(InputError, match="extra `chinese`"):
        Tokenizer(splitter="chinese")("政策")


@needs_japanese
def test_japanese_is_divided_at_any_length_in_any_thread_or_process():
    tokenizer, _ = fitted(["猫が魚を食べました。"])
    tokenizer("猫")
    copy = pickle.loads(pickle.dumps(tokenizer))

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(copy, ["猫が魚を食べました" * 50] * 16))

    assert found == [["猫", "魚", "食べる"] * 50] * 16
    assert copy("猫が魚を" * 6000).count("猫") == 6000


@pytest.mark.parametrize(("other", "text"), [("french", FRENCH), ("german", GERMAN)])
@pytest.mark.parametrize("is_automatic", [True, False])
def test_a_second_list_leaves_the_nouns_of_the_first_language(other, text, is_automatic):
    tokenizer, names = fitted([ENGLISH] * 9 + [text], *() if is_automatic else ("english", other))

    assert names == ["english", other]
    assert tokenizer(ENGLISH) == ["car", "son", "road", "die", "war"]
    assert tokenizer("car dealer") == ["car", "dealer"]
    assert set(tokenizer(text)).isdisjoint(function_words(other))


def test_a_word_that_the_sample_shows_in_both_languages_stays_where_it_is_a_noun():
    french = FRENCH + " et son but"

    tokenizer, names = fitted([french] * 9 + [ENGLISH + ", but"])

    assert names == ["french", "english"]
    assert "but" in tokenizer(french)
    assert "but" not in tokenizer(ENGLISH + ", but")


def test_one_foreign_text_and_terms_that_look_foreign_are_no_language():
    terms = dict.fromkeys(["os", "dos", "em", "da"], 100)

    assert fitted([ENGLISH] * 99 + [FRENCH])[1] == ["english"]
    counts = terms | dict.fromkeys(["de", "se", "eu", "um", "ao"], 1) | {"pc": 9e4}
    assert overlooked_languages(Tokenizer(), vocabulary_of(counts)) == []


@pytest.mark.parametrize(
    ("entry", "text", "words"),
    [
        ("E-Mail", "e-mail by mail", ["by", "mail"]),
        ("won't", "won’t say who won", ["say", "who", "won"]),
        ("New York", "new york, new car", ["new", "car"]),
        ("out-of-the-box-tool", "out of the box tool box", ["box"]),
        ("cat,dog", "dog cat ham", ["ham"]),
    ],
)
def test_a_stop_entry_of_several_runs_goes_only_as_a_whole(entry, text, words):
    assert fitted([text], stop_words=[entry])[0](text) == words
