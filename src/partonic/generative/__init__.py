"""Generative models: events, differences of samples, and unfolding."""
