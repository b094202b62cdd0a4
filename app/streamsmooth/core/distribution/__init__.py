"""The distribution of y given x on one axis: a sketch of bounded size, and its quantile curves."""
