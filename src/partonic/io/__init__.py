"""Reading events and writing files."""
