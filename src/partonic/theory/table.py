"""The fixed-order calculation in some bins, kept apart from the densities and αs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.description import Analysis
from partonic.analysis.variations import INNER_CONE, STATISTICAL, Group
from partonic.errors import InputError
from partonic.generate.fixed_order.terms import Order
from partonic.histograms.bin_sums import BinSums
from partonic.histograms.spectrum import PER_TRIGGER, Spectrum
from partonic.histograms.variables import Variable
from partonic.numeric import Floats, Ints
from partonic.theory.weights import NodeWeights


@dataclass(frozen=True, eq=False)
class Interpolation:
    """The cross section is Σ weight × αs^n × logarithm × the channel's luminosity at the node."""

    nodes: tuple[Floats, ...]
    """The scale in GeV, x1, x2 and z. The last lists the nodes of one bin after another."""
    bins: Ints
    """The flat bin, counting the flow bins, of each node in z."""
    flavours: Floats
    """By channel, the factor of each product of three densities x f, in the order of `PARTONS`."""
    channels: Mapping[Order, Ints]
    weights: Mapping[Order, NodeWeights]


@dataclass(frozen=True, eq=False)
class TheoryTable:
    """A calculation in some bins, which gives their cross sections for any sets and scales.

    `tabulate` and `load_table` make one, and `compare` and `constrain` take it. Tables of one
    calculation with different seeds pool with `+`, each in proportion to its points.
    """

    analysis: Analysis
    order: str
    """`lo`, `nlo` or `nlo+qed`."""
    axes: tuple[Axis, ...]
    variables: tuple[str, ...]
    """The expression on each axis."""
    conditions: tuple[str | None, ...]
    """Each variable's `where`."""
    model: str | None
    """The fingerprint of the model whose predictions the variables use."""
    runs: Mapping[int, int]
    """The number of points, by seed."""
    settings: str
    """A hash of the sets, couplings and scales that it was calculated with."""
    remark: str
    """How the calculation differs from what the analysis asks for, such as in its isolation."""
    interpolation: Interpolation
    direct: BinSums
    """The event weights of the same points, with the analysis' own sets."""
    variations: tuple[Group, ...]
    """Those of `direct`."""
    pieces: Floats
    """What the interpolation gives for those sets: by bin, and by each order's channels in turn."""
    triggers: TheoryTable | None = None
    """For a yield per trigger, the table of the photons alone."""

    @property
    def points(self) -> int:
        """The number of phase-space points."""
        return sum(self.runs.values())

    @property
    def direct_spectrum(self) -> Spectrum:
        """The cross section for the analysis' own sets, from the event weights."""
        marks = frozenset(f"{self.order} {self.settings} {seed}" for seed in self.runs)
        sums = self.direct.for_trials(self.points)
        return Spectrum.of_sums([self.axes], sums, self.variations, "pb", marks)[0]

    @property
    def interpolation_error(self) -> Floats:
        """By bin with the flow bins: interpolated minus direct, for the analysis' own sets."""
        return np.asarray(self.pieces.sum(axis=1) - self.direct.total)

    def summary(self) -> dict[str, Any]:
        """Give the result for the analysis' own sets.

        Returns
        -------
        dict
            What `partonic tabulate --json` prints, apart from `outputs`.
        """
        spectrum = self.direct_spectrum
        deviation = (
            self.interpolation_error[spectrum.inside]
            / np.where(spectrum.values == 0, np.inf, spectrum.values).ravel()
        )
        if self.triggers:
            spectrum = replace(spectrum / self.triggers.direct_spectrum.total(), unit=PER_TRIGGER)
        kept = (STATISTICAL, INNER_CONE)
        spectrum = spectrum.without(*(name for name in spectrum.sources if name not in kept))
        return spectrum.summary() | {
            "order": self.order,
            "points": self.points,
            "seeds": sorted(self.runs),
            "interpolation_error": float(np.abs(deviation).max()),
            "remark": self.remark,
        }

    def __add__(self, other: TheoryTable) -> Self:
        if not isinstance(other, TheoryTable):
            return NotImplemented
        if differing := self._differences(other):
            raise InputError(f"the tables cannot be pooled, since they differ in {differing}")
        if shared := self.runs.keys() & other.runs.keys():
            raise InputError(
                f"the tables cannot be pooled, since both have the points of seed {min(shared)}. "
                "Give each run its own seed, and each table once"
            )
        mine = self.points / (self.points + other.points)
        weights = {
            order: own.combined(other.interpolation.weights[order], mine, 1 - mine)
            for order, own in self.interpolation.weights.items()
        }
        return replace(
            self,
            runs={**self.runs, **other.runs},
            interpolation=replace(self.interpolation, weights=weights),
            direct=self.direct.scaled(mine) + other.direct.scaled(1 - mine),
            pieces=mine * self.pieces + (1 - mine) * other.pieces,
            triggers=self.triggers + other.triggers if self.triggers and other.triggers else None,
        )

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # for `sum`

    def __repr__(self) -> str:
        bins = " × ".join(f"{len(axis)} bins of {axis.name}" for axis in self.axes)
        return f"<TheoryTable: {self.order}, {bins}, {self.points:,} points>"

    def _differences(self, other: TheoryTable) -> str:
        mine, theirs = self._identity(), other._identity()
        selection = {"beams", "objects", "cuts"} & {*self.analysis.differences(other.analysis)}
        return ", ".join([*sorted(selection), *(key for key in mine if mine[key] != theirs[key])])

    def _identity(self) -> dict[str, Any]:
        interpolation, analysis = self.interpolation, self.analysis
        shown = [
            Variable(x, where=cut) for x, cut in zip(self.variables, self.conditions, strict=True)
        ]
        used = {name for variable in shown for name in variable.names(analysis)}
        return {
            "order": self.order,
            "variables": [
                [(x.parsed(analysis), x.condition(analysis)) for x in shown],
                {name: analysis.observable_expressions.get(name) for name in used},
            ],
            "bins": [axis.edges.tolist() for axis in self.axes],
            "model": self.model,
            "sets, scales or couplings": self.settings,
            "triggers": bool(self.triggers),
            "nodes, as if only one was balanced": [nodes.tolist() for nodes in interpolation.nodes],
            "channels": [
                (order, interpolation.flavours[channels].tobytes())
                for order, channels in interpolation.channels.items()
            ],
        }
