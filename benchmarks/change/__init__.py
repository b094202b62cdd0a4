"""How well forgetting, anomalies and drift follow a stream that changes, or leave alone one that does not."""
