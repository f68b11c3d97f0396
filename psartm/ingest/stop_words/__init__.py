"""Words that say nothing about a topic: a list for each language, and the lists that users give.

A language's file holds function words only, since any noun may matter to some user. The files
belong to psartm so that no upgrade of a library can change the words of a corpus.
"""

import re
from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path

from psartm.util.errors import InputError
from psartm.util.lines import read_lines
from psartm.util.messages import warn
from psartm.util.text import folded

_FOLDER = Path(__file__).parent
LANGUAGES = sorted(path.stem for path in _FOLDER.glob("*.txt"))

# Writers often type the second letters in place of the first, so a list holds both spellings.
_VARIANTS = {
    "arabic": ("أإآ", "ااا"),  # noqa: RUF001
    "greek": ("άέήίόύώ", "αεηιουω"),  # Capitals are written without accents.
    "persian": ("یک", "يك"),
    "romanian": ("șț", "şţ"),
    "russian": ("ё", "е"),  # noqa: RUF001
}

# These are content words in English and function words in some other language.
_ENGLISH_HOMOGRAPHS = """
ad ai al ale alt ante aura bag ban bare ben bent bile bin bland cap car care cat col come comment
con contra cos dan den des die dies dig dine dock dog door dos dove eden elk ellen encore end era
eras fins gene go ham hat heel hen hit hoe inn ion jim kim kit mag man med men mere met mind mint
mitt mod non nun os pendant plus pod pot pour pre pro proto pun pure quasi quest sale sam sang sea
sean seas sedan sense sent sim sin sit size solo son soy sub sue sun tale tales tan ten tens tie toe
tom ton vain van volt want war wilt word
"""
ENGLISH_HOMOGRAPHS = frozenset(_ENGLISH_HOMOGRAPHS.split())

# With cleaning these stay whole, so the English list gets them too.
_CONTRACTIONS = """
i'm i've i'll i'd you're you've you'll you'd he'll he'd she'll she'd it'll it'd we're we've we'll
we'd they're they've they'll they'd that'll that'd there'll there'd who're who've who'll who'd
what're what've what'll could've should've would've might've must've ain't aren't can't couldn't
didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't needn't shan't shouldn't wasn't
weren't won't wouldn't e.g i.e
"""
ENGLISH_CONTRACTIONS = frozenset(_CONTRACTIONS.split())

_FILE_NAME = re.compile(r"(?i)^(\.\.?|~)?/\w|.\.(txt|text|csv|tsv|dat|lst|list|gz)$")


@cache
def function_words(language: str) -> frozenset[str]:
    """The list of a language, spelled as the tokenizer spells words."""
    text = folded(" ".join(_lines(_FOLDER / f"{language}.txt")))
    variant = text.translate(str.maketrans(*_VARIANTS.get(language, ("", ""))))
    return frozenset(text.split() + variant.split())


def listed_words(source: str) -> frozenset[str]:
    """The entries of a language's list, of `none`, or of a file. Spaces divide a file's entries."""
    if source.lower() == "none":
        return frozenset()
    if source.lower() in LANGUAGES:
        return function_words(source.lower())
    if not Path(source).exists():
        raise InputError(
            f"--stop-words {source} is no file and no language. Choose from none, "
            f"{', '.join(LANGUAGES)}."
        )
    rows = [line.split() for line in _lines(Path(source))]
    _warn_of_phrases(source, rows)
    return frozenset(word for row in rows for word in row)


def _lines(path: Path) -> list[str]:
    """The lines that are not comments. A comment begins with `# `, so a hashtag is not one."""
    return [line for _, line in read_lines(path) if not line.startswith("# ")]


def _warn_of_phrases(source: str, rows: list[list[str]]) -> None:
    """In a file whose lines are all short, a line of several words may be meant as a phrase."""
    several = [row for row in rows if len(row) > 1 and not row[0].endswith(",")]
    if several and max(map(len, rows)) <= 4:
        warn(
            f"{source} has the line {' '.join(several[0])!r}, and each of these words is dropped "
            f"wherever it occurs. Write {'_'.join(several[0])} to drop only the phrase, or put "
            "each word on its own line."
        )


def lists_and_words(value: object, may_be_words: bool) -> tuple[list[str], list[str]]:
    """Divide the option `stop_words` into the names of lists and the words themselves.

    A path names a list, and so does a string that stands alone, as in scikit-learn. Beside other
    words, `none` is a word too, and so is a word that happens to be the name of a file.
    """
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [str(value)], []
    entries = sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    words = [str(entry) for entry in entries if may_be_words and not _names_a_list(entry)]
    if all(word.lower() == "none" or Path(word).is_file() for word in words):
        return list(map(str, entries)), []
    return [str(entry) for entry in entries if _names_a_list(entry)], words


def _names_a_list(entry: object) -> bool:
    is_file = isinstance(entry, PathLike) or bool(_FILE_NAME.search(str(entry)))
    return is_file or str(entry).lower() in LANGUAGES
