"""Observations in; curves and snapshots out. No Kafka and no files."""
