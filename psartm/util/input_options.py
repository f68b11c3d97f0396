"""What a user can say about an input. The command line and the estimators share these options.

The module lies below `psartm.ingest`, so that `psartm train` can check its options and use a
corpus file without importing any reader.
"""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveInt, field_validator

from psartm.util.errors import ConfigError, InputError
from psartm.util.hdf5_kinds import matrix_format
from psartm.util.options import Options, option, unknown

LabelType = Literal["str", "int", "float", "bool"]

FORMATS = [
    *("text", "folder", "csv", "tsv", "xlsx", "parquet", "arrow", "json", "jsonl"),
    *("ris", "pubmed", "wos", "bibtex"),
    *("vw", "uci", "ldac", "mm", "h5ad", "10x", "batches", "corpus"),
]
DATE_UNITS = "excel", "s", "ms", "us", "ns"
LIMITS = "min_df", "max_df", "max_words"

# A corpus and its models store these options, in this order.
_STORED = (
    "no_header", "text_fields", "id_field", "date_field", "date_format", "roles", "label_type",
    "spellings", "separator", "word_order", "earliest_year",
)  # fmt: skip
_STORED_IF_GIVEN = "vector_field", "layer", "word_field", "feature_type"
_BY_MODALITY = "MODALITY=VALUE sets it for one modality."


