"""Estimators of the targets, and the model file."""
