import bisect
import math

import numpy as np
import pytest
from plain_loops import sums_by_event

import partonic
from partonic.analysis.axes import Axis
from partonic.analysis.variations import scale_group
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.sums import Sums
from partonic.selection.pairs import Pairs
from partonic.study import phenix, plan
from partonic.study.distributions import Distributions, fill_distributions, peak
from partonic.study.orders import LO, NLO, NLO_QED, QED
from partonic.study.reconstruction import Cells, Reconstruction, fill_cells
from partonic.study.record import Record

RHIC = partonic.load_analysis("rhic")


def pairs_of(event, weight, half=None, **columns):
    values = {"photon_pt": 6.2, "hadron_pt": 3, "photon_eta": 0, "hadron_eta": 0, "cos_dphi": -1}
    values |= {"part": 0, "x1": 0.03, "x2": 0.04, "z": 0.5} | columns
    values = {name: np.resize(own, len(event)).astype(float) for name, own in values.items()}
    truth = {name: values.pop(name) for name in RHIC.targets}
    varied = np.column_stack([weight if half is None else half, weight])
    further = {"part": values.pop("part")}
    return Pairs(
        np.arange(len(event)), event, weight, {}, values, truth, varied, (scale_group(),), further
    )


def recorded(arrays):
    return Record(arrays, None, None)


def test_the_orders_are_sums_over_parts_with_errors_by_events():
    rng = np.random.default_rng(1)
    event, part = np.arange(600) // 6, np.tile(np.arange(6), 100)
    weight, z = rng.normal(1, 3, 600), rng.uniform(0.4, 0.5, 600)
    arrays = fill_distributions(pairs_of(event, weight, part=part, z=z), RHIC, maps=True)
    found = Distributions(RHIC, recorded(arrays))
    for order, kept in ((LO, part == 0), (NLO, part < 5), (NLO_QED, part < 6)):
        bins = [bisect.bisect(list(np.linspace(0, 1.5, 61)), value) for value in z[kept]]
        spectrum = found.histogram(order, "z").to_hist().view(flow=True)
        for index, expected in sums_by_event(bins, event[kept], weight[kept]).items():
            assert (spectrum[index].value, spectrum[index].variance) == pytest.approx(expected)
    assert found.summary()[QED]["cross_section"] == pytest.approx(weight[part == 5].sum())
    by_pt = found.histogram(LO, "photon_pt", "z").to_hist()[6.2j, :]
    np.testing.assert_allclose(by_pt.values(), found.histogram(LO, "z").to_hist().values())


def test_a_peak_is_found_beside_a_spike_of_misbinned_weight():
    axis = Axis("z", np.linspace(0, 1, 41), False, "z", "", "")

    def peak_of(values):
        return peak(
            Spectrum.of_variances([axis], Sums.of_weights(*[np.pad(np.abs(values), 1)] * 2))
        )

    values = axis.centres**3 * (1 - axis.centres) ** 7
    assert peak_of(values) == pytest.approx(0.3, abs=0.005)
    values[17:19] += np.array([0.5, -0.4]) * values.max()
    assert peak_of(values) == pytest.approx(0.3, abs=0.01)
    assert math.isnan(peak_of(np.exp(-axis.centres)))


def test_cells_stand_at_their_centres_and_shift_with_the_scale():
    weight, z = np.ones(102), [0.2, 0.6] * 50 + [0.9, 0.9]
    pairs = pairs_of(
        np.arange(102), weight, np.tile([1.0, 3.0], 51), z=z, photon_pt=[6.2] * 100 + [9, 9]
    )
    record = recorded(fill_cells(pairs, RHIC))
    cells = Cells.of(record.sums("cells")["weight"], RHIC)
    assert cells.pairs.observables["photon_pt"] == [6.5]
    assert cells.pairs.truth["z"] == pytest.approx([0.4])
    assert cells.noise["z"] == pytest.approx(0.2 / 10)
    shifts = Reconstruction(RHIC, record, {}, None, None).shifts["z"]
    assert shifts["weight_scale_half"] == pytest.approx([0.5 / 0.4 - 1])


def test_the_slope_and_its_error_agree_with_repeated_samples():
    """Neighbouring bins share their noise, as they do through counter-events."""
    bins = phenix.MEASURED[:2].T
    exact = np.diff(bins).ravel() * np.exp(-8 * bins.mean(axis=1))
    shifts = 0.02 * exact[:, np.newaxis] * (np.eye(6) - 0.7 * np.eye(6, k=1))
    noise = np.random.default_rng(1).normal(size=(400, 6)) @ shifts.T
    fit = phenix.SlopeFit(bins, np.ones(6))
    slopes = [fit(exact + item, shifts @ shifts.T) for item in noise]
    values, errors = (np.array([item[key] for item in slopes]) for key in ("value", "error"))
    assert values.mean() == pytest.approx(8, abs=0.01)
    assert values.std() == pytest.approx(errors.mean(), rel=0.1)


def test_the_fit_to_the_measured_points_is_numpys():
    lower, upper, yields, errors, _ = phenix.MEASURED
    slope, _ = np.polyfit((lower + upper) / 2, np.log(yields), 1, w=yields / errors)
    fit = phenix.SlopeFit(phenix.MEASURED[:2].T, errors / yields)
    assert fit(yields * (upper - lower), np.eye(6))["value"] == pytest.approx(-slope)


def test_the_plan_follows_the_analysis():
    assert len(plan.every_method(RHIC)) == 13
    photon = partonic.load_analysis("isolated-photon")
    assert plan.every_method(photon) == [
        *("linear-observables", "kernel-observables", "mlp", "correction")
    ]
    changes = plan.generator_changes(None, "DSS", [211])
    analysis = phenix.phenix_analysis(plan.load_setups(["lhc"], changes)["lhc"], phenix.SOFT)
    assert (analysis.generator.fragmentation, analysis.beams.sqrt_s) == ("DSS", 200)
    assert analysis.generator.fragmentation_hadrons == (211,)
