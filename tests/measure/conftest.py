import pytest
from toy_detector import DETECTOR, EDGES, TRUTH, toy_events

import partonic


@pytest.fixture(scope="session")
def simulation():
    """It has signed weights."""
    return toy_events(12_000, seed=1, weights=True)


@pytest.fixture(scope="session")
def data():
    return toy_events(6000, seed=2, tilt=0.3)[
        ["Ph_pt", "Ph_eta", "Ph_phi", "Tr_pt", "Tr_eta", "Tr_phi"]
    ]


@pytest.fixture(scope="session")
def measure(data, simulation):
    def run(data=data, simulation=simulation, config=DETECTOR, truth=TRUTH, x=None, **options):
        x = x or partonic.Variable("hadron_pt", EDGES)
        return partonic.measure_spectrum(data, simulation, config, truth, x, **options)

    return run


@pytest.fixture(scope="session")
def result(measure):
    return measure()


@pytest.fixture(scope="session")
def per_trigger(measure):
    return measure(per_trigger=True)
