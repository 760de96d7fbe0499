"""One variant at a time against a trait."""
