"""Choosing bandwidths from the summary, and deciding when to choose again."""
