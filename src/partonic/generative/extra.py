"""Modules that need JAX are imported after this check, so that the core works without it."""

from importlib.util import find_spec

from partonic.errors import InputError


def require_extra() -> None:
    if not all(map(find_spec, ("jax", "equinox", "optax", "flowjax"))):
        raise InputError(
            'generative models need JAX. Install it with pip install ".[generative]" in your '
            "clone of partonic"
        )
