"""Numba kernels: arrays in, arrays out.

No kernel uses `fastmath` or the C maths library, so each gives the same bits on every CPU.
"""
