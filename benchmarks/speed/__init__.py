"""The speed of one process, against that of other programs."""
