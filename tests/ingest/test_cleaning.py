"""What the cleaning does to one text."""

import html
import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psartm.ingest.cleaning import Cleaning
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.kernels.cleaning.passages import Passages
from psartm.kernels.cleaning.spans import Rule, Spans
from psartm.kernels.strings import Strings

TOKENIZER = Tokenizer(stop_words=(), cleaning=Cleaning())
MARKUP = [
    ("Floods &amp; storms https://t.co/Ab3xK9qZ", "floods storms"),
    ("<p>one<br>two&nbsp;caf&eacute; caf&#233; caf&amp;#xe9;</p>", "one two café café café"),
    ("<a href=\"x.html\" class='y z' hidden>one</a><td nowrap width=3>two", "one two"),
    ("&lt;p&gt;one&lt;/p&gt; <jats:p>two</jats:p>&nbsp three", "one two three"),
    ("<!DOCTYPE html><!-- if <b> --><style>p {color: red}</style>one", "one"),
    ("<SCRIPT>if (aa<bb) run()</SCRIPT>one <b>W</b>ord CO<sub>2</sub>", "one word co2"),
    (
        "if aa <bb and cc> dd or aa < bb, for(ii<nn && jj>kk)",
        "if aa bb and cc dd or aa bb for ii nn jj kk",
    ),
    ("<script> one <!-- two <a href='three", "one two href three"),
    ("see www.one.org/two, (http://a.b/c_(d)) and [it](https://x.y/z)now", "see and it now"),
    ("seehttp://x.y/z pic.twitter.com/abc Node.js/React and/or", "see node.js react and or"),
    ("政策https://x.y/z政府", "政策 政府"),
    ("ask ann.lee+1@mail.example.org, <mailto:bo@x.org> @river recall@10", "ask river recall"),
    (r"$\left(\frac{aa}{bb}\right) \in \mathbb{R}$ \emph{bold} \cite{key1}", "aa bb bold"),
    (r"Schr\"odinger Poincar\'{e} {\"U}ber \v{C}ech", "schrödinger poincaré über čech"),
    (r"C:\Users\name one.\nTwo don\'t \"Always\"", "users name one two don't always"),
    (
        "govern-\nment in- \r\n  crease прави-\nтельство re\xad\nform",
        "government increase правительство reform",
    ),
    ("Anglo-\nSaxon one -\ntwo", "anglo saxon one two"),
]
MAIL = [
    ("On 3 May 2020 at 10:15, Ann\nwrote:\n\n> old\n>> older\nnew\n > old\nnewer", "new newer"),
    ("mass\n> 10 GeV\nwas seen", "mass gev was seen"),
    ("> all is quoted\n> here", "all is quoted here"),
    ("new\n-----Original Message-----\nFrom: Ann\nSent: now\nTo: Bo\n\nold", "new"),
    ("top\n----- Original Message -----\nFrom: Ann\nSent: now\nTo: Bo\n\n> old\nnew", "top new"),
    ("MEMO\n\nFrom: Ann\nTo: Bo\nSubject: Re: budget\n\nbody", "memo re budget body"),
    ("Background: one\nMethods: two\nTo: three", "background one methods two to three"),
    ("body\n-- \nAnn Lee\nFax 123\n\nmore", "body more"),
    (f"one\n--\n{'long ' * 30}", "one" + " long" * 30),
]
WORDS = [
    ("Це м'ясо для сім'ї, і п’ять", "це м'ясо для сім'ї п'ять"),
    ("They won’t, O'Brien's 'quoted' dogs'", "they won't o'brien quoted dogs"),
    ("l'été qu'il dell'anno aujourd'hui", "été qu il dell anno aujourd'hui"),
    ("U.S. data.frame end.The 3.14 Fig.3", "u.s data.frame end the fig"),
    (
        "IL-10 IL\u201110 GPT-3.5 mid-1990s well-known x-1",
        "il-10 il-10 gpt-3.5 mid 1990s well known",
    ),
    ("C++ C++11, C# aa+bb aa++bb ABC#", "c++ c++11 c# aa bb aa bb abc"),
    ("aa\x10bb\x11cc", "aa bb cc"),
]
PIECES = [
    *"<>&;/\\@.:-+#'\"{}$ \n\r\taAé’1=!",
    "--",
    "www.",
    "://",
    "<!--",
    "script",
    "From:",
    "&amp",
]
TEXTS = st.lists(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join), min_size=1, max_size=5
)


