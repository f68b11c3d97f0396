"""Random numbers that depend only on their keys, and never on a rank, a thread or a library."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np


def keyed_hash(*keys: int | str) -> int:
    """A hash of the keys. It has 63 bits, so that it fits a signed integer."""
    return int.from_bytes(blake2b(_message(keys), digest_size=8).digest(), "little") >> 1


def keyed_hashes(keys: Sequence[int | str], items: Iterable[int]) -> np.ndarray:
    """`keyed_hash(*keys, item)` for each item, as int64."""
    start = blake2b(_message([*keys, ""]), digest_size=8)
    digests = []
    for item in items:
        own = start.copy()
        own.update(b"%d" % item)
        digests.append(own.digest())
    return (np.frombuffer(b"".join(digests), "<u8") >> 1).astype(np.int64)


def text_hashes(texts: Iterable[str]) -> np.ndarray:
    """`keyed_hash(text)` for each text, as int64."""
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    digests = b"".join([blake2b(own, digest_size=8).digest() for own in encoded])
    return (np.frombuffer(digests, "<u8") >> 1).astype(np.int64)


def keyed_order(size: int, *keys: int | str) -> list[int]:
    """A random permutation of range(size), which the keys decide."""
    return np.argsort(keyed_hashes(keys, range(size)), kind="stable").tolist()


def _message(keys: Iterable[int | str]) -> bytes:
    return "\0".join(map(str, keys)).encode(errors="surrogatepass")
