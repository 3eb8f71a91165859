"""Array types, and the decorator for compiled loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
AnyFloats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Columns = dict[str, NDArray[Any]]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with numba, cached on disk and free of the GIL so that threads run in parallel."""
    import numba  # slow to import, and reading an analysis file does not need it
    from numba.core.entrypoints import init_all

    # Left to the first call, this runs outside numba's lock and races with other threads.
    init_all()

    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def starts_of_runs(values: NDArray[Any]) -> Bools:
    """True where a value, or a row of values, differs from the one before it, and for the first."""
    starts = np.ones(len(values), dtype=bool)
    differs = values[1:] != values[:-1]
    starts[1:] = differs if values.ndim == 1 else differs.any(axis=1)
    return starts
