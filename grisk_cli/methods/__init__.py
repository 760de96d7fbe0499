"""From statistics or genotypes to a model, in a subfolder for each family of methods."""
