"""Other inputs made from a Pythia particle list: some with another spectrum, some mismatched.

Each function takes the events, as `read` gives them, and a random generator.
"""

import awkward as ak
import numpy as np
import uproot

CHARGED = (11, 13, 211, 321, 2212, 3112, 3222, 3312, 3334)


def read(path):
    """The events, without the particles that are far outside the acceptance of rhic-event."""
    tree = uproot.open(path)["events"]
    fields = ("pt", "eta", "phi", "pdgId")
    particles = ak.zip({name: tree[f"Particle_{name}"].array() for name in fields})
    events = tree.arrays(["x1", "x2", "parton_pt", "weight"])
    return _with_particles(events, particles[abs(particles.eta) < 1.3])


def _with_particles(events, particles):
    return ak.with_field(events, particles, "Particle")


def _is_photon(particles):
    return particles.pdgId == 22


def _is_track(particles):
    kinds = abs(ak.flatten(particles.pdgId).to_numpy())
    return ak.unflatten(np.isin(kinds, CHARGED), ak.num(particles))


def _per_particle(particles, draw):
    return ak.unflatten(draw(size=int(ak.sum(ak.num(particles)))), ak.num(particles))


def _leading_pt(events, kind):
    own = events.Particle
    own = own[(abs(own.pdgId) == kind) & (abs(own.eta) < 0.35)]
    return ak.fill_none(ak.max(own.pt, axis=1), 0).to_numpy()


def _kept(events, rng, chance):
    chance = np.asarray(chance)
    return events[rng.random(len(events)) < chance / chance.max()]


def unchanged(events, rng):
    return events


def unweighted(events, rng):
    """As in data: events come as often as they occur, and not as they were sampled."""
    limit = np.quantile(events.weight.to_numpy(), 0.98)
    kept = _kept(events, rng, np.minimum(events.weight, limit))
    return ak.with_field(kept, np.maximum(kept.weight, limit), "weight")


def without_weights(events, rng):
    """The generator's sampling, which favours a hard scattering, is left in."""
    return ak.with_field(events, 1.0, "weight")


def photon_trigger(events, rng):
    return _kept(events, rng, 1 + np.tanh(_leading_pt(events, 22) - 8))


def photon_threshold(events, rng):
    return events[_leading_pt(events, 22) > 10]


def hadron_threshold(events, rng):
    return events[_leading_pt(events, 211) > 4]


def jet_trigger(events, rng):
    """It turns on at 8 GeV in a cone of 0.4 about the leading pion."""
    own = events.Particle
    pions = own[(abs(own.pdgId) == 211) & (abs(own.eta) < 0.35)]
    axis = ak.firsts(pions[ak.argmax(pions.pt, axis=1, keepdims=True)])
    apart = np.hypot(own.eta - axis.eta, np.arccos(np.cos(own.phi - axis.phi)))
    pt = ak.fill_none(ak.sum(own.pt * (apart < 0.4), axis=1), 0).to_numpy()
    return _kept(events, rng, 1 + np.tanh(pt - 8))


def harder_pdfs(events, rng):
    """Each density times x^0.3, which is a factor of 2 from x = 0.01 to 0.1, by weights."""
    return ak.with_field(events, events.weight * (events.x1 * events.x2) ** 0.3, "weight")


def softer_pdfs(events, rng):
    """The opposite, by dropping events."""
    return _kept(events, rng, (events.x1 * events.x2) ** -0.3)


def unequal_pdfs(events, rng):
    """As with a nucleus in one beam."""
    return _kept(events, rng, (events.x1 / events.x2) ** 0.3)


def smeared(events, rng, width=0.1):
    """Every charged particle's pT is smeared."""
    own = events.Particle
    factor = np.exp(width * _per_particle(own, rng.normal) * _is_track(own))
    return _with_particles(events, ak.with_field(own, own.pt * factor, "pt"))


def tracks(events, rng, efficiency=0.9):
    """A tracker and a photon detector: smeared tracks, of which some are lost, and no neutrals."""
    own = smeared(events, rng, 0.03).Particle
    found = _is_track(own) & (_per_particle(own, rng.random) < efficiency)
    return _with_particles(events, own[found | _is_photon(own)])


def narrower(events, rng, eta=0.35):
    return _with_particles(events, events.Particle[abs(events.Particle.eta) < eta])


def higher_threshold(events, rng, pt=0.5):
    return _with_particles(events, events.Particle[events.Particle.pt > pt])


def underlying_event(events, rng, mean=8.0):
    """A stand-in for multi-parton interactions: soft pions, whose number varies widely."""
    counts = rng.poisson(rng.gamma(2, mean / 2, len(events)))
    size = counts.sum()
    soft = {
        "pt": 0.2 + rng.exponential(0.35, size),
        "eta": rng.uniform(-1.3, 1.3, size),
        "phi": rng.uniform(-np.pi, np.pi, size),
        "pdgId": rng.choice([211, -211, 111], size),
    }
    added = ak.unflatten(ak.zip(soft), counts)
    return _with_particles(events, ak.concatenate([events.Particle, added], axis=1))
