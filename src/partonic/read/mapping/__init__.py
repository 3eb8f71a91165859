"""Matches a file's columns to the names that an analysis uses."""
