"""The vectors of documents, on their way to becoming the tokens of a modality.

A reader takes a vector from a field, or `embedding` computes it with one of the `embedders`. An
input's `source` says which. `sampling` draws some of an import's vectors. In them `judging`
measures what the vectors say about the words, and `finding` finds the landmarks. `placing` gives
each document its nearest landmarks.
"""
