"""Which topics the report marks as junk, in texts where signatures and dumps are planted."""

import numpy as np

from psartm import ARTM
from psartm.analysis.report.facts import facts_of
from psartm.analysis.report.findings import Findings
from tests.ingest.test_repeats import plain_texts

SIGNATURE = ["university", "department", "fax", "phone", "street", "room", "professor", "office"]
DUMP = ["1l", "2l", "3l", "na", "x1", "x2", "v1", "v2"]


def reasons_by_first_word(documents):
    facts = facts_of(ARTM(5).fit(documents).model_, Findings())
    marked = (topic for topic in facts["topics"] if "junk" in topic)
    return {facts["vocabulary"][topic["words"][0]]: topic["junk"] for topic in marked}


def test_signatures_and_dumps_are_marked_in_texts_but_not_among_tokens():
    random = np.random.default_rng(0)
    texts = plain_texts(600)
    for d in range(0, 600, 4):
        texts[d] += " " + " ".join(random.choice(SIGNATURE, 8))
        texts[d + 1] = " ".join(random.choice(DUMP, 30)) + " " + texts[d + 1]

    reasons = reasons_by_first_word(texts)

    found = {reason: word for word, [reason] in reasons.items()}
    assert len(reasons) == 2
    assert found["closing"] in SIGNATURE
    assert found["codes"] in DUMP
    assert reasons_by_first_word([text.replace(".", "").split() for text in texts]) == {}
