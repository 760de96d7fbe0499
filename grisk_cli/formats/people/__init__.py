"""Tables of people: lists, traits, covariates and exposures."""
