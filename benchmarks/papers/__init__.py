"""Reproduces the two papers' simulations and limit laws with the product's own engine."""
