"""Parton momentum fractions from photon + hadron events."""

import lazy_loader

# The names in __init__.pyi, imported on first use so that a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("__version__")
