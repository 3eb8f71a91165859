"""Writes the tutorial's two ntuples: the built-in sample, as another group might have stored it."""

import awkward as ak
import numpy as np
import uproot

import partonic

with uproot.open(partonic.demo_sample()) as file:
    events = file["events"].arrays()

pt, eta, phi = 1000 * events.Particle_pt, events.Particle_eta, events.Particle_phi
momentum = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
measured = {"part": ak.zip(momentum | {"pid": events.Particle_pdgId}), "evtNo": events.event}
simulated = {
    "pdf_x1": events.x1,
    "pdf_x2": events.x2,
    "ptHat": 1000 * events.parton_pt,
    "xsWeight": events.weight,
    "triggerWeight": np.ones(len(events)),
}

# Every fourth event stands in for data. Without its weight, its spectrum is too hard.
is_data = np.arange(len(events)) % 4 == 0
for path, branches, rows in (
    ("simulation.root", measured | simulated, ~is_data),
    ("data.root", measured, is_data),
):
    with uproot.create(path) as file:
        file.mktree("ana/tree", {name: values[rows] for name, values in branches.items()})