@pytest.mark.parametrize(("text", "words"), [*MARKUP, *MAIL, *WORDS])
def test_a_text_gives_its_words(text, words):
    cleaned = TOKENIZER.cleaning(Strings.of(["aa", text, "bb"])).counted
    runs, indptr, numbers = TOKENIZER.numbered_runs(cleaned)
    in_bulk = [runs[n] for n in numbers[indptr[1] : indptr[2]] if TOKENIZER.are_words(runs)[n]]

    assert TOKENIZER(text) == in_bulk == words.split()


@pytest.mark.parametrize(("text", "words"), MAIL)
def test_the_ends_of_lines_do_not_matter(text, words):
    assert TOKENIZER(text.replace("\n", "\r\n")) == words.split()


def test_every_entity_becomes_what_python_makes_of_it():
    entities = [f"x&{name}y" for name in html.entities.html5 if name.endswith(";")]
    texts = Strings.of(entities)

    decoded = Spans.of(texts, Rule.ENTITIES).replaced(texts, html.unescape)

    assert list(decoded) == list(map(html.unescape, entities))


@settings(max_examples=500)
@given(TEXTS)
def test_a_text_is_cleaned_alike_alone_and_among_others(texts):
    together = TOKENIZER.cleaning(Strings.of(texts)).counted
    runs, indptr, numbers = TOKENIZER.numbered_runs(together)
    keys = Passages.of(Strings.of(texts)).text_keys

    for d, (start, stop) in enumerate(pairwise(indptr)):
        alone = Strings.of([texts[d]])
        assert together[d] == TOKENIZER.cleaning(alone).counted[0]
        assert [runs[n] for n in numbers[start:stop]] == TOKENIZER.runs(together[d])
        assert keys[d] == Passages.of(alone).text_keys[0]


@pytest.mark.parametrize(
    "piece",
    [
        *PIECES,
        "<a ",
        "<a b='",
        "<script>",
        "a@",
        "a.",
        "a/",
        "\n>",
        "\n--\na",
        "\\a",
        "To:\n",
        "a'",
    ],
)
def test_a_long_repetition_is_cleaned(piece):
    """In quadratic time, this would take hours."""
    texts = Strings.of([piece * (1_000_000 // len(piece))])

    cleaned = Cleaning(shared=bytes(8))(texts).counted

    assert len(cleaned.content) <= len(texts.content)
    assert len(TOKENIZER.numbered_runs(cleaned).indptr) == 2


def test_the_keys_that_models_store_stay_as_they_are():
    text = "Short. This sentence has more than forty bytes in it.\n\nSent from my phone"

    assert Passages.of(Strings.of([text])).keys.tolist() == [
        -7204612863509441634,
        6097437476172955797,
        -8963584140950076674,
    ]


def test_quotes_can_be_kept():
    tokenizer = Tokenizer(stop_words=(), cleaning=Cleaning(keeps_quotes=True))

    assert tokenizer("> old <b>news</b>\nnew") == ["old", "news", "new"]


def test_a_stored_tokenizer_cleans_as_it_did_or_not_at_all():
    cleaning = Cleaning(keeps_quotes=True, shared=np.arange(3).tobytes())
    stored = json.loads(json.dumps(Tokenizer(cleaning=cleaning).to_json()))

    assert Tokenizer.from_json(stored).cleaning == cleaning
    del stored["cleaning"]
    assert Tokenizer.from_json(stored)("<br>IL-10 won't") == ["br", "il", "won"]
