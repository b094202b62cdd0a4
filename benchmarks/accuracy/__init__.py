"""How close the default estimates are to the truth, and how often their intervals cover it."""
