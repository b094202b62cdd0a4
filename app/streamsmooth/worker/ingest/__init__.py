"""The ingest agent's work: source partitions in, routed blocks and dead letters out."""
