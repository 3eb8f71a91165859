import math

import numpy as np
import pytest

from partonic.analysis.expressions import parse

COLUMNS = {"a": np.array([0.0, 2.0, 2.0, 0.0]), "b": np.array([0.0, 0.0, 3.0, 3.0])}


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["a > 1 and b > 2", "a > 1 & b > 2", "a>1&&b>2", "(a > 1) & (b > 2)"], [0, 0, 1, 0]),
        (["a > 1 or b > 2", "a > 1 | b > 2", "a > 1 ||\n b > 2"], [0, 1, 1, 1]),
        (["not a > 1", "!(a > 1)", "~(a > 1)"], [1, 0, 0, 1]),
        (["a != 0 && b != 0", "a and b"], [0, 0, 1, 0]),
        (["1 < a < b", "1 < a && a < b"], [0, 0, 1, 0]),
        (["a < 1 or a > 1 and b > 2", "a < 1 | a > 1 & b > 2"], [1, 0, 1, 1]),
    ],
)
def test_spellings_of_a_condition_agree(spellings, expected):
    expressions = {parse(text, {}, condition=True) for text in spellings}
    assert len(expressions) == 1
    assert expressions.pop()(COLUMNS, 4).tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 * 3^2", 18),
        ("-2**2", -4),
        ("1 / 2", 0.5),
        ("2^-1", 0.5),
        ("max(1, min(5, 3))", 3),
        ("where(1 > 2, 10, 20)", 20),
        ("delta_phi(6.23, 0.05)", 2 * math.pi - 6.18),
        ("delta_phi(-3, 9.5)", 4 * math.pi - 12.5),
        ("9^9^9^9", math.inf),
    ],
)
def test_values(text, expected):
    assert parse(text, {})({}, 1)[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').getcwd() > 0", "is not a number, a name"),
        ("a.real > 0", "is not a number, a name"),
        ("a[0] > 0", "is not a number, a name"),
        ("sqr(a) > 0", "Did you mean 'sqrt'"),
        ("min(a) > 0", "takes 2"),
        ("a = 1", "cannot read"),
        ("", "cannot read"),
        ("a + 1", "a number stands where a condition belongs"),
        ("(a & 4) > 0", "a number stands where a condition belongs"),
        ("(a > 1) * 2 > 0", "a condition stands where a number belongs"),
        ("a % 2 == 0", "not supported"),
        ("a > 1 # tight\n and b > 2", "comment"),
        ("a > " + "1 + " * 400 + "1", "too long"),
        ("a > " + "-" * 1900 + "1", "too long"),
        ("a > " + "9" * 400, "too large"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text, {}, condition=True)
