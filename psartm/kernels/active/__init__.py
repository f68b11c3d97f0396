"""The kernels of the sparse E-step, in which each document works on a few active topics.

The prior gives a token a small share in every topic. The kernels treat the sum of these shares as
one more topic, the *prior column*, whose number is T. So their time does not grow with T.
"""
