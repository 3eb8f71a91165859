import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from partonic.read.text.fields import Text


def fields(line, count=1, skip=0):
    return Text("a", line.encode(), 0).fields(np.array([0]), count, skip)[0].tolist()


@given(st.lists(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300), max_size=50))
def test_numbers_agree_with_python(values):
    for style in ("{!r}", "{:+.16e}", "{:.22E}", "{:.6f}"):
        words = [style.format(value) for value in values]
        found = fields("\t ".join(words), len(words))
        assert found == pytest.approx(list(map(float, words)), rel=5e-16, abs=1e-307)


@pytest.mark.parametrize("word", ["0.35", "3.5000000000000000e-01", "+.35", "0.35D+00", "35e-2"])
def test_a_value_on_a_cut_is_exact(word):
    assert fields(word) == [0.35]


@pytest.mark.parametrize("word", ["nan", "inf", "****", "1.2.3", "1e", "-", "1e0-2e0", "1,5", ""])
def test_what_is_no_number_is_nan(word):
    assert math.isnan(fields(word)[0])


def test_a_line_never_borrows_from_the_next():
    np.testing.assert_equal(fields("P x 1 2\r\n3 4", 3, skip=2), [1, 2, np.nan])
