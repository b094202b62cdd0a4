"""Fits on one axis with a bandwidth for each target, from the summary's cells."""
