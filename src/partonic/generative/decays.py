"""Particles' momenta as a chain of two-body decays, in which every resonance's mass is an axis.

The whole system gives px, py and its rapidity. Each composite gives its mass, and the polar
and azimuthal angle of its first child in its rest frame. Below the top, the polar axis is the
composite's own direction of flight, so that spin correlations lie along the axes too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from partonic.generative.space import Space, mass_of
from partonic.numeric import Floats, compiled

X, Y, Z, E = range(4)
TINY = 1e-9
# A transverse momentum below this share of the energy is a file's rounding.
BALANCED = 1e-6


@dataclass(frozen=True)
class Node:
    members: tuple[int, ...]
    children: tuple[Node, ...] = ()
    named: bool = False


def decay_tree(space: Space) -> Node:
    """Resonances that overlap cannot all be axes, so then none is."""
    named = () if space.overlap else space.resonances.values()
    groups = [set(space.positions(members)) for members in named]

    def build(members: set[int]) -> Node:
        parts: list[Node] = []
        inner = (group for group in groups if group < members)
        for part in [*sorted(inner, key=len, reverse=True), *({item} for item in sorted(members))]:
            if not any(part <= set(found.members) for found in parts):
                parts.append(build(part) if len(part) > 1 else Node(tuple(part)))
        joined = reduce(lambda one, other: Node(one.members + other.members, (one, other)), parts)
        return Node(joined.members, joined.children, members in groups)

    return build(set(range(len(space.particles))))


def to_coordinates(space: Space, rows: Floats) -> Floats:
    """As many numbers per row as it has columns. `to_rows` is the inverse."""
    plain = rows[:, : len(space.columns)]
    if not space.particles:
        return plain
    tree, momenta = decay_tree(space), space.momenta(rows)
    total = momenta.sum(axis=1)
    px, py = imbalance(momenta).T
    rapidity = _rapidity(total, Z)
    masses: dict[Node, Floats] = {}
    columns = [px, py, rapidity]
    for node in _from_leaves(tree):
        if not node.children:
            masses[node] = np.full(len(rows), space.masses[node.members[0]])
            continue
        threshold = sum(masses[child] for child in node.children)
        excess = np.maximum(mass_of(momenta[:, node.members].sum(axis=1)) - threshold, TINY)
        masses[node] = threshold + excess
        columns.append(_mass_coordinate(excess, threshold) if node.named else np.log(excess))
    if tree.children:
        _to_rest_frame(momenta, px, py, rapidity, masses[tree])
    for node in _from_top(tree):
        first = momenta[:, node.children[0].members].sum(axis=1)
        theta = np.arctan2(np.hypot(first[:, X], first[:, Y]), first[:, Z])
        phi = np.arctan2(first[:, Y], first[:, X])
        columns += [np.cos(theta), phi]
        rotate(momenta, node.members, X, Y, -phi)
        rotate(momenta, node.members, Z, X, -theta)
        for child, momentum in zip(node.children, _breakup(node, masses), strict=True):
            if child.children:
                _boost(momenta, child.members, Z, -momentum / masses[child])
    return np.column_stack([plain, *columns])


def to_rows(space: Space, coordinates: Floats) -> Floats:
    plain = coordinates[:, : len(space.columns)]
    if not space.particles:
        return plain
    tree, columns = decay_tree(space), iter(coordinates[:, len(space.columns) :].T)
    px, py, rapidity = next(columns), next(columns), next(columns)
    masses: dict[Node, Floats] = {}
    for node in _from_leaves(tree):
        if not node.children:
            masses[node] = np.full(len(plain), space.masses[node.members[0]])
            continue
        threshold, value = sum(masses[child] for child in node.children), next(columns)
        masses[node] = threshold + (_excess(value, threshold) if node.named else np.exp(value))
    if not tree.children:
        pz = np.sqrt(px**2 + py**2 + masses[tree] ** 2) * np.sinh(rapidity)
        return np.column_stack([plain, px, py, pz])
    angles = [(node, next(columns), next(columns)) for node in _from_top(tree)]
    # In this order of memory, each step runs through whole columns.
    momenta = np.zeros((len(space.particles), 4, len(plain))).transpose(2, 0, 1)
    for node, cos_theta, phi in reversed(angles):
        for child, momentum in zip(node.children, _breakup(node, masses), strict=True):
            if child.children:
                _boost(momenta, child.members, Z, momentum / masses[child])
            else:
                momenta[:, child.members[0], Z] = momentum
                momenta[:, child.members[0], E] = np.sqrt(momentum**2 + masses[child] ** 2)
        sin_theta = np.sqrt((1 - cos_theta) * (1 + cos_theta))
        _mix(momenta, node.members, Z, X, cos_theta, -sin_theta, sin_theta)
        rotate(momenta, node.members, X, Y, phi)
    _boost_across(momenta, px, py, masses[tree])
    _boost(momenta, tree.members, Z, np.sinh(rapidity))
    return np.column_stack([plain, momenta[..., :E].reshape(len(plain), 3 * len(tree.members))])


def imbalance(momenta: Floats) -> Floats:
    """Each row's total px and py. They are exactly 0 if all rows are balanced."""
    total = momenta.sum(axis=1)
    is_balanced = np.all(np.hypot(total[:, X], total[:, Y]) < BALANCED * total[:, E])
    return np.zeros((len(total), 2)) if is_balanced else total[:, :Z]


