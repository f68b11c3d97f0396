"""Detecting the languages of texts from their function words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

import regex

from psartm.ingest.stop_words import ENGLISH_HOMOGRAPHS, LANGUAGES, function_words
from psartm.util.text import DOTLESS_I

# A language is detected if its function words make up this share of a text, and if at least
# FEWEST different ones occur.
LEAST_SHARE = 0.04
FEWEST = 8
# A second language needs this share of the documents. Fewer documents could not form a topic.
LEAST_DOCUMENTS = 0.03
# Function words that remain in a vocabulary are reported if they have this share of its tokens.
# The most frequent few do not count, since they may be terms: "os" and "dos" are also Portuguese.
LEAST_LEFT = 0.01
UNCOUNTED = 3

_DOTLESS_WORD = regex.compile(rf"\b(?=\p{{Ll}})\w{{0,40}}{DOTLESS_I}")


def language_of(words: Counter[str]) -> str | None:
    """The language with the most function words among these, or None if none has enough."""
    found = {name: _among(words, function_words(name)) for name in LANGUAGES}
    best = max(found, key=lambda name: (found[name].total(), name == "english"))
    is_clear = found[best].total() >= LEAST_SHARE * words.total() and len(found[best]) >= FEWEST
    return best if is_clear else None


def looks_turkish(text: str, words: Counter[str]) -> bool:
    """Whether the dotless i shows Turkish in a text that has too few function words to tell.

    Words with a capital do not count, since any language may mention a Turkish name.
    """
    dotless = len(_DOTLESS_WORD.findall(text)) if DOTLESS_I in text else 0
    english = _among(words, function_words("english")).total()
    return dotless > max(english, LEAST_SHARE * words.total())


def further_languages(main: str, documents: Sequence[Counter[str]]) -> list[str]:
    """The other languages in which a fair share of the documents is written."""
    languages = [main]
    while True:
        known = frozenset[str]().union(*map(function_words, languages))
        foreign = [words for words in documents if _is_foreign(words, known)]
        if len(foreign) < LEAST_DOCUMENTS * len(documents):
            break
        # One document has too few words to tell related languages apart, so they are pooled.
        language = language_of(pooled(foreign))
        if language is None or language in languages:
            break
        languages.append(language)
    return languages[1:]


def leftover_languages(frequency: Counter[str]) -> list[str]:
    """The languages whose function words are so frequent in a vocabulary as to form a topic."""
    languages = list[str]()
    least = LEAST_LEFT * frequency.total()
    left = frozenset(frequency.keys() - ENGLISH_HOMOGRAPHS)
    while True:
        found = {name: _among(frequency, function_words(name) & left) for name in LANGUAGES}
        best = max(found, key=lambda name: found[name].total())
        counts = sorted(found[best].values())
        if len(counts) < FEWEST or sum(counts[:-UNCOUNTED]) < least:
            return languages
        languages.append(best)
        left -= function_words(best)


def pooled(documents: Iterable[Counter[str]]) -> Counter[str]:
    total = Counter[str]()
    for words in documents:
        total.update(words)
    return total


def _is_foreign(words: Counter[str], known: frozenset[str]) -> bool:
    """Whether some list fits a document far better than the known function words do.

    The words that both hold are left out, or a related language would never stand out.
    """
    present = _all_function_words().intersection(words)
    least = LEAST_SHARE * words.total()
    familiar = present & known
    unknown = {word for word in present - known - ENGLISH_HOMOGRAPHS if len(word) > 1}
    if sum(map(words.__getitem__, unknown)) < least:
        return False
    for name in LANGUAGES:
        hits = present & function_words(name)
        new = hits & unknown
        stands_out = len(new) > max(1, 2 * len(familiar - hits))
        if stands_out and sum(words[word] for word in new) >= least:
            return True
    return False


@cache
def _all_function_words() -> frozenset[str]:
    return frozenset[str]().union(*map(function_words, LANGUAGES))


def _among(words: Counter[str], listed: Iterable[str]) -> Counter[str]:
    """The counts of the listed words. Single letters are left out, as any text has them."""
    return Counter({word: words[word] for word in listed if word in words and len(word) > 1})
