"""ARTM for many topics. Its time, memory and traffic follow the nonzeros, and not words x topics.

Phi is sparse counts plus smoothing, and each document works on a few active topics.
"""