class InputOptions(Options):
    """How to read documents, and how to build a corpus of them.

    `of` checks what a user has given. `for_import` or `for_model` then completes the options, and
    the readers get that result.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)  # A column's name may be its number.

    format: str | None = option(
        None, f"{', '.join(FORMATS)}. By default the file's name decides.", title="F"
    )
    vocab: Path | None = option(None, "The words, if the input holds word numbers.", title="FILE")
    # The encoding is None for a file that --encoding does not apply to. Such a file is UTF-8.
    encoding: str | None = option("utf-8", "Such as cp1251. The default is UTF-8.", title="NAME")
    sheet: str | None = option(None, "The sheet to read, if several hold a table.", title="NAME")
    no_header: bool = option(False, "The table has no header. Its columns are 1, 2, 3...")
    text_field: tuple[str, ...] = option(
        ("text",), "The column with the text; may be repeated.", title="NAME"
    )
    id_field: str = option("id", "The column with the id.", title="NAME")
    date_field: str | None = option(None, "The column with the date.", title="NAME")
    date_format: str | None = option(
        None, f"Such as %d/%m/%Y, or the unit of numbers: {', '.join(DATE_UNITS)}.", title="LAYOUT"
    )
    earliest_year: int | None = option(
        None, "Two-digit years lie in the 100 years from this one.", title="YEAR", ge=1000, le=9900
    )
    separator: str | None = option(
        None, "What divides the tags in a cell. The default is ; and |.", title="TEXT", min_length=1
    )
    tokenizer: str | None = option(
        None, "words, chinese, japanese, spaces, or FILE.py:FUNCTION.", title="NAME"
    )
    vector_field: str | None = option(
        None, "The column with each document's embedding.", title="NAME", min_length=1
    )
    embed: str | None = option(
        None,
        "Embed the texts with this model: a hub name or a folder.",
        title="MODEL",
        min_length=1,
    )
    layer: str | None = option(
        None, "Where an AnnData has its counts: X, raw or a layer.", title="NAME", min_length=1
    )
    word_field: str | None = option(
        None, "The column of var that names the features, such as gene_ids.", title="NAME"
    )
    feature_type: tuple[str, ...] = option(
        (), "The features to read, by default Gene Expression; may be repeated.", title="TYPE"
    )

    # Each limit is given by modality. The value under "" holds for the modalities without one.
    min_df: dict[str, PositiveInt] = option(
        {}, f"Keep the words that are in at least N documents. {_BY_MODALITY}", title="N"
    )
    max_df: dict[str, float] = option(
        {}, f"Keep the words in at most this share of the documents. {_BY_MODALITY}", title="SHARE"
    )
    max_words: dict[str, PositiveInt] = option(
        {}, f"Keep the N most frequent words. {_BY_MODALITY}", title="N"
    )
    dictionary: Path | None = option(
        None, "Keep only the words in this list or BigARTM dictionary.", title="FILE"
    )
    batch_size: int | None = option(
        None, "Documents per batch. The default is about 1000.", title="N", ge=1
    )
    keep_order: bool = option(False, "Do not shuffle the documents.")

    label_field: str | None = option(None, "The column with the labels.", title="NAME")
    author_field: str | None = option(None, "The column with the authors.", title="NAME")
    modality: tuple[str, ...] = option(
        (), "A column of other tags; may be repeated.", title="FIELD"
    )
    stop_words: Any = option((), "A language, none, or a file; may be repeated.", title="LIST")
    phrases: bool = option(False, "Join frequent phrases, such as new_york.")
    no_cleaning: bool = option(False, "Keep markup, URLs, quotes, shared passages and copies.")
    keep_quotes: bool = option(False, "Clean the texts, but keep what replies quote.")
    word_order: bool = option(False, "Keep the order of the words too.")

    # psartm sets the remaining fields itself.
    modality_fields: tuple[str, ...] = ()  # Each of these fields is read as a modality.
    required_fields: tuple[str, ...] = ()  # The user has just named these, so they must exist.
    required_of_matrix: tuple[str, ...] = ()  # Likewise a layer, a word field or feature types.
    label_type: LabelType = "str"  # The Python type of the labels, before they became tokens.
    # By modality, the label that a program gave for each token, where the two differ.
    spellings: Mapping[str, Mapping[str, str]] = Field(default_factory=dict)
    is_update: bool = False  # Whether the documents extend a model's vocabulary.
    has_given_vectors: bool = False  # Whether a program gives vectors beside the documents.
    vector_size: int | None = None  # The length that a vector must have, if that is known.
    landmarks: str = ""  # The digest of the landmarks among which the documents are placed.

    @field_validator("text_field", "modality", "feature_type", mode="before")
    @classmethod
    def _names(cls, value: Any) -> list[str]:
        return list(map(str, value if isinstance(value, list | tuple) else [value]))

    @field_validator("embed", mode="before")
    @classmethod
    def _name_or_folder(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @field_validator(*LIMITS, mode="before")
    @classmethod
    def _by_modality(cls, value: Any) -> Any:
        """A limit is a mapping, a number, MODALITY=NUMBER, or a list of the last two."""
        if isinstance(value, Mapping):
            return value
        listed = value if isinstance(value, list | tuple) else [value]
        return dict(n.rpartition("=")[::2] if isinstance(n, str) else ("", n) for n in listed)

    @field_validator("max_df")
    @classmethod
    def _shares(cls, limits: dict[str, float]) -> dict[str, float]:
        if wrong := [share for share in limits.values() if not 0 < share <= 1]:
            raise ValueError(f"give a share above 0 and up to 1, not {wrong[0]}")
        return limits

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            examples = "utf-8, utf-16, cp1252, cp1251 or gb18030"
            raise ValueError(
                f"{name!r} is unknown. Give --encoding a name such as {examples}"
            ) from None
        return name

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Check a user's options. None, False and an empty list mean that one is not given."""
        for key in sorted(values.keys() - set(IMPORT_KEYS)):
            raise ConfigError(f"{unknown('key', key, IMPORT_KEYS)}.")
        unset = None | bool | list | tuple | set
        return cls.checked({k: v for k, v in values.items() if not isinstance(v, unset) or v})

    def given(self, keys: Collection[str]) -> dict[str, Any]:
        """Those of these options that the user has given. Ask before the options are completed."""
        return {key: getattr(self, key) for key in keys if key in self.model_fields_set}

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)

    @property
    def roles(self) -> dict[str, str]:
        """The fields that hold the "labels" and the "authors", if there are any."""
        fields = {"labels": self.label_field, "authors": self.author_field}
        return {role: name for role, name in fields.items() if name}

    @property
    def tag_fields(self) -> tuple[str, ...]:
        """The modalities that the user has named as labels, authors or other tags."""
        return tuple(dict.fromkeys([*self.roles.values(), *self.modality]))

    @property
    def dotted_fields(self) -> list[str]:
        """The named fields that may lie within others."""
        single = self.id_field, self.date_field, self.vector_field
        return [
            name
            for name in (*self.text_field, *self.modality_fields, *single)
            if name and "." in name
        ]

    @property
    def needs_vector_field(self) -> bool:
        """Whether the user has just named a field of vectors, so that some must be there."""
        return self.vector_field in self.required_fields

    def may_drop(self, modality: str) -> bool:
        """Whether the corpus may lack some tags of a modality. An update keeps earlier bans."""
        is_limited = any(name in getattr(self, key) for key in LIMITS for name in ("", modality))
        return is_limited or self.is_update or self.dictionary is not None

    def is_corpus(self, paths: Sequence[Path]) -> bool:
        """Whether the input is one corpus file that no option changes, and so needs no import."""
        if len(paths) != 1 or not paths[0].is_file() or self.given(IMPORT_KEYS).keys() - {"format"}:
            return False
        has_its_name = not {"h5", "hdf5"}.isdisjoint(paths[0].name.lower().split("."))
        if self.format:
            return self.format == "corpus"
        return has_its_name and not matrix_format(paths[0])

    def for_import(self) -> Self:
        """Complete the options for a new corpus."""
        if self.vector_field in (*self.text_field, *self.tag_fields, self.id_field):
            raise InputError(f"--vector-field names {self.vector_field!r}, which has another use.")
        required = (*self.tag_fields, *filter(None, [self.vector_field]))
        base = self.changed(modality_fields=self.tag_fields, required_fields=required)
        return base._with(self.given(IMPORT_KEYS))

    def for_model(
        self, stored: Mapping[str, Any], modalities: Sequence[str], keys: Collection[str]
    ) -> Self:
        """Complete the options for new documents, from those that a model has stored.

        Only the user's options among `keys` apply. Each of `modalities` is read from the field of
        its name. Unknown stored keys are ignored, so that a file cannot name another file to read.
        """
        known = {key: stored[key] for key in (*_STORED, *_STORED_IF_GIVEN) if key in stored}
        roles = known.pop("roles", {})
        text = tuple(known.pop("text_fields", ["text"]))
        base = type(self)().changed(
            **known | {"word_order": False},  # Only an update needs the order of the words.
            text_field=text,
            label_field=roles.get("labels"),
            author_field=roles.get("authors"),
            modality_fields=tuple(name for name in modalities if name not in text),
            has_given_vectors=self.has_given_vectors,
        )
        return base._with(self.given(keys))

    def to_json(self) -> dict[str, Any]:
        """The options that a corpus passes on to its models, for reading new documents."""
        stored = {key: getattr(self, key.replace("_fields", "_field")) for key in _STORED}
        return stored | {key: getattr(self, key) for key in _STORED_IF_GIVEN if getattr(self, key)}

    def _with(self, given: dict[str, Any]) -> Self:
        if "vector_field" in given and "embed" in given:
            raise InputError("Give either --vector-field or --embed.")
        base = self
        if not all(name.strip().isdecimal() for name in given.get("text_field", ())):
            if "no_header" in given:
                raise InputError("With --no-header, --text-field is a column's number, from 1.")
            if self.no_header:  # The new columns have names, so the old numbers mean nothing.
                base = self.changed(
                    no_header=False,
                    id_field="id",
                    date_field=None,
                    date_format=None,
                    vector_field=None,
                )
        named = [given[key] for key in ("id_field", "date_field") if key in given]
        # New documents may lack the model's own field of vectors, even if a program names it again.
        if given.get("vector_field", self.vector_field) != self.vector_field:
            named.append(given["vector_field"])
        of_matrix = [given[key] for key in ("layer", "word_field") if key in given]
        options = base.changed(
            **given,
            required_fields=(*self.required_fields, *named),
            required_of_matrix=(*of_matrix, *given.get("feature_type", ())),
        )
        for key in "date_format", "earliest_year":
            if key in given and not options.date_field:
                raise InputError(f"{flag(key)} needs --date-field.")
        return options


# An import takes all options. An update takes those before `label_field`, since the others are
# part of the model by then. A command that only applies a model takes those before `min_df`.
IMPORT_KEYS = [key for key, field in InputOptions.model_fields.items() if field.description]
UPDATE_KEYS = IMPORT_KEYS[: IMPORT_KEYS.index("label_field")]
READ_KEYS = IMPORT_KEYS[: IMPORT_KEYS.index("min_df")]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
