"""An unfolding's coordinates where each true particle has a measured twin: mostly their difference.

A network cannot copy a direction to a part in a thousand, but it easily learns a difference that
is scaled to its own spread. Narrow masses and the balance of pT remain coordinates of their own.
"""

from typing import Self

import numpy as np
from pydantic import NonNegativeInt

from partonic.analysis.table import Name, Table
from partonic.generative import decays
from partonic.generative.space import Space, from_log_polar, mass_of, to_log_polar
from partonic.numeric import Floats

# The interquartile range of the error in η or φ below which a direction is a coordinate.
SHARP_DIRECTION = 0.01
# A difference is learned where it spreads less than this share of the true coordinate's spread.
WELL_MEASURED = 0.25
# What is equal but for rounding must become a constant.
DECIMALS = 9
MOST_RESCALINGS = 100
LARGEST_COSINE = 1 - 1e-15


class Residuals(Table):
    """The coordinates are the plain columns, those of each sharp group, and those of the chain.

    A sharp group has its particles' log pT, η and φ. If it is a resonance, its mass stands in for
    the first log pT, and the others are relative to that one. All other particles form a chain of
    decays, whose px and py are those of the whole event.
    """

    sharp: tuple[tuple[Name, ...], ...]
    """Lone particles, and resonances without inner ones, whose directions are sharply measured."""
    relative: tuple[NonNegativeInt, ...] = ()
    """The coordinates from which the measured value is subtracted."""

    @classmethod
    def choose(cls, space: Space, given: Space, values: Floats, rows: Floats) -> Self | None:
        """None unless the given particles, in their order, measure the true ones."""
        if not space.particles or len(given.particles) != len(space.particles) or space.overlap:
            return None
        frame = cls(sharp=_sharp_groups(space, given, values, rows))
        true, measured = frame._both(space, given, values, rows)
        differences = _wrapped(true - measured, frame._azimuths(space))
        is_relative = _spread(differences) < WELL_MEASURED * _spread(true)
        is_relative[: len(space.columns)] = False
        frame = cls(sharp=frame.sharp, relative=tuple(np.flatnonzero(is_relative).tolist()))
        varies = np.ptp(frame.coordinates(space, given, values, rows), axis=0).any()
        return frame if frame.relative and varies else None

    def coordinates(self, space: Space, given: Space, values: Floats, rows: Floats) -> Floats:
        """Of the true `values` that were measured as `rows`. `values` is the inverse."""
        true, measured = self._both(space, given, values, rows)
        relative = list(self.relative)
        true[:, relative] = _wrapped(true - measured, self._azimuths(space))[:, relative]
        plain = len(space.columns)
        return np.hstack([true[:, :plain], true[:, plain:].round(DECIMALS)])

    def values(self, space: Space, given: Space, coordinates: Floats, rows: Floats) -> Floats:
        angle, relative = self._angle(space, given, rows), list(self.relative)
        absolute = coordinates.copy()
        absolute[:, relative] += self._measured(space, given, rows, angle)[:, relative]
        return _turned(space, self._rows(space, absolute), angle)

    def conditions(self, space: Space, given: Space, rows: Floats) -> Floats:
        """What the networks see of a measured row. Only its last column changes with a rotation."""
        angle, plain = self._angle(space, given, rows), len(given.columns)
        measured = self._measured(space, given, rows, angle)[:, len(space.columns) :]
        extra = list(given.observables(rows).values())[plain + len(given.resonances) :]
        particles = np.column_stack([measured, *extra, angle]).round(DECIMALS)
        return np.hstack([rows[:, :plain], particles])

    def peaks(self, space: Space) -> list[int]:
        """The coordinates that are resonances' masses, and not their differences."""
        starts = np.cumsum([len(space.columns), *(3 * len(group) for group in self.sharp)]).tolist()
        found = [start for start, group in zip(starts, self.sharp, strict=False) if group[1:]]
        found += [starts[-1] + column for column in decays.peak_columns(self._chain(space))]
        return [column for column in found if column not in self.relative]

    def _chain(self, space: Space) -> Space:
        sharp = {name for group in self.sharp for name in group}
        return Space(
            particles={k: mass for k, mass in space.particles.items() if k not in sharp},
            resonances={k: v for k, v in space.resonances.items() if sharp.isdisjoint(v)},
        )

    def _azimuths(self, space: Space) -> list[int]:
        start = len(space.columns) + 3 * sum(map(len, self.sharp))
        in_chain = decays.cosine_columns(self._chain(space))
        return [*range(len(space.columns) + 2, start, 3), *(start + k + 1 for k in in_chain)]

    def _angle(self, space: Space, given: Space, rows: Floats) -> Floats:
        """The measured azimuth of the first group or particle, from which all others count."""
        first = space.positions(self.sharp[0]) if self.sharp else [0]
        px, py = given.momenta(rows)[:, first, :2].sum(axis=1).T
        return np.asarray(np.arctan2(py, px))

    def _both(
        self, space: Space, given: Space, values: Floats, rows: Floats
    ) -> tuple[Floats, Floats]:
        angle = self._angle(space, given, rows)
        true = self._absolute(space, _turned(space, values, -angle))
        return true, self._measured(space, given, rows, angle)

    def _measured(self, space: Space, given: Space, rows: Floats, angle: Floats) -> Floats:
        """As if the measured momenta were true ones."""
        plain = np.zeros((len(rows), len(space.columns)))
        as_true = np.hstack([plain, rows[:, len(given.columns) :]])
        return self._absolute(space, _turned(space, as_true, -angle))

    def _absolute(self, space: Space, rows: Floats) -> Floats:
        momenta, chain = space.momenta(rows), self._chain(space)
        parts = [rows[:, : len(space.columns)]]
        for members in map(space.positions, self.sharp):
            polar = to_log_polar(momenta[:, members, :3])
            if members[1:]:
                excess = mass_of(momenta[:, members].sum(axis=1)) - space.masses[members].sum()
                polar[:, 1:, 0] -= polar[:, :1, 0]
                polar[:, 0, 0] = np.log(np.maximum(excess, decays.TINY))
            parts.append(_flat(polar))
        if chain.particles:
            chain_momenta = _flat(momenta[:, space.positions(list(chain.particles)), :3])
            links, cosines = (
                decays.to_coordinates(chain, chain_momenta),
                decays.cosine_columns(chain),
            )
            links[:, :2] = decays.imbalance(momenta)
            # Without bounds, every difference is physical.
            links[:, cosines] = np.arctanh(links[:, cosines].clip(-LARGEST_COSINE, LARGEST_COSINE))
            parts.append(links)
        return np.hstack(parts)

    def _rows(self, space: Space, absolute: Floats) -> Floats:
        ends = np.cumsum([len(space.columns), *(3 * len(group) for group in self.sharp)])
        plain, *groups, links = np.hsplit(absolute.copy(), ends)
        three, chain = np.zeros((len(plain), len(space.particles), 3)), self._chain(space)
        for members, group in zip(map(space.positions, self.sharp), groups, strict=True):
            polar = group.reshape(len(plain), len(members), 3)
            if members[1:]:
                excess, polar[:, 0, 0] = np.exp(polar[:, 0, 0]), 0
                three[:, members] = _rescaled(from_log_polar(polar), space.masses[members], excess)
            else:
                three[:, members] = from_log_polar(polar)
        if chain.particles:
            members, cosines = space.positions(list(chain.particles)), decays.cosine_columns(chain)
            links[:, :2] -= three[..., :2].sum(axis=1)
            links[:, cosines] = np.tanh(links[:, cosines])
            three[:, members] = decays.to_rows(chain, links).reshape(len(plain), len(members), 3)
        return np.hstack([plain, _flat(three)])


