"""Emissions beside Δφ = π, with counter-events on it, as any generator might store them."""

import awkward as ak
import numpy as np
import pytest
from builders import rhic, rows

import partonic
from partonic import InputError, Runner, Variable

DELTA_PHI = "delta_phi(photon_phi, hadron_phi)"
EVENTS = 2000
RNG = np.random.default_rng(0)
DISTANCE, PT = np.exp(RNG.uniform(-9, -0.1, EVENTS)), RNG.uniform(2, 15, EVENTS)
# Each event's weights sum to 1.
TABLE = ak.Array(
    rows(
        2 * EVENTS,
        event=np.arange(EVENTS).repeat(2),
        weight=np.column_stack([1 + 1 / DISTANCE, -1 / DISTANCE]).ravel(),
        hadron_phi=np.column_stack([np.pi - DISTANCE, np.full(EVENTS, np.pi)]).ravel(),
        hadron_pt=np.column_stack([PT * (1 + DISTANCE), PT]).ravel(),
    )
)
WIDE = (1 + 1 / DISTANCE)[np.pi - DISTANCE < 2.9].sum()


def test_a_last_edge_of_3_14_keeps_the_counter_events():
    found = partonic.fill_histogram(TABLE, "rhic", Variable(DELTA_PHI, [2, 2.9, 3.14]))
    np.testing.assert_allclose(found.values, [WIDE, EVENTS - WIDE])
    assert found.edges[-1] == np.pi


@pytest.mark.usefixtures("blank_pictures")
def test_a_saved_spectrum_that_ends_at_3_14_is_drawn_beside_them():
    typed = {"edges": [2, 2.9, 3.14], "values": [1, 2], "covariance": {"total": [[1, 0], [0, 1]]}}
    inputs = [TABLE, partonic.load_spectrum(typed)]
    drawn = partonic.spectrum_figure(inputs, "rhic", DELTA_PHI, normalise="bin")
    events, saved = drawn.spectra.values()
    np.testing.assert_allclose([events.values, saved.values], [[WIDE, EVENTS - WIDE], [1, 2]])


@pytest.mark.parametrize(
    ("cuts", "variables", "fault"),
    [
        ({}, [Variable(DELTA_PHI, [2, 3.14, 3.2])], "bins in delta_phi"),
        ({}, [Variable("hadron_pt"), Variable("cos_dphi", [-0.999999, 0])], "bins in cos_dphi"),
        ({}, [Variable("hadron_pt", 50, where=f"{DELTA_PHI} < 3.14")], "cuts or conditions"),
        ({"open": f"{DELTA_PHI} < 3.14"}, [Variable("hadron_pt", 50)], "cuts or conditions"),
    ],
)
def test_any_other_edge_or_cut_between_them_is_refused(cuts, variables, fault):
    with pytest.raises(InputError, match=f"the {fault}.* not infrared safe"):
        partonic.fill_histogram(
            TABLE, rhic(cuts=cuts), *variables, runner=Runner(2, chunk_size=500)
        )


def test_a_grids_bins_are_checked_too():
    def grid(last, **tables):
        angle = {"expression": DELTA_PHI, "bins": 1, "range": [2, last]}
        return partonic.fill_grid(TABLE, rhic(observables={"angle": angle}, **tables))

    np.testing.assert_allclose(grid("pi").view("angle").values(), EVENTS)
    with pytest.raises(InputError, match="bins in angle are not infrared safe"):
        grid(3.14)
    unchecked = grid(3.14, input={"checks": {"infrared_safety": False}})
    emissions = (1 + 1 / DISTANCE)[np.pi - DISTANCE <= 3.14].sum()
    np.testing.assert_allclose(unchecked.view("angle").values(), emissions)


@pytest.mark.usefixtures("blank_pictures")
def test_events_are_drawn_in_the_bins_of_a_grid_beside_them():
    analysis = rhic(observables={"angle": {"expression": DELTA_PHI, "bins": 1, "range": [2, 3.14]}})
    emissions = TABLE[TABLE.weight > 0]
    inputs = [emissions, partonic.fill_grid(emissions, analysis)]
    drawn = partonic.spectrum_figure(inputs, analysis, "angle", normalise="bin")
    expected = (1 + 1 / DISTANCE)[np.pi - DISTANCE <= 3.14].sum()
    np.testing.assert_allclose([item.values for item in drawn.spectra.values()], expected)


def test_only_a_fit_that_may_use_the_cells_depends_on_their_edges():
    analysis = rhic(observables={"angle": {"expression": DELTA_PHI, "bins": 1, "range": [2, 3.14]}})
    assert partonic.fit(TABLE, analysis, method="leading-order").training.pairs == 2 * EVENTS
    with pytest.raises(InputError, match="bins in angle are not infrared safe"):
        partonic.fit(TABLE, analysis, method="linear")


def test_narrow_bins_are_only_noisy():
    """They part many events, but a few at each edge."""
    found = partonic.fill_histogram(TABLE, "rhic", Variable("hadron_pt", 1000, (2, 15)))
    expected = np.histogram(TABLE.hadron_pt, found.edges, weights=TABLE.weight)[0]
    np.testing.assert_allclose(found.values, expected, atol=1e-8)
