"""Synonyms and antonyms from WordNet's database files, weighted as by Wu and Palmer (1994).

The weight is 2 depth(the deepest common ancestor) / (depth(s1) + depth(s2)), at its greatest over
the senses that link two words. One root stands above all senses, so adjectives have a weight too.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

from psartm.ingest.graphs.edge_lists import Links
from psartm.util.errors import ConfigError
from psartm.util.lines import line_error, read_lines, without_filler

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# Each regular inflection is written as the word's ending, a colon, and the lemma's ending.
_ENDINGS = {
    "n": "s: ses:s xes:x zes:z ches:ch shes:sh men:man ies:y",
    "v": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "a": "er: est: er:e est:e",
    "r": "",
}

Key = tuple[str, str]  # A part of speech and an offset.


class Sense(NamedTuple):
    """A WordNet synset: the lemmas that have one meaning, and their links to other meanings."""

    lemmas: list[str]
    parents: list[Key]
    antonyms: list[tuple[int, Key, int]]  # Each is our lemma, another sense, and its lemma.


def wordnet_links(folder: Path, words: Sequence[str]) -> Links:
    if not (folder / "data.noun").is_file():
        raise ConfigError(
            f"{folder} has no data.noun. Debian's wordnet-base is in /usr/share/wordnet."
        )
    senses = {key: sense for part in PARTS for key, sense in _senses(folder, part)}
    rows = {part: _rows_by_lemma(folder, part, words) for part in PARTS}
    climbing: set[Key] = set()

    @cache
    def ancestors(key: Key) -> dict[Key, int]:
        """The depth of each ancestor of a sense, including the sense itself."""
        climbing.add(key)
        # In WordNet 3.0 two verbs are each other's parent. The link that closes a cycle is cut.
        parents = [parent for parent in senses[key].parents if parent not in climbing]
        above = {k: depth for parent in parents for k, depth in ancestors(parent).items()}
        climbing.remove(key)
        return above | {key: 1 + max(above.values(), default=1)}

    links: Links = []
    for key, (lemmas, _, antonyms) in senses.items():
        own = [rows[key[0]].get(lemma, ()) for lemma in lemmas]
        links += ((u, v, 1.0) for u, v in combinations(sorted({r for rs in own for r in rs}), 2))
        for ours, other, theirs in antonyms:
            a = ancestors(key)
            b = ancestors(other)
            weight = 2 * max((a[k] for k in a.keys() & b.keys()), default=1) / (a[key] + b[other])
            opposite = rows[other[0]].get(senses[other].lemmas[theirs], ())
            links += ((u, v, weight) for u, v in product(own[ours], opposite))
    return links


def _senses(folder: Path, part: str) -> Iterator[tuple[Key, Sense]]:
    """A line is `offset file type n (lemma id)... m (symbol offset part from-to)... | gloss`."""
    path = folder / f"data.{PARTS[part]}"
    for number, line in without_filler(path, read_lines(path), lambda own: not own[:1].isdecimal()):
        try:
            fields = line.partition("|")[0].split()
            end = 4 + 2 * int(fields[3], 16)
            sense = Sense([word.partition("(")[0].lower() for word in fields[4:end:2]], [], [])
            for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
                symbol, offset, kind, ends = fields[at : at + 4]
                target = kind.replace("s", "a"), offset
                if symbol in ("@", "@i"):
                    sense.parents.append(target)
                elif symbol == "!":
                    sense.antonyms.append((int(ends[:2], 16) - 1, target, int(ends[2:], 16) - 1))
        except (ValueError, IndexError) as error:
            raise line_error(path, number, "this is not a line of WordNet's") from error
        yield (part, fields[0]), sense


def _rows_by_lemma(folder: Path, part: str, words: Sequence[str]) -> dict[str, list[int]]:
    """For each lemma, the words that may be forms of it."""
    lines = (line.split() for _, line in read_lines(folder / f"{PARTS[part]}.exc"))
    irregular = {fields[0]: fields[1:] for fields in lines if fields}
    endings = [rule.split(":") for rule in _ENDINGS[part].split()]
    rows = defaultdict(list)
    for row, word in enumerate(map(str.lower, words)):
        regular = [word.removesuffix(old) + new for old, new in endings if word.endswith(old)]
        for lemma in {word, *irregular.get(word, [stem for stem in regular if len(stem) > 2])}:
            rows[lemma].append(row)
    return rows
