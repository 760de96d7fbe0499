"""What the columns of other programs' statistics and weights mean."""
