"""Files of genotypes, and lists of variants."""