def cosine_columns(space: Space) -> list[int]:
    """The coordinates that are a decay's cos θ. Its azimuth follows each."""
    decays = max(len(space.particles) - 1, 0)
    return list(range(len(space.names) - 2 * decays, len(space.names), 2))


def peak_columns(space: Space) -> list[int]:
    """The coordinates that are resonances' masses."""
    composites = _from_top(decay_tree(space))[::-1] if space.particles else []
    return [len(space.columns) + 3 + place for place, node in enumerate(composites) if node.named]


def _from_leaves(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from _from_leaves(child)
    yield node


def _from_top(tree: Node) -> list[Node]:
    """The composites, each before its children."""
    return [node for node in _from_leaves(tree) if node.children][::-1]


def _softness(threshold: Floats | float) -> Floats:
    return np.asarray(0.01 * threshold + TINY)


def _excess(coordinate: Floats, threshold: Floats | float) -> Floats:
    """Away from the threshold a resonance's coordinate is its mass, and every value is physical."""
    softness = _softness(threshold)
    return np.maximum(softness * np.logaddexp(0, (coordinate - threshold) / softness), TINY)


def _mass_coordinate(excess: Floats, threshold: Floats | float) -> Floats:
    softness = _softness(threshold)
    return np.asarray(threshold + excess + softness * np.log(-np.expm1(-excess / softness)))


def _breakup(node: Node, masses: dict[Node, Floats]) -> tuple[Floats, Floats]:
    """The two children's momenta along the axis of the decay."""
    mass, (first, second) = masses[node], (masses[child] for child in node.children)
    product = (mass**2 - (first + second) ** 2) * (mass**2 - (first - second) ** 2)
    momentum = np.sqrt(np.maximum(product, 0)) / (2 * mass)
    return momentum, -momentum


def _rapidity(momentum: Floats, axis: int) -> Floats:
    plus, minus = (np.maximum(momentum[:, E] + sign * momentum[:, axis], TINY) for sign in (1, -1))
    return np.asarray(0.5 * np.log(plus / minus))


def _to_rest_frame(momenta: Floats, px: Floats, py: Floats, rapidity: Floats, mass: Floats) -> None:
    _boost(momenta, tuple(range(momenta.shape[1])), Z, -np.sinh(rapidity))
    _boost_across(momenta, -px, -py, mass)


def _boost_across(momenta: Floats, px: Floats, py: Floats, mass: Floats) -> None:
    everything, phi = tuple(range(momenta.shape[1])), np.arctan2(py, px)
    rotate(momenta, everything, X, Y, -phi)
    _boost(momenta, everything, X, np.hypot(px, py) / mass)
    rotate(momenta, everything, X, Y, phi)


def rotate(momenta: Floats, members: tuple[int, ...], start: int, end: int, angle: Floats) -> None:
    """Turn the axis `start` towards the axis `end`."""
    sin = np.sin(angle)
    _mix(momenta, members, start, end, np.cos(angle), -sin, sin)


def _boost(momenta: Floats, members: tuple[int, ...], axis: int, sinh: Floats) -> None:
    """By the rapidity that has this sinh, which is a momentum over its mass."""
    _mix(momenta, members, axis, E, np.sqrt(1 + sinh**2), sinh, sinh)


def _mix(momenta: Floats, members: tuple[int, ...], one: int, other: int, *matrix: Floats) -> None:
    for member in members:
        _multiply(momenta[:, member, one], momenta[:, member, other], *matrix)


@compiled
def _multiply(one: Floats, other: Floats, same: Floats, upper: Floats, lower: Floats) -> None:
    """Two components in place, by each row's matrix [[same, upper], [lower, same]]."""
    for row in range(len(one)):
        first, second = one[row], other[row]
        one[row] = same[row] * first + upper[row] * second
        other[row] = lower[row] * first + same[row] * second
