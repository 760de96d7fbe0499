"""What genotypes say of each other and of people: linkage, ancestry and kinship."""
