"""The Faust app: agents, table, checkpoints and metrics."""
