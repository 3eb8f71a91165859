"""A spectrum as plain data, and back."""

import hashlib
import math
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, PlainValidator

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR, Group, GroupRule
from partonic.histograms.propagation import Fluctuation
from partonic.histograms.spectrum import RATIO, Spectrum
from partonic.histograms.sums import shape_with_flow
from partonic.numeric import Floats

OTHER = "other"
TOLERANCE = 1e-6
"""By which matrices may disagree, relative to the total errors."""
ROUNDED = 2e-2
"""The same for faults that typing a few digits of each number can cause."""


def whole_data(spectrum: Spectrum) -> dict[str, Any]:
    """The summary, with what else a sum or a shape needs: the flow bins."""
    spectrum.covariance  # noqa: B018 - refuses one without correlations
    outside = np.delete(np.arange(len(spectrum.contents)), spectrum.inside)
    rows: dict[str, Floats] = {}
    for item in spectrum.fluctuations:
        rows[item.source] = rows.get(item.source, 0) + item.covariance()[outside]
    flow = {
        "values": spectrum.contents[outside].tolist(),
        "covariance": {name: matrix.tolist() for name, matrix in rows.items()},
        "variations": {g.name: members[outside].tolist() for g, members in spectrum.varied.items()},
    }
    return spectrum.summary() | {"flow": flow if spectrum.axes else None}


def _to_numbers(value: Any) -> Floats:
    """JSON's null becomes NaN."""
    try:
        return np.array(value, dtype=np.float64)
    except TypeError, ValueError:
        raise ValueError("expected numbers, in rows of one length") from None


def _to_edges(value: Any) -> list[Floats]:
    is_nested = isinstance(value, list | tuple) and all(np.ndim(item) for item in value)
    edges = [_to_numbers(item) for item in (value if is_nested else [value])]
    for item in edges:
        if item.ndim != 1 or len(item) < 2 or not np.all(np.isfinite(item[1:] - item[:-1])):
            raise ValueError("expected a list of at least two numbers, or two such lists")
        if not (np.diff(item) > 0).all():
            raise ValueError("they must rise")
    return edges


Numbers = Annotated[Floats, PlainValidator(_to_numbers)]


class AxisData(BaseModel):
    name: str = ""
    label: str = ""
    latex: str = ""
    unit: str = ""
    log: bool = False


class VariationData(BaseModel):
    combine: GroupRule
    confidence: float | None = None
    members: dict[str, Numbers]

    def group(self, name: str) -> Group:
        labels, size = tuple(self.members), len(self.members)
        are_numbers = labels == tuple(str(number + 1) for number in range(size))
        rule = self.model_dump(exclude={"members"})
        return Group(name=name, size=size, labels=() if are_numbers else labels, **rule)


class FlowData(BaseModel):
    values: Numbers
    covariance: dict[str, Numbers]
    """The flow bins' rows of each matrix, which has a column for every bin."""
    variations: dict[str, Numbers]


