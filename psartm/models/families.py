"""The families, by name. An entry here is all that the settings, commands and tests need."""

from collections.abc import Callable
from typing import NamedTuple

from psartm.models.artm.choice import artm
from psartm.models.artm.inference import ArtmFolding
from psartm.models.artm.options import ArtmOptions, ArtmTrainOptions
from psartm.models.base import Setup, TopicFamily
from psartm.models.editing import ArrayEditor
from psartm.models.folding import Folding
from psartm.models.inference import Inference
from psartm.models.lda import LdaOptions, lda
from psartm.models.lsa import Lsa, LsaOptions, Projection
from psartm.models.options import FoldingOptions, ModelOptions, TrainOptions
from psartm.models.sampling.authors import AuthorTopic
from psartm.models.sampling.inference import Sampling
from psartm.models.sampling.labeled import LabeledLda
from psartm.models.sampling.options import AuthorOptions, LabeledOptions
from psartm.models.variational.editing import gctm_arrays, streaming_arrays
from psartm.models.variational.gctm import gctm
from psartm.models.variational.graph_prior import streaming_lda
from psartm.models.variational.options import GctmOptions, StreamingOptions
from psartm.storage.lineage import Step
from psartm.storage.model import Model, ModelHead
from psartm.util.errors import InputError


class FamilyEntry(NamedTuple):
    """All that the rest of psartm knows of a family."""

    options: type[ModelOptions]  # The keys of `[model]`.
    training: Callable[[Setup], TopicFamily]
    inference: type[Inference]
    train_options: type[TrainOptions] = FoldingOptions  # The keys of `[train]`.
    title: str = ""  # Its name in a sentence.
    edited_arrays: ArrayEditor | None = None  # It needs one if it stores arrays of its own.
    has_probabilities: bool = True  # Whether each topic is a distribution over the words.
    has_authors: bool = False  # Whether its second modality holds the authors' counts.
    has_label_topics: bool = False  # Whether each token of its second modality has a topic.


FAMILIES = {
    "artm": FamilyEntry(
        ArtmOptions,
        artm,
        ArtmFolding,
        ArtmTrainOptions,
        title="an additively regularized topic model (ARTM)",
    ),
    "lda": FamilyEntry(LdaOptions, lda, Folding, title="latent Dirichlet allocation (LDA)"),
    "author_topic": FamilyEntry(
        AuthorOptions, AuthorTopic, Folding, title="an author-topic model", has_authors=True
    ),
    "labeled_lda": FamilyEntry(
        LabeledOptions,
        LabeledLda,
        Sampling,
        TrainOptions,
        title="Labeled LDA",
        has_label_topics=True,
    ),
    "streaming_lda": FamilyEntry(
        StreamingOptions,
        streaming_lda,
        Folding,
        title="streaming LDA",
        edited_arrays=streaming_arrays,
    ),
    "gctm": FamilyEntry(
        GctmOptions,
        gctm,
        Folding,
        title="a graph convolutional topic model (GCTM)",
        edited_arrays=gctm_arrays,
    ),
    "lsa": FamilyEntry(
        LsaOptions,
        Lsa,
        Projection,
        TrainOptions,
        title="latent semantic analysis (LSA)",
        has_probabilities=False,
    ),
}


def family_of(model: ModelHead) -> FamilyEntry:
    if model.family not in FAMILIES:
        raise InputError(f"The model is of the family {model.family!r}, which this psartm lacks.")
    return FAMILIES[model.family]


def inference_for(model: Model, *hidden: str) -> Inference:
    """The model's way to find a document's topics. It ignores the `hidden` modalities."""
    return family_of(model).inference(model, hidden)


def inference_from_words(model: Model) -> Inference:
    """The inference that reads only words and vectors, so that no label or author enters theta."""
    return inference_for(model, *model.trained_modalities[1:])


def has_shaped_topics(model: ModelHead, modality: str) -> bool:
    """Whether the tokens of this modality bore on the topics, in any training of the model.

    A comparison of the topics by such a field is circular. The answer for an unknown name is False.
    """
    names = list(model.vocabulary.modalities)
    if modality not in names:
        return False
    if model.modality_weights[names.index(modality)]:
        return True
    return any(weighs(model, step, modality) for step in model.steps)


def weighs(model: ModelHead, step: Step, modality: str) -> bool:
    """Whether a modality had a weight in one step of the model. Only ARTM's can change."""
    if model.family != "artm":
        return modality in model.trained_modalities
    options = ArtmOptions.model_construct(**ArtmOptions.former_defaults() | step.settings["model"])
    return options.weight_of(modality, model.reading["roles"].values()) > 0


def author_modality(model: Model) -> str:
    """The name of the modality in which the model's documents have their authors, if any."""
    if family_of(model).has_authors:
        return model.trained_modalities[1]
    return str(model.reading["roles"].get("authors", "authors"))


def require_probabilities(model: Model, asker: str) -> None:
    if not family_of(model).has_probabilities:
        raise InputError(
            f"{asker} needs topics that are probabilities, and those of {model.family} are not."
        )
