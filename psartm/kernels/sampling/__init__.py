"""Samplers that give each token a topic. Each goes through a batch word by word.

The current word's counts are unpacked, so f_k = (n_kw + beta) / (n_k + V beta) is cheap for any
topic k. V is the number of words. An owner is whatever has a distribution over topics, with the
counts n_ak: a document or an author. A slot is an owner's index among the owners of one document.

A sweep overwrites `tokens.states`, advances `random`, and may change the counts that it is given.
"""