class SpectrumData(BaseModel):
    edges: Annotated[list[Floats], PlainValidator(_to_edges)]
    values: Numbers
    covariance: dict[str, Numbers]
    unit: str = ""
    axes: list[AxisData] = []
    variations: dict[str, VariationData] = {}
    flow: FlowData | None = None
    inputs: dict[str, frozenset[str]] = {}

    def spectrum(self) -> Spectrum:
        """It raises `ValueError` if the numbers do not fit together."""
        if len(self.edges) > 2 or len(self.axes) not in (0, len(self.edges)):
            raise ValueError("it needs the edges of one or two axes, and axes must list as many")
        described = zip(self.edges, self.axes or [AxisData()] * 2, "xy", strict=False)
        axes = tuple(
            Axis(a.name or key, edges, a.log, a.label or a.name or key, a.latex, a.unit)
            for edges, a, key in described
        )
        empty = Spectrum(axes, np.zeros(math.prod(shape_with_flow(axes))), ())
        contents = self._with_flow(
            empty, "values", self.values, self.flow.values if self.flow else None
        )
        if self.unit != RATIO and not np.isfinite(contents).all():
            raise ValueError("a value is not finite")
        varied = {}
        for name, item in self.variations.items():
            group, flow = item.group(name), self.flow.variations.get(name) if self.flow else None
            outside = [None] * group.size if flow is None else flow.T
            both = zip(item.members.values(), outside, strict=True)
            columns = [self._with_flow(empty, f"the variation {name}", *member) for member in both]
            varied[group] = np.column_stack(columns)
            if self.unit != RATIO and not np.isfinite(varied[group]).all():
                raise ValueError(f"a value of the variation {name} is not finite")
        of_members = Spectrum(axes, contents, (), varied, self.unit)
        return Spectrum(axes, contents, self._fluctuations(of_members), varied, self.unit)

    @staticmethod
    def _with_flow(empty: Spectrum, what: str, inside: Floats, outside: Floats | None) -> Floats:
        if inside.shape not in (empty.values.shape, empty.inside.shape):
            raise ValueError(f"{what} has the shape {inside.shape}, but edges {empty.values.shape}")
        contents = empty.contents.copy()
        contents[empty.inside] = inside.ravel()
        contents[np.delete(np.arange(len(contents)), empty.inside)] = (
            0 if outside is None else outside
        )
        return contents

    def _fluctuations(self, of_members: Spectrum) -> tuple[Fluctuation, ...]:
        inside, size = of_members.inside, len(of_members.contents)
        outside, defined = np.delete(np.arange(size), inside), ~np.isnan(of_members.values.ravel())
        # A ratio may have a value in a bin where one of its members has none.
        has_total = ~np.isnan(of_members.errors().ravel())
        matrices = {
            name: _checked(
                name, item, has_total if name in (*self.variations, TOTAL_ERROR) else defined
            )
            for name, item in self.covariance.items()
        }
        known = np.outer(has_total, has_total)
        if (total := matrices.pop(TOTAL_ERROR, None)) is None:
            raise ValueError(f"covariance needs the matrix {TOTAL_ERROR}")
        scale = np.sqrt(np.outer(total.diagonal(), total.diagonal()))
        for name in self.variations:
            follows = np.where(known, of_members.covariance[name], 0.0)
            if (np.abs(matrices.pop(name, follows) - follows) > TOLERANCE * scale).any():
                raise ValueError(f"the covariance {name} does not follow from its members")
            total = total - follows
        rest = np.where(known, total - sum(matrices.values()), 0.0)
        if (np.abs(rest) > TOLERANCE * scale).any():
            if (rest.diagonal() < -ROUNDED * scale.diagonal()).any():
                raise ValueError(f"{TOTAL_ERROR} is less than the sum of the other matrices")
            matrices[OTHER] = matrices.get(OTHER, 0) + rest
        fluctuations = []
        for name, matrix in matrices.items():
            whole = np.zeros((size, size))
            if self.flow and name in self.flow.covariance:
                whole[outside] = rows = np.nan_to_num(self.flow.covariance[name])
                whole[:, outside] = rows.T
            whole[np.ix_(inside, inside)] = matrix
            # Without a record of its origin, a source other than statistics may well be shared.
            digest = hashlib.sha256(matrix.tobytes() + self.values.tobytes()).hexdigest()[:16]
            guessed = [digest if name in (STATISTICAL, OTHER) else name]
            fluctuations.append(Fluctuation.of(name, whole, self.inputs.get(name) or guessed))
        return tuple(fluctuations)


def _checked(name: str, matrix: Floats, defined: Any) -> Floats:
    if matrix.shape != (len(defined),) * 2:
        raise ValueError(
            f"the covariance {name} needs {len(defined)} rows of {len(defined)} numbers"
        )
    matrix = np.where(np.outer(defined, defined), matrix, 0.0)
    if name == OTHER and np.isfinite(matrix).all():  # the rest of a rounded total has any sign
        return (matrix + matrix.T) / 2
    if not np.isfinite(matrix).all() or (matrix.diagonal() < 0).any():
        raise ValueError(f"the covariance {name} has a negative variance, or is not finite")
    errors = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0))
    correlation = matrix / np.outer(errors, errors)
    if (np.abs(correlation - correlation.T) > ROUNDED).any():
        raise ValueError(f"the covariance {name} is not symmetric")
    if np.linalg.eigvalsh(correlation)[0] < -ROUNDED * math.sqrt(len(matrix)):
        raise ValueError(f"the covariance {name} gives some sum of bins a negative variance")
    return (matrix + matrix.T) / 2
