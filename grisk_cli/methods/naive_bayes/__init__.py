"""Naive Bayes, with and without links between its variables."""
