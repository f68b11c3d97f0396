"""The command `describe`, which says how a model was made."""

import json
from dataclasses import replace

from psartm.analysis.description import description
from psartm.cli.parameters import AsJson, Run
from psartm.storage.model_file import finished_model
from psartm.training.loading import located_settings
from psartm.util.messages import say


def describe(run: Run, as_json: AsJson = False) -> None:
    model = finished_model(run)
    facts = description(replace(model, settings=located_settings(model, run)), run)
    if as_json:
        say(json.dumps(facts, indent=1))
        return
    say(facts["methods"], "", f"To make the same model again, in {facts['output']}:", "")
    say(facts["command"], "", f"The checksum of its topics is {facts['checksum']}.")
    # A note may hold the name of a file, which must not add a line of its own.
    say(*(f"Note: {note}".replace("\n", " ") for note in facts["notes"]))
