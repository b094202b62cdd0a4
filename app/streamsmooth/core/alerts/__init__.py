"""Finding anomalies and drift as observations arrive."""
