"""Weights from each variant's own effect."""
