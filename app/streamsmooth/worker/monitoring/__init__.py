"""A worker's log, metrics and probes."""
