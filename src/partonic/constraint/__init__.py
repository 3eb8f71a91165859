"""The update of a set of PDFs or fragmentation functions with data."""
