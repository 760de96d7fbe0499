"""Weights from one fit of many variants on the genotypes."""
