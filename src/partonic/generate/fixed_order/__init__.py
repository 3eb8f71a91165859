"""Isolated photon + hadron at LO and NLO. docs/calculation.md derives what is written here."""
