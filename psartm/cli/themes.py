"""The command `themes`, which lists the groups into which the topics fall."""

import json
from typing import Annotated

from typer import Option

from psartm.analysis.themes import Themes
from psartm.analysis.themes.naming import topic_names
from psartm.cli import parameters as p
from psartm.training.loading import load_model
from psartm.util.errors import InputError
from psartm.util.messages import say

SHOWN_TOPICS = 3


def themes(
    run: p.Run,
    n_themes: Annotated[
        int | None, Option("--themes", metavar="N", min=1, help="By default up to 12.")
    ] = None,
    theme: Annotated[
        int | None, Option(metavar="N", min=0, help="List all topics of this theme.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=1, max=20, help="Words per theme.")] = 10,
    as_json: p.AsJson = False,
) -> None:
    model = load_model(run)
    rows = Themes(model, n_themes).rows(top)
    if theme is not None:
        if theme >= len(rows):
            raise InputError(f"The themes are numbered 0 to {len(rows) - 1}.")
        rows = [rows[theme]]
    if as_json:
        say(json.dumps(rows, indent=1))
        return
    names = topic_names(model)
    for row in rows:
        shown = row["topics"] if theme is not None else row["topics"][:SHOWN_TOPICS]
        lines = [f"{row['theme']:>3} {row['share']:6.1%}  {row['name']}"]
        if len(row["topics"]) > 1:
            lines.append(f"{'':12}{' '.join(row['words'])}")
            lines += (f"{'':12}topic {t}, {model.topics.shares[t]:.2%}: {names[t]}" for t in shown)
        else:
            lines[0] += f" (topic {shown[0]})"
        if n_more := len(row["topics"]) - len(shown):
            lines.append(f"{'':12}and {n_more:,} more")
        say(*(line.replace("\n", " ") for line in lines))
    if theme is None and (common := model.topics.shares[model.topics.background].sum()):
        say(f"The other {common:.1%} are the background: common words, which belong to no theme.")
