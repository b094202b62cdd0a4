"""Which worker holds which partition."""
