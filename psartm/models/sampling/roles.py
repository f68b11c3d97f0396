"""Finding the modality that holds the authors or the labels."""

from psartm.models.base import Setup
from psartm.util.errors import ConfigError


def modality_of(setup: Setup, role: str) -> int:
    """The index of the modality that has the role "authors" or "labels"."""
    vocabulary = setup.corpus.vocabulary
    key = f"model.{role}"
    others = [
        name
        for name in vocabulary.input_modalities[1:]
        if name not in setup.corpus.reading["roles"].values()
    ]
    name = getattr(setup.model, role) or setup.corpus.reading["roles"].get(role)
    name = name or (others[0] if len(others) == 1 else role if role in others else None)
    if name is None or not (index := vocabulary.index_of(name, key)):
        raise ConfigError(
            f"This family needs {role}. Import with --{role[:-1]}-field, or name their modality "
            f"in {key}. The modalities present are: {', '.join(vocabulary.input_modalities)}."
        )
    return index
