"""Describing the anomalies and drifts that a stream's monitor raises."""
