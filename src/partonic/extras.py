"""The optional dependencies, and how a user gets them."""

from importlib.util import find_spec

from partonic.errors import InputError

MODULES = {
    "dask": ("distributed",),
    "generate": ("pythia8mc",),
    "generative": ("jax", "equinox", "optax", "flowjax"),
    "nlo": ("vegas",),
    "onnx": ("onnx",),
}


def how_to_install(extra: str) -> str:
    return f'pip install ".[{extra}]" in your clone of partonic'


def require_extra(extra: str, purpose: str) -> None:
    """Call it before importing a module that needs the extra."""
    if missing := [name for name in MODULES[extra] if not find_spec(name)]:
        raise InputError(f"{purpose} needs {', '.join(missing)}. Run {how_to_install(extra)}")
