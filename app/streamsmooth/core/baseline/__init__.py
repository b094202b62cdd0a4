"""A stream's baseline: the distribution of its rows at one level, in which new rows are ranked."""
