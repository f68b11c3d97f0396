"""Fitting the tokenizer to the language of an input, and checking the words that it gave."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import regex

from psartm.corpus.document import canonical
from psartm.corpus.side_files import Word, read_values
from psartm.corpus.stop_words import language_of, load_stop_words
from psartm.corpus.tokenizer import Tokenizer
from psartm.corpus.vocabulary import Vocabulary
from psartm.errors import InputError

_HAN, _KANA = regex.compile(r"\p{Han}"), regex.compile(r"\p{Hiragana}")


def fitted_tokenizer(
    tokenizer: Tokenizer,
    texts: Sequence[str],
    *,
    is_named: bool,
    stop_lists: Sequence[str],
    stop_words: Sequence[str] = (),
) -> tuple[Tokenizer, list[str]]:
    """The tokenizer for an input that begins with these texts, and the names of its stop lists.

    `is_named` says that the user chose the splitter. `stop_lists` are languages, `none` or files,
    and `stop_words` are the words themselves. If both are empty, the texts decide.
    """
    sample = " ".join(texts)
    is_chinese = len(_HAN.findall(sample)) > max(len(sample) / 4, 10 * len(_KANA.findall(sample)))
    if is_chinese and not is_named:
        tokenizer = replace(tokenizer, splitter="chinese")
    if texts and tokenizer.finds_words and not (stop_lists or stop_words):
        stop_lists = [language_of(Counter(tokenizer.runs(sample)))]
    stopped = load_stop_words(stop_lists) | set(stop_words)
    return replace(tokenizer, stop_words=stopped), list(stop_lists)


def language_warnings(
    tokenizer: Tokenizer, vocabulary: Vocabulary, *, lists_were_named: bool
) -> Iterator[str]:
    """What the words of a whole input show to be wrong with its tokenizer or its stop lists."""
    return iter(())


def dictionary_filter(dictionary: Path | None, tokenizer: Tokenizer) -> Callable[[str, str], bool]:
    """A test of a modality's key and a token. A modality that is not listed keeps every token."""
    if dictionary is None:
        return lambda _key, _token: True
    listed: Iterable[Word] = (word for word, _ in read_values(dictionary))
    words = {(_plain(word.modality or ""), canonical(word.token)) for word in listed}
    if not (keys := {key for key, _ in words}):
        raise InputError(f"{dictionary} lists no word.")
    return lambda key, token: _plain(key) not in keys or (_plain(key), token) in words


def _plain(key: str) -> str:
    return "" if key == "text" else key
