"""Matrices of counts, read a range of documents at a time.

Each format describes its file as an `Annotated` matrix, and reads no counts for that. `reading`
then chooses the counts and the words, and cuts the documents into ranges that any process can read.
"""
