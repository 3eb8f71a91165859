"""Writes outputs, each whole or not at all."""
