"""Models, ours and other programs'."""
