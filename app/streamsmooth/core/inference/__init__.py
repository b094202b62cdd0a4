"""From a target's sums to its estimate, standard error and interval."""
