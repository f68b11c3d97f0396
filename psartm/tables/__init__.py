"""Tables whose rows are vocabulary tokens: their shards, their exact sums, and caches."""
