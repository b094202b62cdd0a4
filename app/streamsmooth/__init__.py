"""Live regression curves and densities for every key of a Kafka topic."""
