"""The settings of an edited model. Those that number topics follow the topics to their places."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from psartm.analysis.editing.plan import Plan
from psartm.models.artm.keywords import rows_of_keyword
from psartm.models.families import family_of
from psartm.storage.model import Model
from psartm.storage.stored_settings import Settings
from psartm.util.errors import InputError
from psartm.util.messages import warn

Groups = Mapping[str, Sequence[int]]


def edited_settings(model: Model, plan: Plan) -> tuple[Settings, dict[str, str]]:
    """The new settings, and the digests of the files that they name."""
    settings = deepcopy(model.settings)
    files = dict(model.files)
    if not plan.changes_phi:
        return settings, files
    options = settings["model"]
    family = family_of(model)
    if "background_topics" in options:  # Training may have chosen their number.
        options["background_topics"] = int(model.topics.background.sum())
    groups = family.options.model_validate(options).topic_groups
    if family.has_label_topics:
        groups = {"all": range(model.n_topics)}
        options["common_topic"] = bool(model.topics.background[plan.leaders[0]])
    else:
        options["n_topics"] = len(plan.members)
    if "background" in groups:
        options |= _artm_options(model, plan, groups)
    new_groups = family.options.model_validate(options).topic_groups

    def choice_after(choice: str | Sequence[int]) -> str | list[int] | None:
        if isinstance(choice, str):
            return choice if new_groups.get(choice) else None
        return plan.places_of(choice) or None

    if options.get("frozen_topics") is not None:
        options["frozen_topics"] = choice_after(options["frozen_topics"])
    for section in "regularizer", "score":
        kept: list[dict[str, Any]] = []
        for number, table in enumerate(settings[section]):
            own = _take_files(files, f"{section}.{number}.")
            choice = choice_after(table["topics"])
            if choice is None:
                warn(f"The {section} {table['name']} is removed, as none of its topics is left.")
                continue
            if weights := table.get("topic_weights"):
                old = table["topics"]
                topics = sorted(set(groups[old] if isinstance(old, str) else old))
                by_topic = dict(zip(topics, weights, strict=True))
                table["topic_weights"] = [by_topic[t] for t in plan.leaders if t in by_topic]
            files |= {f"{section}.{len(kept)}.{key}": digest for key, digest in own.items()}
            kept.append(table | {"topics": choice})
        settings[section] = kept
    return settings, files


def _take_files(files: dict[str, str], prefix: str) -> dict[str, str]:
    own = [key for key in files if key.startswith(prefix)]
    return {key.removeprefix(prefix): files.pop(key) for key in own}


def _artm_options(model: Model, plan: Plan, groups: Groups) -> dict[str, Any]:
    """Keyword topics are the first and background topics the last, and an edit keeps that order."""
    old = model.settings["model"]
    n_background = len(plan.places_of(groups["background"]))
    if n_background == len(plan.members):
        raise InputError("This edit leaves only background topics. Keep one of the others.")
    new = {
        "background_topics": n_background,
        "groups": {name: own for name in old["groups"] if (own := plan.places_of(groups[name]))},
    }
    if not groups["keyword"]:
        return new
    if len(plan.places_of(groups["keyword"])) + n_background == len(plan.members):
        warn("Only keyword topics are left, so an update will not use the keywords.")
        return new | {"keywords": [], "keyword_topics": 1}
    return new | _keywords(model, plan, len(groups["keyword"]))


def _keywords(model: Model, plan: Plan, n_guided: int) -> dict[str, Any]:
    """A list for each guided topic that is left, with the keywords of all its members."""
    old = model.settings["model"]
    vocabulary = model.vocabulary
    lists = old["keywords"] if isinstance(old["keywords"][0], list) else [old["keywords"]]
    by_topic = [words for words in lists for _ in range(old["keyword_topics"])]
    rows = {
        word: set(rows_of_keyword(word, vocabulary, model.reading, model.trained_modalities))
        for words in lists
        for word in words
    }
    new = []
    for group in (group for group in plan.members if group[0] < n_guided):
        words = dict.fromkeys(w for topic in group if topic < n_guided for w in by_topic[topic])
        new.append([word for word in words if rows[word].isdisjoint(plan.words)])
        if not any(rows[word] for word in new[-1]):
            raise InputError(f"This edit leaves topic {group[0]} none of its keywords.")
    return {} if new == by_topic else {"keywords": new, "keyword_topics": 1}
