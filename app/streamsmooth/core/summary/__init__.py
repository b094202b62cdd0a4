"""A binned summary of a stream's observations, from which bandwidths and targets are chosen."""
