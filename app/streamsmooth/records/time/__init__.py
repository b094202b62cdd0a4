"""Dates and times in records."""
