"""One stream's state as a flat array, and named views of its sections."""
