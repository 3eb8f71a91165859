"""Figures in the mplhep style."""
