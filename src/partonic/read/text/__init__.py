"""Reads text files of events in chunks."""
