"""The rhic grid from a particle list, in plain uproot, awkward and hist: columnar.py INPUT..."""

import sys

import awkward as ak
import hist
import numpy as np
import uproot

FIELDS = ("pt", "eta", "phi", "pdgId")
AXES = ((10, 5, 15), (10, 2, 15), (5, -0.35, 0.35), (5, -0.35, 0.35), (6, -1, np.cos(2)))


def delta_phi(a, b):
    return abs((a.phi - b.phi + np.pi) % (2 * np.pi) - np.pi)


def select(events):
    columns = {name: ak.values_astype(events[f"Particle_{name}"], float) for name in FIELDS}
    particles = ak.zip(columns | {"index": ak.local_index(columns["pt"])})
    central, kind = abs(particles.eta) <= 0.35, abs(particles.pdgId)
    photons = particles[central & (kind == 22) & (particles.pt >= 5) & (particles.pt <= 15)]
    visible = particles[(kind != 12) & (kind != 13) & (kind != 14) & (kind != 16)]
    photon, other = ak.unzip(ak.cartesian([photons, visible], nested=True))
    r = np.hypot(photon.eta - other.eta, delta_phi(photon, other))
    inside = (r <= 0.4) & (photon.index != other.index)
    r, share = r[inside], (other.pt / photon.pt)[inside]
    near, far = ak.unzip(
        ak.cartesian([ak.zip({"r": r}), ak.zip({"r": r, "share": share})], axis=2, nested=True)
    )
    enclosed = ak.sum(far.share * (far.r <= near.r), axis=-1)
    photons = photons[ak.all(enclosed <= ((1 - np.cos(r)) / (1 - np.cos(0.4))) ** 4, axis=-1)]
    photons = photons[ak.argsort(photons.pt, ascending=False)][:, :1]
    hadrons = particles[central & (kind == 211) & (particles.pt >= 2)]
    pairs = ak.cartesian({"photon": photons, "hadron": hadrons})
    return pairs[delta_phi(pairs.photon, pairs.hadron) > 2]


grids = [
    hist.Hist(*(hist.axis.Regular(*axis) for axis in AXES), storage="weight") for _ in range(4)
]
count = total = 0
branches = [*(f"Particle_{name}" for name in FIELDS), "x1", "x2", "parton_pt", "weight"]
for events in uproot.iterate(dict.fromkeys(sys.argv[1:], "events"), branches, step_size=100_000):
    pairs = select(events)
    entry = np.repeat(np.arange(len(events)), ak.num(pairs).to_numpy())
    photon, hadron = ak.unzip(ak.flatten(pairs))
    weight, x1, x2, parton = (
        events[n].to_numpy()[entry] for n in ("weight", "x1", "x2", "parton_pt")
    )
    cosine = np.cos(delta_phi(photon, hadron))
    for grid, value in zip(grids, (1, x1, x2, hadron.pt.to_numpy() / parton), strict=True):
        grid.fill(photon.pt, hadron.pt, photon.eta, hadron.eta, cosine, weight=weight * value)
    count, total = count + len(weight), total + weight.sum()
print(count, total)
