"""The shell command that repeats a model's steps."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path
from typing import Any

from psartm.analysis.description.files import FileFinder
from psartm.ingest.stop_words import LANGUAGES
from psartm.models.families import FAMILIES
from psartm.regularizers import regularizer
from psartm.scores import score
from psartm.storage.lineage import Changes, Edit, NamedFile, Origin, Step, Training, own_version
from psartm.storage.model import ModelHead
from psartm.storage.stored_settings import Settings, exists, value_at, with_values
from psartm.training.config import completed, retired_settings
from psartm.training.lineage import chosen_settings
from psartm.util.input_options import IMPORT_KEYS, LIMITS, flag
from psartm.util.shell import as_assignment, option_words, shell_line

# These settings have flags of their own. `update` has only the last.
_FLAGS = {
    "model.family": "--family",
    "model.method": "--method",
    "model.n_topics": "--topics",
    "train.seed": "--seed",
    "train.passes": "--passes",
}


class Command:
    """A line for each step, and notes on whatever the lines need or cannot repeat.

    The last line writes the run folder `output`. No line writes to a path that exists.
    """

    def __init__(self, model: ModelHead, finder: FileFinder) -> None:
        steps = model.steps
        sources = model.vocabulary.sources
        self._again = option_words("--again", len(set(sources)) < len(sources))
        self._finder = finder
        self._notes: list[str] = []
        self._missing: dict[NamedFile, Path] = {}  # Where the user is asked to put each.
        self.output = _unused_name()
        outputs = [*(f"{self.output}-{n}" for n in range(1, len(steps))), self.output]
        lines: list[list[str]] = []
        n_later = sum(isinstance(step, Training) for step in steps)
        for number, (step, output) in enumerate(zip(steps, outputs, strict=True)):
            before = (steps[number - 1], outputs[number - 1]) if number else None
            if isinstance(step, Training):
                n_later -= 1
                lines += self._training(step, before, output, n_later)
            else:
                lines.append(["edit", outputs[number - 1], "-o", output, *_edit(step.changes)])
                self._note_split(step, steps[:number])
        self.text = " &&\n".join(shell_line(["psartm", *words]) for words in lines)
        for version in sorted({step.version or "0.1.0" for step in steps} - {own_version()}):
            self._notes.append(
                f"This is psartm {own_version()}. It may give other bits than {version} did."
            )

    @property
    def notes(self) -> list[str]:
        missing = [
            f"The command needs {path}, which is not here"
            + (f" with the SHA-256 {file.sha256}." if file.sha256 else ".")
            for file, path in self._missing.items()
        ]
        return list(dict.fromkeys([*missing, *self._notes]))

    def _training(
        self, step: Training, before: tuple[Step, str] | None, output: str, n_later: int
    ) -> Iterator[list[str]]:
        origin = self._repeatable(step)
        has_input = origin and all(map(self._finder.find, _files(origin)))
        corpus = None if has_input else self._finder.corpus_of(step, n_later)
        if origin and corpus:
            self._note_import(origin)
        elif origin and origin.is_update and before:
            settings = self._settings(step, before[0])
            yield ["update", before[1], *self._input(origin), *self._again, "-o", output, *settings]
            return

        if corpus or not origin:
            source = [_argument(corpus or self._absent_corpus(step, output))]
        elif origin.seed or origin.inputs[0].name.lower().endswith((".h5", ".hdf5")):
            source = [f"{output}.h5"]  # `train` would not import a corpus file again.
            yield [
                "import",
                *self._input(origin),
                *option_words("--seed", origin.seed),
                "-o",
                *source,
            ]
        else:
            source = self._input(origin)
        previous = f"{before[1]}/model.h5" if before else None
        yield ["train", *source, "-o", output, *self._settings(step, previous=previous)]

    def _repeatable(self, step: Training) -> Origin | None:
        """The corpus's origin, if a command can import it again."""
        origin = step.origin
        if origin and origin.from_program:
            given = " and the ".join(origin.from_program)
            self._notes.append(f"A program gave the {given}, so no command can repeat the import.")
            return None
        return origin if origin and origin.inputs and origin.is_update <= step.is_update else None

    def _note_split(self, step: Edit, earlier: Sequence[Step]) -> None:
        corpora = [own.corpus for own in earlier if isinstance(own, Training)]
        if step.changes.split and step.corpora != [own and own.fingerprint for own in corpora]:
            self._notes.append(
                "A split did not read exactly the corpora of the run, as the command does. "
                "So the command may give other halves."
            )

    def _note_import(self, origin: Origin) -> None:
        absent = [file for file in _files(origin) if not self._finder.find(file)]
        is_known = all(file.sha256 for file in absent)
        cause = "has changed or is not here" if is_known else "has no digest to be known by"
        names = ", ".join(file.name for file in absent)
        words = _input(origin, lambda file: file.name) + option_words("--seed", origin.seed or None)
        self._notes.append(
            f"The command starts from the corpus file, because {names} {cause}. "
            f"The input was: {shell_line(words)}"
        )

    def _absent_corpus(self, step: Training, output: str) -> Path:
        path = Path(f"corpus{output.removeprefix(self.output)}.h5")
        fingerprint = f", whose fingerprint is {step.corpus.fingerprint}" if step.corpus else ""
        self._notes.append(
            f"The command needs the corpus file as {path}{fingerprint}. A run folder knows its "
            "corpus, and a model file does not."
        )
        return path

    def _input(self, origin: Origin) -> list[str]:
        self._note_code(origin.files.get("tokenizer", []))
        return _input(origin, self._path)

    def _note_code(self, files: list[NamedFile]) -> None:
        self._notes += (f"The command runs the Python code in {self._path(own)}." for own in files)

    def _settings(
        self, step: Training, updated: Step | None = None, previous: str | None = None
    ) -> list[str]:
        """The options for the settings of `train`, or those that `update` must change."""
        settings = completed(step.settings)
        chosen = chosen_settings(step, updated)
        paths = {
            key: self._path(file)
            for key, file in self._finder.files_of(step).items()
            if key != "model.previous" or not (previous or updated)
        }
        settings = with_values(settings, paths | ({"model.previous": previous} if previous else {}))
        values = self._usual(settings) if not updated else {}
        values |= {key: value_at(settings, key) for key in chosen} | self._length(step)
        if settings["train"]["schedule"] == "async":
            self._notes.append("The schedule `async` gives other bits each time.")
        if step.plugins:
            values["plugins"] = list(map(self._path, step.plugins))
            self._note_code(step.plugins)
        words = []
        for key, value in values.items():
            if key in retired_settings(settings):
                self._notes.append(
                    f"The training had {as_assignment(key, value)}, which a new one cannot have. "
                    "So the command gives other bits."
                )
            elif value is None:
                self._notes.append(f"An update unset {key}, which no command can repeat.")
            elif key in _FLAGS and (not updated or key == "train.passes"):
                words += option_words(_FLAGS[key], value)
            elif key in ("regularizer", "score"):
                tables = [self._hook(key, table, step) for table in value]
                words += "--set", as_assignment(key, tables)
            else:
                words += "--set", as_assignment(key, value)
        return words

    def _usual(self, settings: Settings) -> dict[str, Any]:
        """A reader wants to see these even if they have their default values."""
        family = FAMILIES.get(settings["model"]["family"])
        keys = ["model.n_topics", "train.seed"]
        if family and family.has_label_topics:
            keys.remove("model.n_topics")
        return {key: value_at(settings, key) for key in keys}

    def _length(self, step: Training) -> dict[str, int]:
        """The number of passes, if the settings alone would give another."""
        if step.ending != "":
            return {}
        if "minibatch" in step.settings["model"]:
            self._notes.append(f"The stream was stopped after {step.passes:,} minibatches.")
            return {}
        return {"train.passes": step.passes}

    def _hook(self, kind: str, table: dict[str, Any], step: Training) -> dict[str, Any]:
        """A regularizer's or a score's table, without its default values."""
        known = {"regularizer": regularizer, "score": score}[kind].get(table["name"])
        if known is None or not known.__module__.startswith("psartm."):
            if not step.plugins:
                self._notes.append(
                    f"The {kind} {table['name']} is not a part of psartm. Add the file that "
                    """defines it with --set 'plugins=["FILE.py"]'."""
                )
            return table
        defaults = {key: field.default for key, field in known.model_fields.items()}
        return {key: value for key, value in table.items() if value != defaults.get(key)}

    def _path(self, file: NamedFile) -> str:
        if found := self._finder.find(file):
            return _argument(found)
        if file not in self._missing:
            # Two different files may have one name, and one that is here is not the right one.
            name = Path(file.name).name
            taken = self._missing.values()
            places = chain([Path(name)], (Path(str(number), name) for number in count(2)))
            self._missing[file] = next(
                path for path in places if path not in taken and not exists(path)
            )
        return _argument(self._missing[file])


