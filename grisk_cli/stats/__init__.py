"""Regression, covariates, ROC curves, resampling and the model from score to risk. No genotypes."""
