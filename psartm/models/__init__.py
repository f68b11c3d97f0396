"""Model families. Each fits `protocol.seams.Family`, and knows nothing else of the engine."""