def _unused_name() -> str:
    """A name for the run, such that nothing in the working folder begins with it."""
    names = (f"repeat{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if not any(Path().glob(f"{name}*")))


def _files(origin: Origin) -> list[NamedFile]:
    return [*origin.inputs, *(file for own in origin.files.values() for file in own)]


def _input(origin: Origin, path_of: Callable[[NamedFile], str]) -> list[str]:
    """The inputs, and the options that say how to read them."""
    words = ["-" if file.name == "-" else path_of(file) for file in origin.inputs]
    paths = {key: list(map(path_of, files)) for key, files in origin.files.items()}
    for key in IMPORT_KEYS:
        value = origin.options.get(key, [])
        files = paths.get(key, [])
        if key == "tokenizer" and files:
            value = f"{files[0]}:{value}"
            files = []
        elif key in LIMITS:
            value = [f"{name}={n}" if name else n for name, n in dict(value).items()]
        words += option_words(flag(key), value) + option_words(flag(key), files)
    return words


def _edit(changes: Changes) -> list[str]:
    return [
        *option_words("--name", [f"{topic}={name}" for topic, name in changes.names.items()]),
        *option_words("--merge", [",".join(map(str, group)) for group in changes.merge]),
        *option_words("--split", changes.split),
        *option_words("--drop", changes.drop),
        *option_words("--drop-word", changes.drop_words),
        *option_words("--reduce", changes.reduce),
    ]


def _argument(path: Path) -> str:
    """A path that cannot be taken for an option, or for the name of a built-in list."""
    text = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    is_ambiguous = text.startswith(("-", "~")) or text.lower() in ("none", "frequency", *LANGUAGES)
    return f"./{text}" if is_ambiguous else text
