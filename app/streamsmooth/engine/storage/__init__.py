"""State as bytes that later releases can open."""
