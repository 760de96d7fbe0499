"""From statistics or genotypes to a model."""
