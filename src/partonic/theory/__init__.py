"""Tables of the fixed-order calculation, their predictions, and the comparison with data."""
