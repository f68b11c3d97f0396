"""Randomness that is a function of its keys, and so of no rank, thread or library version."""

from hashlib import blake2b


def keyed_hash(*keys: int | str) -> int:
    """63 well-mixed bits, so that the result fits a signed integer."""
    message = "\0".join(map(str, keys)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(message, digest_size=8).digest(), "little") >> 1


def keyed_order(size: int, *keys: int | str) -> list[int]:
    """A permutation of range(size)."""
    return sorted(range(size), key=lambda item: keyed_hash(*keys, item))
