"""What the Bayesian fits on genotypes and on statistics share: the prior, and the running of chains."""
