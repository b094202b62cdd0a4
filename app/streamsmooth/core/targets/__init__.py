"""The points at which a curve is estimated: placing, finding and moving them."""
