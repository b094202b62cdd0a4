"""Quantile curves against R's quantreg, and the coverage of their intervals."""
