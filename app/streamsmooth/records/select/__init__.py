"""Which rows become observations, and of which stream."""
