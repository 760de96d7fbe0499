"""Filesets, their people and variants, and the one threaded map."""
