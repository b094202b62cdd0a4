"""The estimate agent's work: folding routed blocks, checkpoints and restores."""
