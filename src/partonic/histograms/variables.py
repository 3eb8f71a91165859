"""What a figure shows along an axis: any expression of the pairs, and its bins."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from partonic.analysis.axes import DEFAULT_BINS, Axis
from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Call, Expression, parse
from partonic.analysis.schema import MAX_BINS
from partonic.errors import InputError, nearest
from partonic.numeric import Floats

RECONSTRUCTED = "reco_"
"""Before a target's name, it means a model's prediction."""
PI_TOLERANCE = 0.01


@dataclass(frozen=True)
class Variable:
    """What a histogram has along one axis. What is not given comes from the analysis.

    The function that uses it raises `InputError` if the expression or the bins are wrong.

    Parameters
    ----------
    expression
        An observable, a target, a branch, `weight`, or an expression of these. With a model,
        `reco_z` is its prediction of z.
    bins
        The number of bins, or their edges. Where the analysis has none, the default is 40.
    range
        The lower and the upper end, if `bins` are not edges. A variable that is not in the analysis
        needs one or the other.
    log
        Whether the axis is logarithmic. Bins that are given by number or range follow it.
    label, unit
        Plain text for the axis.
    where
        A condition in the same names. Only the pairs that meet it are filled.
    """

    expression: str
    bins: int | Sequence[float] | None = None
    range: tuple[float, float] | None = None
    _: KW_ONLY
    log: bool | None = None
    label: str | None = None
    unit: str | None = None
    where: str | None = None

    @property
    def has_own_bins(self) -> bool:
        return self.bins is not None or self.range is not None

    def parsed(self, analysis: Analysis) -> Expression:
        return _parsed(self.expression, analysis, condition=False)

    def condition(self, analysis: Analysis) -> Expression | None:
        return None if self.where is None else _parsed(self.where, analysis, condition=True)

    def names(self, analysis: Analysis) -> tuple[str, ...]:
        """The variables in its expression and its condition."""
        condition = self.condition(analysis)
        return self.parsed(analysis).variables + (condition.variables if condition else ())

    def is_predicted(self, analysis: Analysis) -> bool:
        return not predicted_names(analysis).isdisjoint(self.names(analysis))

    def axis(self, analysis: Analysis) -> Axis:
        self.parsed(analysis)
        name = self.expression.strip()
        known = _named_axes(analysis).get(name)
        log = bool(known and known.log) if self.log is None else self.log
        edges = self._edges(analysis, known, log=log)
        if not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
            raise InputError(f"the bins of {name} must be finite and rise")
        key = "pair_weight" if name == "weight" else name  # hist keeps that name for itself
        axis = replace(known or Axis(key, edges, log, name, "", ""), edges=edges, log=log)
        if self.label is not None:
            axis = replace(axis, label=self.label, latex="")
        return axis if self.unit is None else replace(axis, unit=self.unit)

    def _edges(self, analysis: Analysis, known: Axis | None, *, log: bool) -> Floats:
        count, edges = self.bins, np.empty(0)
        if listed := isinstance(self.bins, Iterable):
            edges = np.array(self.bins, dtype=float)
            count = len(edges) - 1
            if self.range is not None:
                raise InputError(f"give {self.expression} its edges or a range, but not both")
        elif known:
            edges, count = known.edges, len(known) if count is None else count
        elif self.range is None:
            raise InputError(
                f"{self.expression} has no bins in the analysis, so it needs a range, as in "
                f"--range 0 1. {nearest(self.expression, _named_axes(analysis))}"
            )
        count = DEFAULT_BINS if count is None else count
        if not isinstance(count, int | np.integer) or not 1 <= count <= MAX_BINS:
            raise InputError(f"{self.expression} needs 1 to {MAX_BINS:,} bins, not {count}")
        lower, upper = self.range or edges[[0, -1]]
        if log and not min(lower, upper) > 0:
            raise InputError(
                f"a logarithmic axis cannot show {self.expression} from {lower:g}. Give a "
                "positive range"
            )
        if listed or not self.has_own_bins:
            return edges
        with np.errstate(all="ignore"):  # an end that is not finite is refused by the caller
            return (np.geomspace if log else np.linspace)(lower, upper, count + 1)


def _parsed(text: str, analysis: Analysis, *, condition: bool) -> Expression:
    try:
        return parse(text, analysis.values, condition=condition)
    except ValueError as error:
        raise InputError(str(error)) from None


def predicted_names(analysis: Analysis) -> set[str]:
    """The variables that only a model gives."""
    return {RECONSTRUCTED + target for target in analysis.targets} - analysis.axes.keys()


def resolved(text: str, analysis: Analysis) -> Expression | None:
    """In terms of the objects. None if the text has names that the analysis does not know."""
    observables = {name: item.root for name, item in analysis.observable_expressions.items()}
    try:
        expression = parse(text, analysis.values | observables)
    except ValueError:
        return None
    known = {*analysis.object_variables, *analysis.axes, *analysis.sums, *predicted_names(analysis)}
    return expression if known.issuperset(expression.variables) else None


def is_azimuthal_distance(axis: Axis, analysis: Analysis) -> bool:
    found = resolved(axis.name, analysis)
    return bool(found and isinstance(found.root, Call) and found.root.operation == "delta_phi")


def up_to_pi(axis: Axis, analysis: Analysis) -> Axis:
    """The 2 → 2 process lies at exactly Δφ = π, and an edge of 3.14 is not meant to cut it off."""
    return ending_at_pi(axis) if is_azimuthal_distance(axis, analysis) else axis


def ending_at_pi(axis: Axis) -> Axis:
    """If its last edge is π rounded down."""
    is_rounded = 0 < math.pi - axis.edges[-1] < PI_TOLERANCE
    return replace(axis, edges=np.append(axis.edges[:-1], math.pi)) if is_rounded else axis


def check_model_is_used(analysis: Analysis, *, has_model: bool, is_predicted: bool) -> None:
    """A prediction needs a model, and a model that nothing uses would pass truth off as one."""
    if has_model != is_predicted:
        predicted = ", ".join(RECONSTRUCTED + target for target in analysis.targets)
        raise InputError(f"a model gives {predicted}. Use one of them together with -m MODEL")


def as_variable(variable: Variable | str) -> Variable:
    return variable if isinstance(variable, Variable) else Variable(variable)


def joint_axis(axes: Sequence[Axis]) -> Axis:
    """The first one's bins, under the symbols of all, with their unit if they share one."""
    latex = r"\ \mathrm{or}\ ".join(axis.latex for axis in axes) * all(axis.latex for axis in axes)
    unit = axes[0].unit if len({axis.unit for axis in axes}) == 1 else ""
    return replace(axes[0], label=" or ".join(axis.label for axis in axes), latex=latex, unit=unit)


def _named_axes(analysis: Analysis) -> dict[str, Axis]:
    predicted = {}
    for target in analysis.targets:
        axis, name = analysis.axes[target], RECONSTRUCTED + target
        latex = axis.latex and rf"{{{axis.latex}}}^\mathrm{{reco}}"
        predicted[name] = replace(axis, name=name, label=f"reco. {axis.label}", latex=latex)
    return predicted | analysis.axes
