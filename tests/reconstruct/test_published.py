import awkward as ak
import numpy as np
import pytest
from builders import leading_order, rhic, rows, signed_toy_pairs, toy_factor, toy_pairs
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import partonic
from partonic import MLP, Generated, InputError
from partonic.reconstruct.bases import BASES, terms_of

OBSERVABLES = ("photon_pt", "hadron_pt", "photon_eta", "hadron_eta", "cos_dphi")
COARSE = rhic(observables={name: {"bins": 3} for name in OBSERVABLES})
FORMULAS = {"x1": {"K1 K4", "K1 K3"}, "x2": {"K1 K9", "K1 K8"}, "z": {"K2 K6"}}


def error_in_x1(model):
    """The RMS distance from the toy's known mean, relative to it."""
    probe = toy_pairs(1000, 99)
    predicted = ak.flatten(partonic.predict(ak.Array(probe), model).x1).to_numpy()
    return np.sqrt(np.mean((predicted / leading_order(probe)["x1"] / toy_factor(probe) - 1) ** 2))


@pytest.fixture(scope="module")
def lo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("lo") / "lo.root"
    partonic.generate_events("lo", "rhic", path, points=5000)
    return path


def test_the_bases_have_their_sizes():
    analysis = partonic.load_analysis("rhic")
    sizes = {basis: [len(terms_of(basis, t, analysis)) for t in ("x1", "z")] for basis in BASES}
    # Without K6: 7 functions and 25 products. Without K1 and K7: 6 and 19.
    assert sizes == {
        "leading-order": [5, 5],
        "general": [81, 81],
        "physical": [65, 51],
        "lo-inspired": [4, 2],
        "observables": [6, 6],
    }


@pytest.mark.parametrize("basis", ["leading-order", "lo-inspired", "physical", "general"])
def test_on_leading_order_events_the_linear_fit_returns_the_formulas(lo_file, basis):
    estimator = partonic.fit(lo_file, "rhic", method=f"linear-{basis}").estimator
    for target, found in estimator.coefficients().items():
        expected = {term: float(term in FORMULAS[target]) for term in found}
        assert found == pytest.approx(expected, abs=1e-6)
    assert estimator.formulas()["z"] == "1 K2 K6"


@pytest.mark.parametrize("points", ["centres", "centroids"])
def test_a_linear_fit_on_cells_equals_least_squares_on_the_grid(points):
    events = ak.Array(toy_pairs(4000, 1))
    grid = partonic.fill_grid(events, COARSE)
    weight, filled = grid.cross_section.values(), grid.cross_section.values() > 0
    centres = np.broadcast_arrays(*grid.cross_section.axes.centers)
    columns = centres if points == "centres" else [grid.mean(n).values() for n in OBSERVABLES]
    X = np.transpose([column[filled] for column in columns])
    expected = LinearRegression().fit(
        X, grid.mean("z").values()[filled], weight[filled] if points == "centroids" else None
    )
    model = partonic.fit(events, COARSE, method="linear-observables", points=points)
    # They differ by the ridge penalty, which the noise chooses.
    np.testing.assert_allclose(model.estimator.predict(X)[:, 2], expected.predict(X), atol=0.01)


