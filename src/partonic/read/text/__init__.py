"""Reads text files of events in blocks."""
