"""Words that say nothing about a topic."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import stop_words

from psartm.corpus.lines import read_lines
from psartm.errors import InputError

LEAST_SHARE, FEWEST = 0.1, 8  # A text holds so many of its language's stop words.

# Function words only: nouns such as "system" or "interest" are somebody's topic. The last line
# holds what the tokenizer leaves of contractions.
_ENGLISH = """
an the this that these those some any each every either neither no none all both few many much more
most less least several such other others another own same enough
me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself
she her hers herself it its itself they them their theirs themselves one ones
anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere
somebody someone something somewhere somehow sometimes
who whom whose which what whatever whichever whoever when whenever where wherever why how whether
am is are was were be been being have has had having do does did doing done
can cannot could may might must shall should will would ought get gets got
about above across after against along among amongst around as at before behind below beside
besides between beyond by despite down during except for from in into of off on onto out over per
since through throughout till to toward towards under unlike until up upon via with within without
and but or nor so yet because although though while whereas unless if than then else
not yes also too very quite rather just only even still already again ever never always often
almost perhaps maybe really here there now once well however therefore thus hence moreover
furthermore further nevertheless otherwise instead indeed thereby whereby anyway etc eg ie
ll ve re don doesn didn isn aren wasn weren hasn haven hadn couldn shouldn wouldn mustn ain
"""

ENGLISH = frozenset(_ENGLISH.split())
LANGUAGES = sorted(stop_words.AVAILABLE_LANGUAGES)


def load_stop_words(sources: Iterable[str]) -> frozenset[str]:
    """Each is a language, `none`, or a file."""
    return frozenset(word for source in sources for word in _words(source))


def language_of(words: Counter[str]) -> str:
    """The one whose stop words are most of these. Where none has many, English."""
    counts = {
        name: [words[w] for w in _words(name) if w in words and w[1:].isalpha()]
        for name in LANGUAGES
    }
    best = max(counts, key=lambda name: (sum(counts[name]), name == "english"))
    is_clear = sum(counts[best]) >= LEAST_SHARE * words.total() and len(counts[best]) >= FEWEST
    return best if is_clear else "english"


def _words(source: str) -> frozenset[str]:
    if (name := source.lower()) in ("english", "none"):
        return ENGLISH if name == "english" else frozenset()
    if name in LANGUAGES:  # An entry of several words says nothing of each by itself.
        listed = stop_words.get_stop_words(name)
        return frozenset(word for word in listed if {" ", "-"}.isdisjoint(word))
    if not Path(source).exists():
        raise InputError(
            f"--stop-words {source} is no file and no language. Choose from none, "
            f"{', '.join(LANGUAGES)}."
        )
    return frozenset(word for _, line in read_lines(Path(source)) for word in line.split())
