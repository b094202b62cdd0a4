"""The mathematics: kernels, sums, solving, bandwidths and intervals. No I/O and no clock."""
