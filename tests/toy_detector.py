"""Photons and hadrons with a known spectrum, and a smearing that loses some and invents others."""

import awkward as ak
import numpy as np

FIELDS = ("pt", "eta", "phi")
LEVEL = {
    "extends": "rhic",
    "objects": {"photon": {"isolation": False}},
    "targets": {"x1": False, "x2": False},
}
NO_IDS = {"hadron_pdgId": False}
DETECTOR = LEVEL | {"input": {"branches": {"photon": "Ph", "hadron": "Tr"} | NO_IDS}}
TRUTH = LEVEL | {"input": {"branches": {"photon": "GenPh", "hadron": "GenTr"} | NO_IDS}}
EDGES = [2.0, 2.5, 3.1, 3.9, 5.0, 6.5, 9.0]


def tilted(pt, tilt):
    """A factor that runs from 1 − tilt to 1 + tilt over the bins."""
    return 1 + tilt * np.clip(
        2 * np.log(pt / EDGES[0]) / np.log(EDGES[-1] / EDGES[0]) - 1, -1.2, 1.2
    )


def toy_events(events, seed, tilt=0.0, resolution=0.08, weights=False):
    """Each event has a photon and a few hadrons, whose rate is multiplied by `tilted`."""
    rng = np.random.default_rng(seed)
    photon = {"pt": 4.5 + rng.exponential(3, events), "eta": rng.uniform(-0.37, 0.37, events)}
    photon["phi"] = rng.uniform(-np.pi, np.pi, events)
    owner = np.repeat(np.arange(events), rng.poisson(2.0, events))
    pt = 1.6 + rng.exponential(2.0, len(owner))
    kept = rng.random(len(pt)) < tilted(pt, tilt) / 1.5
    owner, pt = owner[kept], pt[kept]
    hadron = {"pt": pt, "eta": rng.uniform(-0.37, 0.37, len(pt))}
    hadron["phi"] = photon["phi"][owner] + np.pi + rng.normal(0, 0.5, len(pt))

    def smeared(particles, spread):
        noise = rng.normal(size=(3, len(particles["pt"])))
        angles = {k: particles[k] + 0.005 * noise[i] for i, k in enumerate(("eta", "phi"))}
        return {"pt": particles["pt"] * np.exp(spread * noise[2])} | angles

    def lists(prefix, particles, entry, chosen):
        counts = np.bincount(entry[chosen], minlength=events)
        wrapped = particles | {"phi": (particles["phi"] + np.pi) % (2 * np.pi) - np.pi}
        return {f"{prefix}_{k}": ak.unflatten(wrapped[k][chosen], counts) for k in FIELDS}

    # A hadron is sometimes found twice, the second time in another direction.
    tracks, ghosts = smeared(hadron, resolution), smeared(hadron, resolution)
    ghosts["eta"] = ghosts["eta"] - 0.3 * np.sign(ghosts["eta"])
    both = {k: np.column_stack([tracks[k], ghosts[k]]).ravel() for k in FIELDS}
    chances = np.column_stack([0.9 - 0.4 / pt, np.full(len(pt), 0.08)]).ravel()
    entries = np.arange(events)
    columns = lists("GenPh", photon, entries, slice(None)) | lists(
        "GenTr", hadron, owner, slice(None)
    )
    columns |= lists("Ph", smeared(photon, 0.05), entries, rng.random(events) < 0.85)
    columns |= lists("Tr", both, owner.repeat(2), rng.random(len(chances)) < chances)
    if weights:
        columns["weight"] = rng.uniform(0.5, 1.5, events) * np.where(
            rng.random(events) < 0.1, -1, 1
        )
    return ak.Array(columns)


SIDE_BY_SIDE = LEVEL | {"input": {"branches": {"photon": "ph", "hadron": "tr"}}}
TRUE_SIDE = LEVEL | {"input": {"branches": {"photon": "gph", "hadron": "gtr"}}}


def side_by_side(*rows, mark=0.0, **columns):
    """A pair table from rows of (count, measured hadron pT, true one), with None for no pair."""
    table = {}
    for prefix, position in (("", 1), ("g", 2)):
        pt = np.repeat(np.array([row[position] for row in rows], float), [row[0] for row in rows])
        momenta = {"ph": (8.0, 0.1, 0.2), "tr": (pt, -0.1, 3.0)}
        for name, momentum in momenta.items():
            for field, values in zip(FIELDS, momentum, strict=True):
                table[f"{prefix}{name}_{field}"] = np.where(np.isnan(pt), mark, values)
    return table | {name: np.broadcast_to(item, len(pt)).copy() for name, item in columns.items()}


def measured(*rows, **columns):
    """A pair table of data, from rows of (count, hadron pT)."""
    table = side_by_side(*((*row, None) for row in rows), **columns)
    return {name: values for name, values in table.items() if not name.startswith(("gph", "gtr"))}


def changed(analysis, branches=None, input=None, **tables):
    """The analysis with further branches, keys of `[input]` and tables."""
    branches = analysis["input"]["branches"] | (branches or {})
    return analysis | tables | {"input": analysis["input"] | (input or {}) | {"branches": branches}}
