"""Association statistics, ours and other programs'."""
