"""Fitting the tokenizer to the language of an input, and checking the words that it gave."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from psartm.ingest.language import detection
from psartm.ingest.language.scripts import SEGMENTERS, splitter_for, undivided_scripts
from psartm.ingest.language.tokenizer import Tokenizer
from psartm.ingest.side_files import read_values
from psartm.ingest.stop_words import (
    ENGLISH_CONTRACTIONS,
    ENGLISH_HOMOGRAPHS,
    LANGUAGES,
    function_words,
    listed_words,
)
from psartm.storage.vocabulary import UNNAMED, Vocabulary
from psartm.util.errors import InputError
from psartm.util.messages import warn
from psartm.util.text import JOINER, canonical

LANGUAGE_SAMPLE = 300  # The language is told from so many texts.


def fitted_tokenizer(
    tokenizer: Tokenizer,
    texts: Sequence[str],
    *,
    is_named: bool,
    stop_lists: Sequence[str],
    stop_words: Sequence[str] = (),
    further: Sequence[str] = (),
) -> tuple[Tokenizer, list[str]]:
    """The tokenizer for an input with this sample of texts, and the names of its stop lists.

    `is_named` says that the user chose the splitter. `stop_lists` are languages, `none` or files,
    and `stop_words` are the words themselves. If both are empty, the texts decide, and
    `further` are languages that the sample may not show.
    """
    splitter = tokenizer.splitter if is_named else splitter_for(" ".join(texts))
    tokenizer = replace(tokenizer, splitter=splitter, stop_words=(), languages={})
    names = [name for source in stop_lists if (name := source.lower()) in LANGUAGES]
    stopped = frozenset(stop_words).union(
        *(listed_words(s) for s in stop_lists if s.lower() not in names)
    )
    if not (texts and tokenizer.finds_words):
        stopped = stopped.union(*map(function_words, names))
        languages = dict.fromkeys(names[:1], frozenset[str]())
        return replace(tokenizer, stop_words=stopped, languages=languages), list(stop_lists)

    documents = list(map(Counter, tokenizer.runs_in(texts)))
    words = detection.pooled(documents)
    # This cannot wait until the import ends: each clause is rare, so --min-df removes them.
    undivided = undivided_scripts(words)
    warn(*(undivided[name] for name in undivided if name not in tokenizer.reported_scripts))

    main = detection.language_of(words) or _likely_language(splitter, texts, words)
    if is_automatic := not (stop_lists or stop_words):
        stop_lists = names = list(
            dict.fromkeys([main, *detection.further_languages(main, documents), *further])
        )
    lists = {name: function_words(name) for name in sorted(names, key=lambda name: name != main)}
    spared = _content_words(lists, documents if is_automatic else [])
    if tokenizer.cleaning and "english" in lists:
        stopped |= ENGLISH_CONTRACTIONS
    fitted = replace(
        tokenizer,
        stop_words=stopped.union(*(own - spared for own in lists.values())),
        languages=lists if len(lists) > 1 else {next(iter(lists), main): frozenset()},
        reported_scripts=frozenset(undivided),
    )
    return fitted, list(stop_lists)


def overlooked_languages(tokenizer: Tokenizer, vocabulary: Vocabulary) -> list[str]:
    """The languages whose function words are still among the words, where they would be a topic."""
    leftover = detection.leftover_languages(_words_of(tokenizer, vocabulary))
    return [name for name in leftover if name not in (tokenizer.languages or ())]


def script_warnings(tokenizer: Tokenizer, vocabulary: Vocabulary) -> Iterator[str]:
    """Warn of the scripts without spaces that the sample has not shown."""
    undivided = undivided_scripts(_words_of(tokenizer, vocabulary))
    return (text for name, text in undivided.items() if name not in tokenizer.reported_scripts)


def _words_of(tokenizer: Tokenizer, vocabulary: Vocabulary) -> Counter[str]:
    if not tokenizer.finds_words or vocabulary.unnamed is None:
        return Counter()
    rows = vocabulary.span(vocabulary.unnamed)
    counts = map(round, vocabulary.frequency[rows].tolist())
    return Counter(dict(zip(vocabulary.tokens[rows], counts, strict=True)))


def dictionary_filter(
    dictionary: Path | None, tokenizer: Tokenizer
) -> Callable[[str, str], bool] | None:
    """A function that tells from a modality's key and a token whether to keep the token.

    A modality that the dictionary does not mention keeps every token. Without a dictionary,
    there is no function.
    """
    if dictionary is None:
        return None
    listed = (word for word, _ in read_values(dictionary))
    words = {(_plain(word.modality or ""), canonical(word.token)) for word in listed}
    keys = {key for key, _ in words}
    if not keys:
        raise InputError(f"{dictionary} lists no word.")
    in_text = {run for key, entry in words if not key for run in _as_text(entry, tokenizer)}
    return lambda key, token: (
        _plain(key) not in keys
        or (_plain(key), token) in words
        or (key == UNNAMED and token in in_text)
    )


def _likely_language(splitter: str, texts: Sequence[str], words: Counter[str]) -> str:
    """The language of texts that hold too few function words to show one."""
    if splitter in SEGMENTERS:
        return splitter
    return "turkish" if detection.looks_turkish(" ".join(texts), words) else "english"


def _content_words(lists: Mapping[str, frozenset[str]], documents: list[Counter[str]]) -> set[str]:
    """The words that one language lists and another uses, such as "car" in French and English."""
    if len(lists) < 2:
        return set()
    used = set(ENGLISH_HOMOGRAPHS if "english" in lists else ())
    for present in map(set, documents):
        best, second, *_ = sorted((present & own for own in lists.values()), key=len, reverse=True)
        if len(best) > len(second):
            used |= present - best
    return used


def _as_text(entry: str, tokenizer: Tokenizer) -> list[str]:
    """The tokens that a dictionary's entry would give if it stood in a text."""
    if not tokenizer.finds_words:
        phrase = JOINER.join(entry.split())
        return [phrase] if phrase in tokenizer.phrases else []
    # A tokenizer without a language or a stop list has met only ready-made tokens.
    return tokenizer.runs(entry) if tokenizer.languages or tokenizer.stop_words else []


def _plain(key: str) -> str:
    return "" if key == "text" else key
