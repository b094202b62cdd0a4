"""A local broker and a simulated wind farm."""
