"""The whole analysis: its tables checked against each other, and its expressions parsed."""

import json
import math
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from partonic.analysis.axes import Axis
from partonic.analysis.expressions import Expression, Node, parse
from partonic.analysis.mapping import check_mapping
from partonic.analysis.tables import (
    Acceptance,
    Beams,
    Finite,
    Generator,
    Input,
    Name,
    Observable,
    ParticleSum,
    PhysicsObject,
    Quantity,
    Table,
    Target,
)
from partonic.errors import nearest

MAX_CELLS = 2_000_000
MAX_MEMBERS = {"objects": 12, "targets": 50} | dict.fromkeys(
    ("sums", "cuts", "training_cuts", "observables"), 200
)
DEFAULT_BINS = 40
LEADING_ORDER = "leading-order"
PARTICLE_VARIABLES = ("particle_pt", "particle_eta", "particle_phi", "particle_pdgId")


class Analysis(Table):
    """Objects, cuts, observables, bins and targets. Make one with `load_analysis`."""

    input: Input = Input()
    """Trees, branch names, units and normalisation."""
    beams: Beams
    """What collides."""
    constants: dict[Name, Finite] = {}
    """Named numbers for expressions. One that nothing uses is an error."""
    objects: dict[Name, PhysicsObject] = {}
    """What a pair consists of."""
    particles: Acceptance = Acceptance()
    """The acceptance of all sums."""
    sums: dict[Name, ParticleSum] = {}
    """Sums over an event's particles other than the pair's own objects."""
    cuts: dict[str, str] = {}
    """Named conditions on a pair, applied in order."""
    training_cuts: dict[str, str] = {}
    """Named conditions under which a pair has a truth, such as a match to the generator's particle.
    Only those pairs are trained on and scored. All pairs are counted and get predictions."""
    observables: dict[Name, Observable]
    """What is measured."""
    targets: dict[Name, Target] = {}
    """What is predicted."""
    generator: Generator = Generator()
    """Settings of the built-in generators."""

    LATER_KEYS = ("training_cuts",)

    @cached_property
    def values(self) -> dict[str, float]:
        """The named numbers that every expression may use."""
        return self._built_in_values() | self.constants

    def _built_in_values(self) -> dict[str, float]:
        values = {"pi": math.pi, "sqrt_s": self.beams.sqrt_s}
        for name, definition in self.objects.items():
            for field, (lower, upper) in (("pt", definition.pt), ("eta", definition.eta)):
                values |= {f"{name}_{field}_min": lower, f"{name}_{field}_max": upper}
        return values

    @cached_property
    def object_variables(self) -> tuple[str, ...]:
        return tuple(f"{name}_{field}" for name in self.objects for field in ("pt", "eta", "phi"))

    @cached_property
    def observable_expressions(self) -> dict[str, Expression]:
        return {
            name: _parse(f"observables.{name}", observable.expression or name, self.values)
            for name, observable in self.observables.items()
        }

    @cached_property
    def sum_expressions(self) -> dict[str, Expression]:
        """What each sum adds per particle."""
        return {
            name: _parse(f"sums.{name}.of", item.of, self.values)
            for name, item in self.sums.items()
        }

    @cached_property
    def sum_variables(self) -> tuple[str, ...]:
        return _variables_of(self.sum_expressions)

    @cached_property
    def cut_expressions(self) -> dict[str, Expression]:
        return self._conditions("cuts")

    @cached_property
    def training_cut_expressions(self) -> dict[str, Expression]:
        return self._conditions("training_cuts")

    def _conditions(self, table: str) -> dict[str, Expression]:
        return {
            name: _parse(f"{table}.{name}", text, self._definitions, condition=True)
            for name, text in getattr(self, table).items()
        }

    @cached_property
    def truth_expressions(self) -> dict[str, list[Expression]]:
        """Per target, the ways to get its true value. A file uses the first that it supports."""
        return {
            name: [
                _parse(f"targets.{name}.truth", text, self._definitions)
                for text in target.truth or (name,)
            ]
            for name, target in self.targets.items()
        }

    @cached_property
    def formulas(self) -> dict[str, dict[str, Expression]]:
        """Reference formulas by set and target, in terms of the observables."""
        sets: dict[str, dict[str, Expression]] = {}
        for name, target in self.targets.items():
            for family, text in target.formulas.items():
                key = f"targets.{name}.formulas.{family}"
                formula = sets.setdefault(family, {})[name] = _parse(key, text, self.values)
                _check_variables(key, formula, [*self.observables, *self.values])
        return sets

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """The bins of every observable, then of every target."""
        groups: dict[str, Mapping[str, Quantity]] = {
            "observables": self.observables,
            "targets": self.targets,
        }
        return {
            name: self._axis(f"{group}.{name}", name, quantity)
            for group, quantities in groups.items()
            for name, quantity in quantities.items()
        }

    @cached_property
    def grid_axes(self) -> tuple[Axis, ...]:
        """The axes of the observables that state their bins."""
        return tuple(
            self.axes[name]
            for name, observable in self.observables.items()
            if observable.bins or observable.edges
        )

    @cached_property
    def singular_limits(self) -> dict[str, float]:
        """By observable, the value up to which signed weights cancel only in sums."""
        limits = {name: item.singular_below for name, item in self.observables.items()}
        return {name: limit for name, limit in limits.items() if limit is not None}

    @cached_property
    def stand_in(self) -> Expression:
        """What takes the singular observable's place below its limit, in the other observables."""
        for name in self.singular_limits:
            key, text = (
                f"observables.{name}.singular_stand_in",
                self.observables[name].singular_stand_in,
            )
            expression = _parse(key, text or "0", self.values)
            _check_variables(key, expression, [*self.observables.keys() - {name}, *self.values])
            return expression
        return Expression(0.0)

    @cached_property
    def scale_expression(self) -> Expression:
        """The generator's scale: by default, the mean pT of the objects."""
        total = " + ".join(f"{name}_pt" for name in self.objects)
        mean = f"({total}) / {len(self.objects)}" if total else "sqrt_s"
        return _parse("generator.scale", self.generator.scale or mean, self._definitions)

    @cached_property
    def cut_variables(self) -> tuple[str, ...]:
        return _variables_of(self.cut_expressions)

    @cached_property
    def training_variables(self) -> tuple[str, ...]:
        return _variables_of(self.training_cut_expressions)

    @cached_property
    def measured_variables(self) -> tuple[str, ...]:
        """The variables that cuts and observables use."""
        return tuple(dict.fromkeys(self.cut_variables + _variables_of(self.observable_expressions)))

    def differences(self, other: "Analysis") -> list[str]:
        """The tables whose physics differs. Labels, spelling and `input` do not count."""
        mine, theirs = self._physics(), other._physics()
        return [table for table in mine if mine[table] != theirs[table]]

    def meaning(self, expression: Expression) -> Any:
        """An expression with the sums that it uses, to compare it across analyses."""
        used = [(name, self.sums[name]) for name in expression.variables if name in self.sums]
        sums = [(self.sum_expressions[name], item.around, item.radius) for name, item in used]
        return expression, sums, self.particles if sums else None

    def _physics(self) -> dict[str, Any]:
        return {
            "beams": self.beams,
            "objects": list(self.objects.items()),
            "cuts": [(name, self.meaning(cut)) for name, cut in self.cut_expressions.items()],
            "observables": [
                (name, self.meaning(item)) for name, item in self.observable_expressions.items()
            ],
            "targets": [(name, target.limits) for name, target in self.targets.items()],
            "truth": (self.truth_expressions, set(self.training_cut_expressions.values())),
            "formulas": self.formulas,
            "bins": [(axis.edges.tolist(), axis in self.grid_axes) for axis in self.axes.values()],
        }

    @property
    def _definitions(self) -> dict[str, Node]:
        return {name: item.root for name, item in self.observable_expressions.items()} | self.values

    def _axis(self, key: str, name: str, quantity: Quantity) -> Axis:
        if quantity.range is None:
            edges = np.array(quantity.edges)
        else:
            ends = [_parse(f"{key}.range", text, self.values) for text in quantity.range]
            for end in ends:
                _check_variables(f"{key}.range", end, list(self.values))
            lower, upper = (float(end({}, 1)[0]) for end in ends)
            if not (0 if quantity.log else -math.inf) < lower < upper < math.inf:
                raise ValueError(
                    f"{key}.range is [{lower}, {upper}], from {list(quantity.range)}. "
                    f"Set it to a finite, rising{', positive' if quantity.log else ''} range, and "
                    "check that the cuts and sqrt_s are in GeV"
                )
            spacing = np.geomspace if quantity.log else np.linspace
            edges = spacing(lower, upper, (quantity.bins or DEFAULT_BINS) + 1)
        if not np.all(np.diff(edges) > 0) or (quantity.log and edges[0] <= 0):
            raise ValueError(f"{key}.edges must rise, and be positive with log = true")
        return Axis(
            name, edges, quantity.log, quantity.label or name, quantity.latex, quantity.unit
        )

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if not self.observables:
            raise ValueError("observables: give at least one")
        for table, limit in MAX_MEMBERS.items():
            if len(getattr(self, table)) > limit:
                raise ValueError(f"{table}: there are more than the limit of {limit}")
        if len(self.singular_limits) > 1:
            raise ValueError("observables: only one can have singular_below")
        self._check_names()
        self._check_observables()
        self.stand_in  # noqa: B018 - parses it
        self._check_references()
        truth = [item for choices in self.truth_expressions.values() for item in choices]
        variables = [*self.measured_variables, *(name for item in truth for name in item.variables)]
        check_mapping(self.input.branches, self.objects, [*variables, *self.training_variables])
        self._physics()  # parses every expression now, so that a fault shows before any work
        # An event and its counter-events must share their scale, and they differ in azimuth.
        shared = [name for name in self.object_variables if not name.endswith("_phi")]
        _check_variables("generator.scale", self.scale_expression, [*shared, *self.values])
        cells = math.prod(len(axis) for axis in self.grid_axes)
        if cells > MAX_CELLS:
            raise ValueError(f"the grid has {cells:,} cells, above the limit of {MAX_CELLS:,}")
        return self

    def _check_names(self) -> None:
        taken = {"weight", "event", "entry", "index", *self._built_in_values()}
        groups: dict[str, tuple[Collection[str], Collection[str]]] = {
            "constants": (self.constants, self.object_variables),
            "sums": (self.sums, (*self.object_variables, *self.targets)),
            "observables": (self.observables.keys() - self.sums.keys(), ()),
            "targets": (self.targets, self.object_variables),
        }
        for group, (names, also_taken) in groups.items():
            for name in names:
                if name in taken or name in also_taken:
                    raise ValueError(
                        f"{group}.{name}: the name already has a meaning; pick another"
                    )
            taken |= set(names)
        # A misspelt constant would leave the inherited one in force.
        words = set(re.findall(r"\w+", json.dumps(self.model_dump(exclude={"constants"}))))
        for name in self.constants.keys() - words:
            hint = nearest(name, self.constants.keys() & words)
            raise ValueError(f"constants.{name}: no expression uses it. {hint}")

    def _check_observables(self) -> None:
        derived = {name for name, item in self.observable_expressions.items() if item.root != name}
        for name, expression in self.observable_expressions.items():
            if name in derived and name in (*self.object_variables, *self.sums):
                raise ValueError(
                    f"observables.{name}: that is a sum or an object's variable; rename it"
                )
            for other in derived.intersection(expression.variables):
                raise ValueError(
                    f"observables.{name} uses the observable {other!r}; write it in terms of "
                    "objects, branches and constants"
                )

    def _check_references(self) -> None:
        ids = [f"{name}_pdgId" for name, item in self.objects.items() if not item.jets]
        for name, item in self.sums.items():
            valid = [*PARTICLE_VARIABLES, *self.object_variables, *ids, *self.values]
            _check_variables(f"sums.{name}.of", self.sum_expressions[name], valid)
            if not self.objects or item.around not in (None, *self.objects):
                hint = nearest(item.around or "", self.objects)
                raise ValueError(f"sums.{name}: needs an object, also for around. {hint}")
        for name, target in self.targets.items():
            image = self.targets.get(target.mirror or "")
            if image and image.mirror != name:
                raise ValueError(f"targets.{name}.mirror: {target.mirror} must name it in return")


def _parse(
    key: str, text: str, known: Mapping[str, Node], *, condition: bool = False
) -> Expression:
    try:
        return parse(text, known, condition=condition)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _variables_of(expressions: Mapping[str, Expression]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for item in expressions.values() for name in item.variables))


def _check_variables(key: str, expression: Expression, valid: list[str]) -> None:
    for name in expression.variables:
        if name not in valid:
            raise ValueError(f"{key}: {name!r} cannot be used here. {nearest(name, valid)}")
