"""Cross sections and mean targets per cell."""
