import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from partonic.numeric.intervals import intervals

NUMBERS = st.floats(-1e6, 1e6).map(lambda value: round(value, 9))


@given(st.lists(NUMBERS, min_size=2, unique=True), st.lists(st.floats(allow_nan=False)))
def test_intervals_agree_with_a_binary_search(edges, values):
    edges = np.sort(edges)
    values = np.concatenate([values, edges, np.nextafter(edges, -np.inf)])
    expected = np.clip(np.searchsorted(edges, values, side="right") - 1, 0, len(edges) - 2)
    np.testing.assert_array_equal(intervals(edges, values), expected)