@pytest.mark.parametrize(
    ("method", "points", "limit"),
    [
        ("linear", "centroids", 0.05),
        ("linear", "centres", 0.03),
        ("linear", "raw", 0.01),
        ("kernel", "centroids", 0.02),
        ("kernel-physical", "centres", 0.04),
        (MLP(layers=(32, 32)), "raw", 0.03),
        (make_pipeline(StandardScaler(), PolynomialFeatures(3), LinearRegression()), None, 0.015),
        (make_pipeline(StandardScaler(), GammaRegressor(alpha=0)), None, 0.08),
        (HistGradientBoostingRegressor(max_iter=60), None, 0.05),
        (make_pipeline(StandardScaler(), KNeighborsRegressor(20)), None, 0.08),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_method_learns_the_mean_from_tiny_weights(method, points, limit):
    table = toy_pairs(6000, 2)
    events = ak.Array(table | {"weight": table["weight"] * 1e-9})
    only_x1 = COARSE | {"targets": {"x2": False, "z": False}}
    # The leading-order formula is off by 0.17.
    with threadpool_limits(1):  # OpenMP crawls on a busy machine
        assert error_in_x1(partonic.fit(events, only_x1, method=method, points=points)) < limit


def test_signed_weights_train_on_cells_and_not_on_raw_points():
    events = ak.Array(signed_toy_pairs(6000, 3))
    cubic = make_pipeline(StandardScaler(), PolynomialFeatures(3), LinearRegression())
    assert error_in_x1(partonic.fit(events, COARSE, method="linear", points="centroids")) < 0.05
    assert error_in_x1(partonic.fit(events, COARSE, method=cubic)) < 0.1
    with pytest.raises(InputError, match="negative weights.*--points centroids"):
        partonic.fit(events, COARSE, method="kernel", points="raw")


def test_negative_noisy_and_unphysical_cells_are_left_out():
    table = rows(
        7,
        photon_pt=[5.5, 7.5, 9.5, 9.5, 11.5, 11.5, 13.5],
        weight=[1, -1, 10, -9, 2, -1, 5],
        event=[0, 1, 2, 3, 4, 4, 5],
        z=[0.5, 0.9, 0.9, 0.8, 0.1, 0.9, 0.5],
    )
    model = partonic.fit(ak.Array(table), "rhic", method="kernel")
    np.testing.assert_allclose(ak.flatten(partonic.predict(ak.Array(table), model).z), 0.5)


def test_a_grid_file_trains_the_same_model_as_its_events(toy_file, tmp_path):
    partonic.fill_grid(toy_file, COARSE, tmp_path / "grid.root")
    first, second = (
        partonic.predict(toy_file, partonic.fit(source, COARSE, method="linear"))
        for source in (toy_file, tmp_path / "grid.root")
    )
    np.testing.assert_allclose(ak.flatten(first.z), ak.flatten(second.z), rtol=1e-6)
    assert np.isnan(ak.flatten(second.z_err).to_numpy()).all()
    with pytest.raises(InputError, match="is a grid, but events are needed"):
        partonic.fit(tmp_path / "grid.root", COARSE)


def test_the_mlp_has_the_published_sizes():
    def sizes(source, **options):
        model = partonic.fit(source, COARSE | {"targets": {"x2": False}}, method="mlp", **options)
        networks = model.estimator.parameters_.values()
        return [[len(biases) for _, biases in network.layers[:-1]] for network in networks]

    assert sizes(Generated("lo", 20)) == [[200, 200], [100]]
    assert sizes(ak.Array(rows(1))) == [[300] * 5] * 2


def test_a_plugged_regressor_is_refused_before_training_if_it_is_to_be_saved(toy_file, tmp_path):
    with pytest.raises(InputError, match="LinearRegression cannot be saved"):
        partonic.fit(toy_file, "rhic", tmp_path / "model", method=LinearRegression())
    assert not list(tmp_path.iterdir())


def test_the_range_is_that_of_the_cells_used(lo_file, tmp_path):
    partonic.fill_grid(lo_file, "rhic", tmp_path / "grid.root")
    estimator = partonic.fit(tmp_path / "grid.root", "rhic", method="linear").estimator
    assert estimator.in_range([[8, 4, 0, 0, -1], [8, 4, 0, 0, -0.8]]).tolist() == [True, False]
    table = toy_pairs(300, 1)
    table["hadron_pt"] *= 2
    estimator = partonic.fit(ak.Array(table), "rhic", method="linear").estimator
    assert estimator.in_range([[8, 14, 0, 0, -0.8], [8, 16, 0, 0, -0.8]]).tolist() == [True, False]


def test_a_regressor_that_overfits_its_cells_has_honest_resolutions():
    tree = DecisionTreeRegressor(random_state=0)
    model = partonic.fit(ak.Array(toy_pairs(3000, 1)), "rhic", method=tree, points="centroids")
    score = partonic.evaluate(ak.Array(toy_pairs(3000, 2)), model).score(model.method, "x1")
    assert score.pull_width == pytest.approx(1, abs=0.15)
