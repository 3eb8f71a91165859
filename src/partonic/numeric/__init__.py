"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
AnyFloats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Columns = dict[str, NDArray[Any]]

MAX_SEED = 2**63 - 1


def compiled[Function: Callable[..., Any]](
    function: Function, *, any_order: bool = False
) -> Function:
    """Compile with numba, cached on disk and free of the GIL so that threads run in parallel."""
    # numba is slow to import, and reading an analysis file does not need it.
    from partonic.numeric.compiling import compile_loop

    fastmath = {"reassoc", "contract"} if any_order else False
    return cast(Function, compile_loop(function, fastmath=fastmath))


def compiled_in_any_order[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with sums taken in any order, so that the processor can add several terms at once."""
    return compiled(function, any_order=True)


def read_only(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """One type for a compiled loop, with no copy of an array that cannot be written to."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def offsets_of(sizes: Ints) -> Ints:
    """Where pieces of these sizes begin when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def starts_of_runs(values: NDArray[Any]) -> Bools:
    """True where a value, or a row of values, differs from the one before it, and for the first."""
    starts = np.ones(len(values), dtype=bool)
    differs = values[1:] != values[:-1]
    starts[1:] = differs if values.ndim == 1 else differs.any(axis=1)
    return starts
