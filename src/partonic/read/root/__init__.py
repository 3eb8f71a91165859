"""Reads the columns of TTrees and RNTuples."""
