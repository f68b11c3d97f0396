"""The files that psartm writes: corpora, checkpoints, models and run folders.

docs/formats.md describes each file.
"""
