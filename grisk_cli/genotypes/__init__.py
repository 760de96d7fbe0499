"""Genotypes from any source: filesets, filters, ploidy, and matching variants to them."""
