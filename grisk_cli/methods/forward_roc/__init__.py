"""Risk groups by the forward ROC method."""
