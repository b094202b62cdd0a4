"""Kafka's record batches as bytes: reading, writing, checksums and compression."""
