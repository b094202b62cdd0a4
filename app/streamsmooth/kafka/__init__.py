"""Connections, topics and offsets, for the worker and the commands alike."""
