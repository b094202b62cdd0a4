"""Anomalies and drift, from each row's rank in a baseline of the stream's earlier rows."""
