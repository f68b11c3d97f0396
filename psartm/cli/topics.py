"""The command `topics`, which lists the words of each topic."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from psartm.analysis.relevance import distinctive_words
from psartm.analysis.themes.naming import topic_names
from psartm.cli.display import show
from psartm.cli.parameters import AsJson, Modality, Run
from psartm.storage.model import Model
from psartm.training.loading import load_model
from psartm.util.errors import InputError
from psartm.util.messages import printable, say

LEAST_PARENT = 0.1  # A parent is listed if it has at least this share of the topic.


def topics(
    context: Context,
    run: Run,
    top: Annotated[int, Option(metavar="N", min=1, help="Words per topic.")] = 10,
    modality: Modality = None,
    follow: Annotated[
        int | None,
        Option(metavar="TOPIC", min=0, help="In a stream: one topic, minibatch by minibatch."),
    ] = None,
    distinctive: Annotated[
        bool, Option("--distinctive", help="Prefer the words that other topics lack.")
    ] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="TABLE", help="A .csv, .md or .tex file.")
    ] = None,
    documents: Annotated[bool, Option(help="Quote a document for each topic in the table.")] = True,
    as_json: AsJson = False,
) -> None:
    model = load_model(run)
    if output:
        if follow is not None or modality or as_json:
            raise InputError("-o writes a table of words, without --follow, --modality or --json.")
        _write_table(context, model, run, output, top, documents)
        return
    if follow is not None:
        show(_history(model, follow, top), as_json)
        return
    modality = model.trained_modality(modality)
    listed = _summary(model, modality, top, distinctive)
    if as_json:
        say(json.dumps({"modality": modality, "topics": listed}, indent=1))
        return
    for topic in listed:
        marks = [f"({kind})" for kind in ("dead", "background") if topic[kind]]
        if topic["name"]:
            marks.append(f"[{topic['name']}]")
        if parents := topic.get("parents"):
            marks.append(f"(under {', '.join(str(parent['topic']) for parent in parents)})")
        shown = (printable(word.replace("\n", " ")) for word in marks + topic["words"])
        print(f"{topic['topic']:>3} {topic['share']:6.1%} ", *shown)


def _history(model: Model, topic: int, top: int) -> list[dict[str, object]]:
    if "minibatch" not in model.history[-1]:
        raise InputError("--follow needs a streaming model. A report shows any topic over time.")
    if topic >= model.n_topics:
        raise InputError(f"The topics are numbered 0 to {model.n_topics - 1}.")
    return [
        {
            "minibatch": s["minibatch"],
            "share": s["shares"][topic],
            "words": " ".join(s["top.words"][topic][:top]),
        }
        for s in model.history
    ]


def _write_table(
    context: Context, model: Model, run: Path, output: Path, n_words: int, quotes: bool
) -> None:
    # A plain list need not wait for these modules.
    from psartm.analysis.topic_table import TABLE, topic_rows, write_topics
    from psartm.cli.documents import Documents
    from psartm.cli.running import runner_of
    from psartm.util.input_options import InputOptions

    TABLE.check(output)
    folder = run if run.is_dir() else None
    documents = None
    if folder and quotes:
        source = Documents(model, None, InputOptions(), runner_of(context, None), None, run)
        documents = source.collection(distinct_ids=True)
    write_topics(output, topic_rows(model, n_words, documents, folder))
    say(f"{output}: {model.n_topics:,} topics.")


def _summary(model: Model, modality: str, top: int, distinctive: bool) -> list[dict[str, Any]]:
    listed = []
    parents = model.parents()
    names = topic_names(model)
    if distinctive:
        found = list(distinctive_words(model, modality, top))
        all_rows = [own.rows for own in found]
        probabilities = [
            model.phi.smoothed(modality, t, own.probabilities) for t, own in enumerate(found)
        ]
    else:
        all_rows = model.phi.top_rows(modality, top)
        probabilities = model.phi.top_probabilities(modality, top)
    for number, rows in enumerate(all_rows):
        share, dead, background, _ = (values[number].item() for values in model.topics)
        topic = {"topic": number, "name": model.names[number], "caption": names[number]}
        topic |= {"share": share, "dead": dead}
        topic |= {
            "background": background,
            "words": [model.vocabulary.tokens[row] for row in rows],
            "probabilities": probabilities[number].tolist(),
        }
        if parents is not None:
            shares = sorted(enumerate(parents[number].tolist()), key=lambda pair: -pair[1])
            topic["parents"] = [{"topic": a, "share": p} for a, p in shares if p >= LEAST_PARENT]
        listed.append(topic)
    return listed
