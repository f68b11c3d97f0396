import json
from pathlib import Path

import pytest

from tests.planted import plant


@pytest.fixture
def papers(psartm):
    """old.jsonl and new.jsonl: planted texts, each tagged with its main topic."""
    truth = plant(documents=160)
    records = [
        {
            "text": " ".join(f"w{word} " * counts[word] for word in counts.nonzero()[0]),
            "tag": [f"t{theta.argmax()}"],
        }
        for counts, theta in zip(truth.counts, truth.thetas, strict=True)
    ]
    for name, own in ("old.jsonl", records[:90]), ("new.jsonl", records[90:]):
        Path(name).write_text("".join(json.dumps(record) + "\n" for record in own))
    return truth
