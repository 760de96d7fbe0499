"""The `ld` scheme: one Bayesian fit of all variants, from their statistics and a panel."""
