"""Telling the user that a run folder holds the documents, before it is passed on."""

from psartm.storage.corpus_file import Corpus
from psartm.storage.run_folder import RunFolder
from psartm.util.messages import listed


def sharing_advice(run: RunFolder) -> str | None:
    """What the run's own corpus holds, and what to share instead. None if it has no such corpus."""
    if not run.own_corpus.exists():
        return None
    with Corpus(run.own_corpus) as corpus:
        cards = corpus.cards(0)
    contents = "its words"
    if any(card.snippet for card in cards):
        contents += " and the start of its text"
    fields = list(dict.fromkeys(name for card in cards for name in card.metadata))
    if fields:
        contents += f", and the fields {listed(fields)}"
    return (
        f"To share the topics, send only {run.model}. {run.own_corpus} holds each document, with "
        f"{contents}."
    )
