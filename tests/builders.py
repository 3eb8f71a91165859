"""Small inputs for tests."""

import awkward as ak
import numpy as np
import uproot

from partonic.sets.qcd import PARTONS


def write_tree(path, columns, name="events", basket=None):
    arrays = {key: ak.Array(value) for key, value in columns.items()}
    entries = len(next(iter(arrays.values())))
    with path.open("w+b") as file, uproot.recreate(file) as directory:
        tree = directory.mktree(name, {key: array.type.content for key, array in arrays.items()})
        step = basket or max(entries, 1)
        for start in range(0, entries, step):
            tree.extend({key: array[start : start + step] for key, array in arrays.items()})
    return path


def rows(n, **changes):
    """A pair table of n equal rows that pass the rhic selection."""
    values = {
        "photon_pt": 8.5,
        "photon_eta": 0.1,
        "photon_phi": 0.0,
        "hadron_pt": 4.0,
        "hadron_eta": -0.1,
        "hadron_phi": 3.0,
        "x1": 0.03,
        "x2": 0.04,
        "z": 0.5,
    } | changes
    return {
        name: np.full(n, value) if np.isscalar(value) else np.asarray(value)
        for name, value in values.items()
        if value is not None
    }


def leading_order(table, sqrt_s=500.0):
    pt, eta1, eta2 = (np.asarray(table[name]) for name in ("photon_pt", "photon_eta", "hadron_eta"))
    return {
        "x1": pt * (np.exp(eta1) + np.exp(eta2)) / sqrt_s,
        "x2": pt * (np.exp(-eta1) + np.exp(-eta2)) / sqrt_s,
        "z": np.asarray(table["hadron_pt"]) / pt,
    }


def toy_factor(table):
    """The mean of truth / leading order in `toy_pairs`."""
    return (
        1.1 + 0.3 * np.asarray(table["hadron_eta"]) - 0.1 * np.log(np.asarray(table["photon_pt"]))
    )


def toy_noise(table):
    """The relative spread of the truth in `toy_pairs`."""
    return 0.05 * np.exp(2 * np.asarray(table["photon_eta"]))


def toy_pairs(n, seed):
    """A pair table whose truth has a known mean and spread at every point."""
    rng = np.random.default_rng(seed)
    table = {
        "photon_pt": rng.uniform(5, 15, n),
        "photon_eta": rng.uniform(-0.35, 0.35, n),
        "photon_phi": rng.uniform(-np.pi, np.pi, n),
        "hadron_pt": rng.uniform(2, 10, n),
        "hadron_eta": rng.uniform(-0.35, 0.35, n),
    }
    table["hadron_phi"] = table["photon_phi"] + np.pi + rng.uniform(-1.1, 1.1, n)
    for name, value in leading_order(table).items():
        table[name] = value * (toy_factor(table) + toy_noise(table) * rng.normal(size=n))
    return table | {"weight": rng.uniform(0.5, 1.5, n)}


def signed_toy_pairs(n, seed):
    """Events of a row and a counter-row, whose signed mean is again `toy_factor`.

    The rows have the weights 4 and −3 and are shifted by 3 and 4 steps, so the shifts cancel in
    the signed sum alone.
    """
    table = {name: np.repeat(values, 2) for name, values in toy_pairs(n, seed).items()}
    for name, value in leading_order(table).items():
        table[name] = table[name] + value * np.tile([0.03, 0.04], n)
    return table | {"weight": table["weight"] * np.tile([4, -3], n), "event": np.arange(2 * n) // 2}


def particle_list(events, **columns):
    """From a list of events, each a list of (pt, eta, phi, pdgId)."""
    counts = [len(event) for event in events]
    flat = np.array([particle for event in events for particle in event], float).reshape(-1, 4)
    fields = {
        "pt": flat[:, 0],
        "eta": flat[:, 1],
        "phi": flat[:, 2],
        "pdgId": flat[:, 3].astype("i4"),
    }
    counts = np.array(counts, dtype=int)
    lists = {f"Particle_{name}": ak.unflatten(v.copy(), counts) for name, v in fields.items()}
    return lists | {name: np.asarray(values) for name, values in columns.items()}


def random_events(n, seed):
    """Busy events, with soft particles crowding each photon."""
    rng = np.random.default_rng(seed)
    events = []
    for _ in range(n):
        event = []
        for _ in range(rng.integers(0, 4)):
            eta, phi = rng.uniform(-0.45, 0.45), rng.choice([0.05, 3.1, -3.1, 6.2])
            event.append((rng.uniform(4, 17), eta, phi, 22))
            for _ in range(rng.integers(0, 4)):
                d_eta, d_phi = rng.uniform(-0.45, 0.45, 2)
                kind = rng.choice([211, 22, 13, -14, 111])
                event.append((rng.exponential(0.8), eta + d_eta, phi + d_phi, kind))
        for _ in range(rng.integers(0, 5)):
            kind = rng.choice([211, -211, 321])
            event.append((rng.uniform(1, 17), rng.uniform(-0.45, 0.45), rng.uniform(-3, 3), kind))
        events.append([event[i] for i in rng.permutation(len(event))])
    return events


def rhic(**tables):
    return {"extends": "rhic"} | tables


def at(density, x, q):
    """x f by parton."""
    x, q = np.broadcast_arrays(np.atleast_1d(x).astype(float), q)
    values = density(x.copy(), density.at_scales(np.log(q[:, np.newaxis] ** 2)))[:, 0]
    return dict(zip(PARTONS, values.T, strict=True))


def no_pictures(figure, formats):
    """Stands in for `render`."""
    return [b""] * len(formats)
