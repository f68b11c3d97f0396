"""What a user can say about the input. The command line and the estimators share these."""

from pathlib import Path
from typing import Any

from pydantic import field_validator

from psartm.ingest.census import Filters
from psartm.ingest.numeric_dates import UNITS
from psartm.ingest.readers import READERS
from psartm.ingest.stop_entries import entries_of
from psartm.util.errors import InputError
from psartm.util.options import Options, option

_OWN = "Also MODALITY=VALUE."


def _typed(metavar: str, meaning: str, **limits: Any) -> Any:
    return option(None, meaning, title=metavar, **limits)


class ReadOptions(Options):
    """For new documents, each defaults to what the model was imported with."""

    format: str | None = _typed("F", f"{', '.join(READERS)}. By default the name tells.")
    vocab: Path | None = _typed("FILE", "The words, for a format that holds their numbers.")
    encoding: str | None = _typed("NAME", "Of the input, such as cp1251. By default UTF-8.")
    sheet: str | None = _typed("NAME", "The sheet of a workbook, if several hold a table.")
    no_header: bool = option(False, "The table has no header. Its columns are 1, 2, 3...")
    text_field: list[str] | None = _typed("NAME", "The column with the text; may be repeated.")
    id_field: str | None = _typed("NAME", "The column with the id.")
    date_field: str | None = _typed("NAME", "The column with the date.")
    date_format: str | None = _typed(
        "LAYOUT", f"Such as %d/%m/%Y, or the unit of numbers: {', '.join(UNITS)}."
    )
    separator: str | None = _typed(
        "TEXT", "Of the tags in a cell. By default ; and |.", min_length=1
    )
    tokenizer: str | None = _typed("NAME", "words, chinese, japanese, spaces, or FILE.py:FUNCTION.")

    @field_validator(
        "text_field", "modality", "min_df", "max_df", "max_words",
        mode="before",
        check_fields=False,
    )  # fmt: skip
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return [f"{modality}={limit}" for modality, limit in value.items()]
        listed = value if isinstance(value, list | tuple | None) else [value]
        return list(map(str, listed)) if listed else None

    @field_validator(
        "id_field",
        "date_field",
        "label_field",
        "author_field",
        "sheet",
        mode="before",
        check_fields=False,
    )
    @classmethod
    def _as_name(cls, value: Any) -> Any:
        """A program may give a column's number as a number."""
        return str(value) if type(value) is int else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode("utf-8" if name is None else name)
        except (LookupError, ValueError):
            examples = "utf-8, utf-16, cp1252, cp1251 or gb18030"
            raise ValueError(
                f"{name!r} is unknown. Give --encoding a name such as {examples}"
            ) from None
        return name


class UpdateOptions(ReadOptions):
    min_df: list[str] | None = _typed("N", f"Keep words in at least N documents. {_OWN}")
    max_df: list[str] | None = _typed("SHARE", f"And in at most this share of them. {_OWN}")
    max_words: list[str] | None = _typed("N", f"Keep the N most frequent words. {_OWN}")
    dictionary: Path | None = _typed("FILE", "Keep only its words: a list, or BigARTM's.")
    batch_size: int | None = _typed("N", "Documents per batch; by default about 1000.", ge=1)
    keep_order: bool = option(False, "Do not shuffle.")

    def filters(self) -> dict[str, Filters]:
        """By modality. Those under "" hold for the others, and wherever a modality sets none."""
        limits: dict[str, dict[str, Any]] = {"": {}}
        for name, kind in ("min_df", int), ("max_df", float), ("max_words", int):
            for text in getattr(self, name) or ():
                modality, _, value = text.rpartition("=")
                try:
                    limits.setdefault(modality, {})[name] = kind(value)
                except ValueError:
                    raise InputError(
                        f"{flag(name)} takes a number, or MODALITY=NUMBER, not {text!r}."
                    ) from None
        return {modality: Filters(**limits[""] | own) for modality, own in limits.items()}


class IntakeOptions(UpdateOptions):
    label_field: str | None = _typed("NAME", "The column with the labels.")
    author_field: str | None = _typed("NAME", "The column with the authors.")
    modality: list[str] | None = _typed("FIELD", "A column of other tags; may be repeated.")
    stop_words: list[str] | None = _typed("LIST", "A language, none, or a file; may be repeated.")
    phrases: bool = option(False, "Join frequent phrases, such as new_york.")
    word_order: bool = option(False, "Keep the order of words too.")

    @field_validator("stop_words", mode="wrap")
    @classmethod
    def _as_entries(cls, value: Any, _: Any) -> list[str] | None:
        return None if value is None else entries_of(value) or None


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
