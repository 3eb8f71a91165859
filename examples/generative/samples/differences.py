"""Three cross sections that are a difference, and positive everywhere in their columns.

toy_base.root minus toy_subtracted.root: (1/x + 0.1) − 1/x, on 10 < x < 200.

dilepton_base.root minus dilepton_subtracted.root: p p → e⁺ e⁻ at 13 TeV through γ*/Z, minus photon
exchange alone, for masses from 20 to 200 GeV and an electron with pT > 10 GeV and |η| < 2.5.

real_emission.root: the real emission of the NLO photon + pion calculation with the `rhic` preset,
minus its counter-events. Rows with the same `event` belong together, and share `photon_pt` and
`hadron_pt`. Each part is infinite alone, so an event is kept or dropped whole by its emission,
which must leave the photon isolated and turn the pion to 2 < Δφ < π − 0.1 from it.

Files named *_reference.root are independent and far more precise. That of the real emission has
one row per event, with the sum of its weights.
"""

import math
from pathlib import Path

import numpy as np
from hard_process import generate, pt_eta_phi
from sample_files import Columns, main, write

import partonic
from partonic.generate.fixed_order.generator import FixedOrder
from partonic.generate.fixed_order.terms import Part

TOY_EVENTS = 100_000
X_MIN, X_MAX, OFFSET = 10.0, 200.0, 0.1

DILEPTON_EVENTS, DILEPTON_REFERENCE_EVENTS = 100_000, 1_000_000
ELECTRON_PT_MIN, ELECTRON_ETA_MAX = 10.0, 2.5
DILEPTON = (
    *("WeakSingleBoson:ffbar2gmZ = on", "23:onMode = off", "23:onIfMatch = 11 11"),
    *("PhaseSpace:mHatMin = 20", "PhaseSpace:mHatMax = 200"),
)
EXCHANGES = {"base": "WeakZ0:gmZmode = 0", "subtracted": "WeakZ0:gmZmode = 1"}

EMISSION_EVENTS, EMISSION_POINTS, EMISSION_REFERENCE_POINTS = 200_000, 3_000_000, 20_000_000
DELTA_PHI_MIN, DELTA_PHI_MAX = 2.0, math.pi - 0.1


def make_toy(folder: Path, scale: float) -> None:
    rng, events = np.random.default_rng(1), math.ceil(TOY_EVENTS * scale)
    falling = math.log(X_MAX / X_MIN)
    for name, flat in (("base", OFFSET * (X_MAX - X_MIN)), ("subtracted", 0.0)):
        is_flat, u = rng.random(events) < flat / (falling + flat), rng.random(events)
        x = np.where(is_flat, X_MIN + (X_MAX - X_MIN) * u, X_MIN * np.exp(falling * u))
        weight = np.full(events, (falling + flat) / events)
        write(folder / f"toy_{name}.root", {"x": x, "weight": weight})


def accepted_electron(leptons: Columns) -> Columns:
    pt, eta, _ = pt_eta_phi(leptons, "electron")
    kept = (pt > ELECTRON_PT_MIN) & (np.abs(eta) < ELECTRON_ETA_MAX)
    return {"electron_energy": (pt * np.cosh(eta))[kept], "electron_pt": pt[kept]}


def make_dileptons(folder: Path, scale: float) -> None:
    seeds = iter(range(1, 5))
    for suffix, events in (("", DILEPTON_EVENTS), ("_reference", DILEPTON_REFERENCE_EVENTS)):
        for name, exchange in EXCHANGES.items():
            settings, count = (*DILEPTON, exchange), math.ceil(events * scale)
            sample = generate(settings, {"electron": (11,)}, count, next(seeds), accepted_electron)
            write(folder / f"dilepton_{name}{suffix}.root", sample)


def emissions(generator: FixedOrder, rng: np.random.Generator, points: int) -> Columns:
    """The real row and counter-events of each event whose emission passes the cut."""
    blocks = []
    for first in range(0, points, generator.block):
        table = generator.sample(rng, min(generator.block, points - first), first, points)
        rows = {name: table[name].to_numpy() for name in table.fields}
        delta_phi = np.arccos(np.cos(rows["hadron_phi"] - rows["photon_phi"]))
        # An emission that spoils the isolation has no real row, so its event is dropped too.
        passes = (rows["part"] == Part.REAL) & (delta_phi > DELTA_PHI_MIN)
        passes &= delta_phi < DELTA_PHI_MAX
        kept = np.isin(rows["event"], rows["event"][passes])
        blocks.append({n: rows[n][kept] for n in ("event", "photon_pt", "hadron_pt", "weight")})
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def unweighted(rows: Columns, rng: np.random.Generator, events: int) -> Columns:
    """About `events` whole events, nearly all with the same sum of |weight|."""
    size = np.bincount(rows["event"], np.abs(rows["weight"]))
    chance = np.minimum(events * size / size.sum(), 1)
    kept = (rng.random(len(chance)) < chance)[rows["event"]]
    rows = {name: values[kept] for name, values in rows.items()}
    return rows | {"weight": rows["weight"] / chance[rows["event"]]}


def summed_by_event(rows: Columns) -> Columns:
    starts = np.flatnonzero(np.diff(rows["event"], prepend=-1))
    first_rows = {name: values[starts] for name, values in rows.items()}
    return first_rows | {"weight": np.add.reduceat(rows["weight"], starts)}


def make_real_emission(folder: Path, scale: float) -> None:
    generator, rng = FixedOrder("nlo", partonic.load_analysis("rhic")), np.random.default_rng(1)
    rows = emissions(generator, rng, math.ceil(EMISSION_POINTS * scale))
    write(folder / "real_emission.root", unweighted(rows, rng, math.ceil(EMISSION_EVENTS * scale)))
    rows = emissions(generator, rng, math.ceil(EMISSION_REFERENCE_POINTS * scale))
    write(folder / "real_emission_reference.root", summed_by_event(rows))


def make(folder: Path, scale: float = 1.0) -> None:
    make_toy(folder, scale)
    make_dileptons(folder, scale)
    make_real_emission(folder, scale)


if __name__ == "__main__":
    main(make, __doc__)
