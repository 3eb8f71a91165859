"""Sums by events, the variables that they are binned in, and the histograms made of them."""
