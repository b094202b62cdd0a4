"""Bytes and files to observations, and curves to bytes."""
