"""psartm topics"""

import json
from typing import Annotated

from typer import Option

from psartm.cli import printable
from psartm.cli.parameters import AsJson, Run
from psartm.errors import InputError
from psartm.training.loading import load_model


def topics(
    run: Run,
    top: Annotated[int, Option(metavar="N", min=1, help="Words per topic.")] = 10,
    modality: Annotated[str | None, Option(metavar="NAME", help="By default the main one.")] = None,
    as_json: AsJson = False,
) -> None:
    """List each topic's number, its share of the corpus, and its likeliest words."""
    model = load_model(run)
    vocabulary, modality = model.vocabulary, modality or model.main_modality
    if modality not in vocabulary.modalities:
        present = ", ".join(vocabulary.modalities)
        raise InputError(f"The model has no modality {modality!r}. It has: {present}.")

    listed = []
    for number, rows in enumerate(model.top_rows(modality, top)):
        share, dead, background, _ = (values[number].item() for values in model.topics)
        words = [vocabulary.tokens[row] for row in rows]
        if as_json:
            facts = {"topic": number, "share": share, "dead": dead, "background": background}
            listed.append(
                facts
                | {
                    "words": words,
                    "probabilities": model.phi.take(rows).array()[:, number].tolist(),
                }
            )
        else:
            shown = ["(dead)"] if dead else ["(background)"] * background + words
            print(f"{number:>3} {share:6.1%} ", *(printable(w.replace("\n", " ")) for w in shown))
    if as_json:
        print(json.dumps({"modality": modality, "topics": listed}, indent=1))
