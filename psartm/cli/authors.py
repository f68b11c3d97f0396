"""The command `authors`, which finds experts, and asks questions of an author-topic model."""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Context, Option

from psartm.analysis.authors import Authors
from psartm.analysis.search.ranking import Expert
from psartm.cli import parameters as p
from psartm.cli.display import show
from psartm.cli.documents import Documents, model_for
from psartm.cli.running import runner_of
from psartm.models.families import family_of
from psartm.storage.model import Model
from psartm.training.ancestry import NoDocumentsError
from psartm.util.errors import InputError
from psartm.util.input_options import READ_KEYS, InputOptions
from psartm.util.messages import warn
from psartm.util.periods import Period

WORDS = 6

Records = list[dict[str, object]]


@p.with_input_options(READ_KEYS)
def authors(
    context: Context,
    run: p.Run,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="List this author's topics.")
    ] = None,
    new: Annotated[
        list[Path] | None, Option(metavar="INPUT", help="Documents by a new author.")
    ] = None,
    similar: Annotated[bool, Option("--similar", help="List the similar authors.")] = False,
    by: Annotated[Period | None, Option(help="List the author's topics by period.")] = None,
    topic: Annotated[int | None, Option(metavar="N", help="List the experts on a topic.")] = None,
    query: Annotated[str | None, Option(metavar="TEXT", help="List the experts on a text.")] = None,
    inputs: Annotated[
        list[Path] | None,
        Option("--in", metavar="INPUT", help="The documents, if not the run's own."),
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1)] = 5,
    papers: Annotated[int, Option(metavar="N", min=0, help="Documents to show per expert.")] = 3,
    as_json: p.AsJson = False,
    cores: p.Cores = None,
    *,
    options: InputOptions,
) -> None:
    if [name, new or None, topic, query].count(None) != 3:
        raise InputError("Give one of: an author's name, --new INPUT, --topic N, or --query TEXT.")
    if (by and (similar or not name)) or (similar and not (name or new)):
        raise InputError("--by goes with a name, and --similar with a name or with --new.")
    runner = runner_of(context, cores)
    model = model_for(runner, run)
    documents = Documents(model, new or inputs, options, runner, cores, run)
    if query is not None:
        _show_experts(documents, query, top, papers, as_json)
        return
    if topic is not None and not family_of(model).has_authors:
        _show(documents.searcher().experts_on_topic(topic, top, papers), as_json)
        return
    known = Authors(model)
    if topic is not None:
        rows = _people("tokens", known.experts_on_topic(topic, top))
    elif name is None and similar:
        rows = _people("similarity", known.similar(known.profile(documents.collection()), top))
    elif name is None:
        [rows] = _topics(model, [known.profile(documents.collection())], top)
    elif similar:
        rows = _people("similarity", known.similar_to(name, top))
    elif by:
        periods = known.by_period(name, documents.collection(), by)
        listed = zip(periods, _topics(model, list(periods.values()), top), strict=True)
        rows = [{"period": period, **row} for period, own in listed for row in own]
    else:
        [rows] = _topics(model, list(known.topics(np.array([known.number_of(name)]))), top)
    show(rows, as_json)


def _show_experts(documents: Documents, query: str, n: int, papers: int, as_json: bool) -> None:
    try:
        searcher = documents.searcher()
    except NoDocumentsError:
        if not family_of(documents.model).has_authors:
            raise
        warn("Without the documents, only the topics rank the experts. Name the documents by --in.")
        found = Authors(documents.model).experts_on_words(documents.source.tokenizer(query), n)
        show(_people("tokens", found), as_json)
        return
    searcher.note_absent(query)
    _show(searcher.experts(query, n, papers), as_json)


def _show(experts: list[Expert], as_json: bool) -> None:
    if as_json:
        show([expert.to_json() for expert in experts], as_json)
        return
    for expert in experts:
        show([{"evidence": expert.evidence, "author": expert.author}], as_json)
        show([paper._asdict() for paper in expert.papers], as_json, indent=4)


def _people(measure: str, found: list[tuple[str, float]]) -> Records:
    return [{measure: value, "author": name} for name, value in found]


def _topics(model: Model, mixes: list[np.ndarray], n: int) -> list[Records]:
    tokens = model.vocabulary.tokens
    top = model.phi.top_rows(model.main_modality, WORDS)

    def row(mix: np.ndarray, topic: int) -> dict[str, object]:
        words = " ".join(tokens[r] for r in top[topic])
        share = float(mix[topic] / mix.sum())
        return {"topic": topic, "share": share, "name": model.names[topic], "words": words}

    return [[row(mix, t) for t in np.argsort(-mix, kind="stable")[:n].tolist()] for mix in mixes]
