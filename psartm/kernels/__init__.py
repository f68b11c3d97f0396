"""Numba kernels: arrays in, arrays out.

No kernel uses `fastmath` or the C maths library, so each gives the same bits on every CPU.

Numba's cache does not notice an edit to a helper in another file: delete `__pycache__` in this
folder after making one.
"""
