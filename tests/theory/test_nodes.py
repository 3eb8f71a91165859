import numpy as np
import pytest

from partonic.theory import nodes

RNG = np.random.default_rng(0)


def interpolated(axis, function, values, group=0):
    first, shares = axis.stencils(values, group)
    return (shares * function(axis.values)[first[:, None] + np.arange(shares.shape[1])]).sum(axis=1)


@pytest.mark.parametrize("least", [3e-5, 7e-3, 0.2])
def test_a_gluon_like_density_is_interpolated(least):
    def gluon(x):
        return x**-0.3 * (1 - x) ** 6

    x = np.exp(RNG.uniform(np.log(least), np.log(0.6), 500))
    np.testing.assert_allclose(interpolated(nodes.x_axis(least), gluon, x), gluon(x), rtol=1.5e-3)


def test_cubics_in_the_scales_coordinate_are_exact():
    axis, scales = nodes.scale_axis(3.5, 250), RNG.uniform(3.4, 260, 200)

    def cubic(scale):
        return np.polyval([1, -2, 0.5, 3], axis.coordinate(scale))

    np.testing.assert_allclose(interpolated(axis, cubic, scales), cubic(scales), rtol=1e-10)
    assert nodes.scale_axis(10, 10).values.tolist() == [10]


def test_each_bin_has_its_own_nodes_and_none_reaches_across_a_sets_edge():
    def held_below_its_range(z):
        return np.maximum(z, 0.05) ** -0.5 * (1 - np.maximum(z, 0.05))

    near = [(RNG.normal(centre, 0.01, 200), np.ones(200)) for centre in (0.2, 0.85)]
    axis = nodes.z_axis(1e-3, [None, *near, (np.empty(0), np.empty(0))])
    z, group = np.exp(RNG.uniform(np.log(1e-3), np.log(0.9), 2000)), RNG.integers(4, size=2000)
    found = interpolated(axis, held_below_its_range, z, group)
    np.testing.assert_allclose(found, held_below_its_range(z), rtol=1e-3)
    first, shares = axis.stencils(z, group)
    used = axis.groups[first[:, None] + np.arange(4)]
    assert (used == group[:, None])[shares != 0].all()
    high = np.bincount(axis.groups, (axis.values > 0.8) & (axis.values < 0.9))
    assert high[0] == high[1] < high[2] / 4
