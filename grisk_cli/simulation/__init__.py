"""Case-control studies with a known truth."""
