"""Loops over packed genotypes and count tables. No files, no text tables."""
