"""Tags that differ so little that one is probably a slip of the hand."""

import unicodedata
from collections.abc import Iterable, Iterator

from psartm.storage.vocabulary import Vocabulary


def spelling_warnings(vocabulary: Vocabulary, modalities: Iterable[str]) -> Iterator[str]:
    """The tags are not merged, since `us` and `US` may well be two."""
    for name in filter(vocabulary.modalities.__contains__, modalities):
        seen: dict[str, str] = {}
        for tag in vocabulary.tokens[vocabulary.span(name)]:
            first = seen.setdefault(unicodedata.normalize("NFKC", tag).casefold().rstrip("."), tag)
            if first != tag:
                yield (
                    f"The field {name!r} holds both {first!r:.60} and {tag!r:.60}, which count as "
                    "two tags. If they are one, spell them alike."
                )
                break
