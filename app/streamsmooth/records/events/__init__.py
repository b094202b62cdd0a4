"""Estimates, anomalies and drifts as JSON events and as tables."""
