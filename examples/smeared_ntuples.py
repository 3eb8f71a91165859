"""Writes data.root and simulation.root, for practising a measurement.

Both are drawn from the built-in sample, with replacement. The detector is only a smearing: it
loses some particles, and blurs the momenta of the others.
"""

import awkward as ak
import numpy as np
import uproot

import partonic

LUMINOSITY = 4.0  # in 1/pb
SIMULATED_EVENTS = 60_000

with uproot.open(partonic.demo_sample()) as file:
    sample = file["events"].arrays()
weight = sample.weight.to_numpy()
random = np.random.default_rng(1)


def drawn(count):
    """Unweighted events, each turned about the beam by its own angle."""
    events = sample[random.choice(len(sample), count, p=weight / weight.sum())]
    phi = (events.Particle_phi + random.uniform(0, 2 * np.pi, count)) % (2 * np.pi)
    fields = {name: events[f"Particle_{name}"] for name in ("pt", "eta", "pdgId")}
    return ak.zip(fields | {"phi": phi}), events


def smeared(particles):
    flat, counts = ak.flatten(particles), ak.num(particles)
    pt, noise = flat.pt.to_numpy(), random.normal(size=(3, len(flat)))
    resolution = np.where(flat.pdgId == 22, 0.03 + 0.08 / np.sqrt(pt), 0.04 + 0.01 * pt)
    blurred = {
        "pt": pt * np.exp(resolution * noise[0]),
        "eta": flat.eta + 0.005 * noise[1],
        "phi": flat.phi + 0.005 * noise[2],
        "pdgId": flat.pdgId,
    }
    is_found = random.random(len(flat)) < 0.9 * (1 - np.exp(-pt))
    return ak.unflatten(ak.zip(blurred), counts)[ak.unflatten(is_found, counts)]


def write(path, branches):
    with uproot.create(path, compression=uproot.ZSTD(1)) as file:
        file.mktree("events", branches)


particles, _ = drawn(random.poisson(LUMINOSITY * weight.sum()))
write("data.root", {"Reco": smeared(particles)})

particles, events = drawn(SIMULATED_EVENTS)
truth = {name: events[name] for name in ("x1", "x2", "parton_pt")}
in_pb = np.full(SIMULATED_EVENTS, weight.sum() / SIMULATED_EVENTS)
write(
    "simulation.root", {"Reco": smeared(particles), "Particle": particles, "weight": in_pb} | truth
)
