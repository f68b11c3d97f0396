"""Which of the documents' fields an export writes. An input may have private columns."""

from collections.abc import Collection, Iterable, Sequence

from psartm.ingest.sheets.table import column_key
from psartm.storage.lineage import Training
from psartm.storage.model import Model
from psartm.util.errors import InputError
from psartm.util.options import unknown


def named_fields(model: Model, date_field: str | None) -> set[str]:
    """The fields that an option has named as the dates, the labels, the authors or other tags."""
    names = set(model.reading["roles"].values())
    if date_field:
        names.add(date_field)
    for step in model.steps:
        if isinstance(step, Training) and step.origin:
            names.update(step.origin.options.get("modality", ()))
    return names


class FieldChoice:
    """Lets some fields pass, and remembers the names of all that it has seen."""

    def __init__(self, named: Collection[str] = (), asked: Sequence[str] = ()) -> None:
        """The documents may lack a `named` field, but must have each that was `asked` for."""
        self._named = named
        self._asked = {column_key(name): name for name in asked}
        self._seen: dict[str, None] = {}

    @property
    def is_empty(self) -> bool:
        return not (self._named or self._asked)

    @property
    def left_out(self) -> list[str]:
        return [name for name in self._seen if not self.is_chosen(name)]

    def note(self, names: Iterable[str]) -> None:
        self._seen |= dict.fromkeys(names)

    def check_found(self) -> None:
        """Call this after the last document, which may be the only one to have a field."""
        found = set(map(column_key, self._seen))
        for key, name in self._asked.items():
            if key in found:
                continue
            if self._seen:
                cause = unknown("field", name, self._seen)
            else:
                cause = f"The documents have no field {name!r}"
            raise InputError(f"{cause}. --field takes any column but those of the id and the text.")

    def is_chosen(self, name: str) -> bool:
        return name in self._named or column_key(name) in self._asked
