"""Random numbers that depend only on their keys, and never on a rank, a thread or a library."""

from hashlib import blake2b


def keyed_hash(*keys: int | str) -> int:
    """A hash of the keys. It has 63 bits, so that it fits a signed integer."""
    message = "\0".join(map(str, keys)).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(message, digest_size=8).digest(), "little") >> 1


def keyed_order(size: int, *keys: int | str) -> list[int]:
    """A random permutation of range(size), which the keys decide."""
    return sorted(range(size), key=lambda item: keyed_hash(*keys, item))
