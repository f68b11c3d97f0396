"""What a fitted estimator works out once, and keeps for later calls."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Prepared:
    """Objects that are made on first use. A copy or a pickle is empty, and makes them again."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    def get(self, name: str, make: Callable[[], T], given: object = None) -> T:
        """The object of this name. It is made again if `given` differs from the last time."""
        kept = self._kept.get(name)
        if kept is None or kept[0] != given:
            return self.put(name, make(), given)
        found: T = kept[1]
        return found

    def put(self, name: str, value: T, given: object = None) -> T:
        self._kept[name] = given, value
        return value
