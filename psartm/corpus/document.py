"""A document as readers deliver it."""

import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real

Bag = Mapping[str, float]

# The key of tokens that name no modality. The vocabulary gives them a name.
UNNAMED = ""
# Far above real counts, and low enough that count / p(w | d) stays finite in float32.
MAX_COUNT = 1e12


@dataclass(frozen=True)
class Document:
    bags: Mapping[str, Bag]
    id: str | None = None
    metadata: Mapping[str, object] = field(default_factory=dict)

    def id_at(self, position: int) -> str:
        """Its own id or, lacking one, its number in the input, from 1."""
        return str(position + 1) if self.id is None else self.id


def canonical(token: str) -> str:
    """One spelling for a ready-made token, however its accents were typed."""
    return unicodedata.normalize("NFC", token.strip())


def parse_count(text: str | float) -> float:
    """Raise ValueError, worded for the user, for anything that is not a count."""
    try:
        count = float(text)
    except (ValueError, TypeError, OverflowError):
        count = float("nan")
    if not 0 <= count <= MAX_COUNT:
        raise ValueError(f"a count is a number from 0 to {MAX_COUNT:g}, not {text!r:.40}")
    return count


def bag_of(tokens: object) -> Bag:
    """Counts from one token, a list of tokens, a mapping of tokens to counts, or None."""
    pairs: Iterable[tuple[object, float]]
    if isinstance(tokens, Mapping):
        pairs = ((token, parse_count(count)) for token, count in tokens.items())
    elif isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes):
        pairs = ((token, 1) for token in tokens)
    else:
        pairs = [(tokens, 1)]
    bag: dict[str, float] = {}
    for token, count in pairs:
        if not isinstance(token, str | Real | None):
            raise ValueError(f"a token is a string or a number, not {token!r:.40}")
        # NaN is how data frames spell a missing value. It alone differs from itself.
        if token is not None and token == token and count and (word := canonical(str(token))):
            bag[word] = bag.get(word, 0) + count
    return bag
