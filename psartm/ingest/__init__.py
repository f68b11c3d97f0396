"""Reading users' files, and writing their documents into a corpus file.

`input.Input` describes an input. Its `readers` give documents, `chunks` counts their tokens with
the help of `language`, `counting` chooses the vocabulary, and `importing` writes the file.
"""
