import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from partonic.generative.decays import peak_columns, to_coordinates, to_rows
from partonic.generative.space import Space


@st.composite
def spaces(draw):
    masses = draw(st.lists(st.sampled_from([0.0, 0.1, 4.8]), min_size=1, max_size=7))
    names = draw(st.permutations([f"p{position}" for position in range(len(masses))]))
    spans = draw(st.lists(st.tuples(st.integers(0, 6), st.integers(2, 7)), max_size=3))
    groups = [tuple(names[start : start + size]) for start, size in spans]
    resonances = {f"r{k}": group for k, group in enumerate(groups) if len(group) > 1}
    particles = dict(zip(sorted(names), masses, strict=True))
    return Space(columns=("a",), particles=particles, resonances=resonances)


@given(spaces())
def test_rows_come_back_from_their_coordinates(space):
    rows = 40 * np.random.default_rng(0).normal(size=(50, len(space.names)))
    coordinates = to_coordinates(space, rows)
    assert coordinates.shape == rows.shape
    masses = space.resonance_masses(rows).values()
    for column in peak_columns(space):
        assert any(np.median(np.abs(coordinates[:, column] - mass)) < 0.01 for mass in masses)
    np.testing.assert_allclose(to_rows(space, coordinates), rows, atol=1e-5)


def test_a_resonance_is_an_axis_and_an_isotropic_decay_is_flat():
    random, space = (
        np.random.default_rng(1),
        Space(particles={"a": 0, "b": 0}, resonances={"Z": ("a", "b")}),
    )
    direction = random.normal(size=(5000, 3))
    px, py, pz = (45 * direction / np.linalg.norm(direction, axis=1, keepdims=True)).T
    # Both are boosted along the beam by a rapidity of 1.
    first, second = ([s * px, s * py, s * pz * np.cosh(1) + 45 * np.sinh(1)] for s in (1, -1))
    coordinates = to_coordinates(space, np.column_stack([*first, *second]))
    np.testing.assert_allclose(coordinates[:, :4], np.tile([0, 0, 1, 90], (5000, 1)), atol=1e-7)
    np.testing.assert_allclose(coordinates[:, 4], pz / 45, atol=1e-9)
    assert stats.kstest(coordinates[:, 5], stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 0.01


@pytest.mark.parametrize("mass", [-50.0, 5.0, 9.6])
def test_a_mass_below_the_threshold_is_still_physical(mass):
    space = Space(particles={"a": 4.8, "b": 4.8}, resonances={"H": ("a", "b")})
    rows = to_rows(space, np.array([[1.0, 2.0, 0.3, mass, 0.5, 1.0]]))
    assert space.resonance_masses(rows)["H_mass"] == pytest.approx(9.6, abs=0.1)
