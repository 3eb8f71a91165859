"""Event generators: Pythia, and the fixed-order calculation."""
