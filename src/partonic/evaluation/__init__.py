"""Scores of reconstructors against the truth."""
