"""What genotypes say of each other."""
