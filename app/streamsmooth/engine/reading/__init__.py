"""Reading a stream's curve, quantiles and sums out of its state."""