def _sharp_groups(
    space: Space, given: Space, values: Floats, rows: Floats
) -> tuple[tuple[str, ...], ...]:
    momenta = space.momenta(values)
    errors = to_log_polar(momenta[..., :3]) - to_log_polar(given.momenta(rows)[..., :3])
    spreads = _spread(_wrapped(errors, [2]))
    decaying = {frozenset(members) for members in space.resonances.values()}
    groups = [
        tuple(name for name in space.particles if name in group)
        for group in decaying | {frozenset([name]) for name in space.particles}
        if not any(group < other or other < group for other in decaying)
    ]
    sharp = [item for item in groups if spreads[space.positions(item), 1:].max() < SHARP_DIRECTION]
    sharp.sort(key=lambda group: (spreads[space.positions(group), 0].max(), group))
    if sum(map(len, sharp)) == len(space.particles) and not decays.imbalance(momenta).any():
        sharp.pop()  # the worst measured one takes the recoil
    return tuple(sharp)


def _rescaled(three: Floats, masses: Floats, excess: Floats) -> Floats:
    """These momenta, times the factor at which their mass lies `excess` above its threshold."""
    wanted = excess * (excess + 2 * masses.sum())
    # Without masses, the first step is exact. With them, the mass still rises with the factor.
    for _ in range(MOST_RESCALINGS):
        energy = np.sqrt(np.sum(three**2, axis=-1) + masses**2).sum(axis=1)
        found = energy**2 - np.sum(three.sum(axis=1) ** 2, axis=-1) - masses.sum() ** 2
        factor = np.sqrt(wanted / np.maximum(found, decays.TINY * energy**2))
        three = three * factor[:, np.newaxis, np.newaxis]
        if np.all(np.abs(factor - 1) < decays.TINY):
            break
    return three


def _turned(space: Space, rows: Floats, angle: Floats) -> Floats:
    """Rotated about the beam."""
    momenta = space.momenta(rows)
    decays.rotate(momenta, tuple(range(len(space.particles))), decays.X, decays.Y, angle)
    return np.hstack([rows[:, : len(space.columns)], _flat(momenta[..., :3])])


def _wrapped(differences: Floats, azimuths: list[int]) -> Floats:
    wrapped = differences.copy()
    wrapped[..., azimuths] -= 2 * np.pi * np.rint(wrapped[..., azimuths] / (2 * np.pi))
    return wrapped


def _spread(columns: Floats) -> Floats:
    lower, upper = np.quantile(columns, [0.25, 0.75], axis=0)
    return np.asarray(upper - lower)


def _flat(three: Floats) -> Floats:
    return three.reshape(len(three), 3 * three.shape[1])
