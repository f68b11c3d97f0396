"""What a bounded sample of the documents tells: the first topics, and how a topic divides."""
