"""Scores, and the tables that go with them."""
