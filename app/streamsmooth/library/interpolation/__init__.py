"""A curve between its targets, from nothing but what its estimate event says of them."""
