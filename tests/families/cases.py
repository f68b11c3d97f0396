"""A configuration for each method of each family. A new one is enrolled by being registered."""

from typing import get_args

from psartm.models.families import FAMILIES
from psartm.training.config import Config

METHODS = [
    (family, method)
    for family, entry in FAMILIES.items()
    for method in get_args(entry.options.model_fields["method"].annotation)
    if method != "auto"
] + [("artm", "sparse")]
_OWN = {
    "artm sparse": {"model.method": "em", "train.e_step": "sparse"},
    "lda vb": {"train.warmup_passes": 2},
    "gctm em": {"model.hidden": 6, "model.first_rounds": 4},
    "gctm adam": {"model.hidden": 6, "model.steps": 2},
}


def settings_of(family, method, graph):
    settings = {
        "model.family": family,
        "model.method": method,
        **_OWN.get(f"{family} {method}", {}),
    }
    if family == "author_topic":
        settings["model.lda_sweeps"] = 2
    if family == "streaming_lda":
        settings["model.first_rounds"] = 3
    if family != "labeled_lda":
        settings["model.n_topics"] = 4
    if family in ("streaming_lda", "gctm"):
        return (
            settings
            | {"model.minibatch": 30}
            | ({"model.graph": str(graph)} if family == "gctm" else {})
        )
    return settings | {"train.passes": 4}


def config_of(family, method, graph, more=None):
    return Config.of({}, settings_of(family, method, graph) | (more or {}))
