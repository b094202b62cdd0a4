"""The blocks that carry observations from ingest to a shard."""
