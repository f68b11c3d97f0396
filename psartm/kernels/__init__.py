"""Numba kernels: arrays in, arrays out.

No kernel uses `fastmath` or the C maths library, so each gives the same bits on every CPU. A kernel
cannot allocate, so a Python function beside it makes its outputs and its working memory.

Shapes use these letters. T counts topics, and P is T padded to a multiple of 16. W counts the rows
of the whole table, and R those of one batch. D counts documents, and N their entries or tokens.
"""
