"""Tables with a row for each token of the vocabulary, and their shards, sums and caches."""
