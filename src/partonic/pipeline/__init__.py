"""The stages of an analysis, each a function from inputs to a result."""
