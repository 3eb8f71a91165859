"""p p → Z W → e⁺ e⁻ q q′ at 13 TeV, at parton level and after a smearing.

zw.root and zw_test.root are independent samples of the Standard Model. zw_prime.root has a W′ of
1.3 TeV and a width of 15 GeV, with 10% of zw.root's cross section. The partons lp, lm, q1 and q2
are measured as mlp, mlm, j1 and j2, where j1 is the harder jet. All are massless. The Z has a
mass of 66 to 116 GeV, and the W of 55 to 105 GeV. The cuts are on the measured objects.

The smearing is no detector simulation: each parton gives one object, however close the others are.
"""

import math
from functools import partial
from pathlib import Path

import numpy as np
from hard_process import generate, pt_eta_phi
from sample_files import Columns, main, write

EVENTS, TEST_EVENTS, PRIME_EVENTS = 400_000, 100_000, 20_000
PRIME_SHARE = 0.1
JET_RESPONSE = 0.93
JET_PT_MIN, LEPTON_PT_MIN, ETA_MAX = 25.0, 10.0, 2.5

PARTICLES = {"lp": (-11,), "lm": (11,), "q1": (2, -2), "q2": (1, -1)}
DECAYS = (
    *("23:onMode = off", "23:onIfMatch = 11 11", "23:mMin = 66", "23:mMax = 116"),
    *("24:onMode = off", "24:onIfMatch = 2 1", "24:mMin = 55", "24:mMax = 105"),
    *("1:m0 = 0", "2:m0 = 0", "11:m0 = 0"),
)
STANDARD = ("WeakDoubleBoson:ffbar2ZW = on", *DECAYS)
PRIME = (
    *("NewGaugeBoson:ffbar2Wprime = on", "Wprime:coup2WZ = 1"),
    *("34:m0 = 1300", "34:mMin = 1000", "34:mMax = 1600"),
    *("34:mWidth = 15", "34:doForceWidth = on", "34:onMode = off", "34:onIfMatch = 24 23"),
    *DECAYS,
)


def smear_lepton(rng: np.random.Generator, true: np.ndarray) -> np.ndarray:
    pt, eta, phi = true
    resolution = np.interp(pt, [0, 500], [0.01, 0.03])
    return rng.normal([pt, eta, phi], np.broadcast_arrays(resolution * pt, 0.001, 0.001))


def smear_jet(rng: np.random.Generator, true: np.ndarray) -> np.ndarray:
    pt, eta, phi = true
    resolution = np.hypot(0.8 / np.sqrt(pt), 0.05)
    angle = np.hypot(0.2 / np.sqrt(pt), 0.01)
    return rng.normal([JET_RESPONSE * pt, eta, phi], [resolution * pt, angle, angle])


def measure(rng: np.random.Generator, partons: Columns) -> Columns:
    """Both levels of the events whose measured objects pass the cuts."""
    lp, lm, q1, q2 = (pt_eta_phi(partons, name) for name in PARTICLES)
    mlp, mlm = smear_lepton(rng, lp), smear_lepton(rng, lm)
    j1, j2 = smear_jet(rng, q1), smear_jet(rng, q2)
    q1, q2, j1, j2 = np.where(j1[0] > j2[0], [q1, q2, j1, j2], [q2, q1, j2, j1])

    kept = (j2[0] > JET_PT_MIN) & (np.minimum(mlp[0], mlm[0]) > LEPTON_PT_MIN)
    kept &= np.all(np.abs([mlp[1], mlm[1], j1[1], j2[1]]) < ETA_MAX, axis=0)
    objects = {"lp": lp, "lm": lm, "q1": q1, "q2": q2, "mlp": mlp, "mlm": mlm, "j1": j1, "j2": j2}
    columns = {}
    for name, values in objects.items():
        pt, eta, phi = values[:, kept]
        columns[f"{name}_px"] = pt * np.cos(phi)
        columns[f"{name}_py"] = pt * np.sin(phi)
        columns[f"{name}_pz"] = pt * np.sinh(eta)
    return columns


def make(folder: Path, scale: float = 1.0) -> None:
    def sample(settings: tuple[str, ...], events: int, seed: int) -> Columns:
        smeared = partial(measure, np.random.default_rng(seed))
        return generate(settings, PARTICLES, math.ceil(events * scale), seed, smeared)

    standard = sample(STANDARD, EVENTS, seed=1)
    write(folder / "zw.root", standard)
    prime = sample(PRIME, PRIME_EVENTS, seed=2)
    prime["weight"] *= PRIME_SHARE * standard["weight"].sum() / prime["weight"].sum()
    write(folder / "zw_prime.root", prime)
    write(folder / "zw_test.root", sample(STANDARD, TEST_EVENTS, seed=3))


if __name__ == "__main__":
    main(make, __doc__)
