"""Gets suites into a store: the catalogue, editions, official data, imports and fresh splits."""
