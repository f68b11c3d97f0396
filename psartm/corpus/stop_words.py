"""Words that say nothing about a topic."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import stop_words

from psartm.corpus.lines import read_lines
from psartm.errors import InputError

LEAST_SHARE, FEWEST = 0.04, 8  # A text holds so many of its language's stop words.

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

# The library's list has only single characters, which are no words anyway.
_CHINESE = """
我们 你们 他们 她们 它们 咱们 自己 大家 这个 那个 这些 那些 这样 那样 这里 那里 这种 那么 这么
什么 怎么 如何 哪里 为什么 一个 一些 一种 所有 其他 其中 各种 许多 任何 没有 不是 就是 还是 只是
可以 可能 应该 能够 已经 正在 曾经 现在 非常 十分 更加 比较 一直 仍然 因为 所以 因此 但是 可是
然而 而且 并且 以及 或者 如果 虽然 即使 由于 于是 从而 然后 不过 不仅 同时 此外 对于 关于 通过
根据 为了 作为 之间 之后 之前 以后 以上
"""

ENGLISH = frozenset(_ENGLISH.split())
_OWN = {"english": ENGLISH, "chinese": frozenset(_CHINESE.split()), "none": frozenset[str]()}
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
    if (name := source.lower()) in _OWN:
        return _OWN[name]
    if name in LANGUAGES:  # An entry of several words says nothing of each by itself.
        listed = stop_words.get_stop_words(name)
        return frozenset(word for word in listed if {" ", "-"}.isdisjoint(word))
    if not Path(source).exists():
        raise InputError(
            f"--stop-words {source} is no file and no language. Choose from none, "
            f"{', '.join(LANGUAGES)}."
        )
    return frozenset(word for _, line in read_lines(Path(source)) for word in line.split())
