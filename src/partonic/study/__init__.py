"""The study of arXiv:2112.05043, with our generator."""
