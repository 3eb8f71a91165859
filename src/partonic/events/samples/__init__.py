"""Which files are one sample, and the factors with which their weights add."""
