"""Samplers of topic assignments. Each goes through a batch word by word.

The current word's counts are spread out densely, so f_k = (n_kw + beta) / (n_k + V beta) is at
hand for any topic. An owner is a document or an author: it has the other half of the counts.
"""
