"""JSON messages as columns."""
