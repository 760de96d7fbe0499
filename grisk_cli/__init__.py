"""Genetic risk prediction on PLINK filesets. The Python interface is `grisk_cli.api`."""
