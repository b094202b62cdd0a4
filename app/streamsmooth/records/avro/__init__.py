"""Avro messages as columns."""
