"""The tables of an analysis file together, and the expressions and axes that they define."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator

from partonic.analysis.axes import Axis, axis_of
from partonic.analysis.beams import Beams
from partonic.analysis.expressions import Expression, Node, check_variables, parse_key
from partonic.analysis.schema import (
    Acceptance,
    Generator,
    Input,
    Observable,
    ParticleSum,
    PhysicsObject,
    Quantity,
    Target,
)
from partonic.analysis.table import Finite, Name, Table
from partonic.analysis.variations import Variation


def _none_for_false(value: Any) -> Any:
    return {} if value is False else value


class ParsedTables(Table):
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
    variations: Annotated[dict[Name, Variation], BeforeValidator(_none_for_false)] = {}
    """Named sources of uncertainty, as other weights or as shifts of momenta. Like `input`, they
    name a file's branches. `variations = false` removes all inherited ones."""
    generator: Generator = Generator()
    """Settings of the built-in generators."""

    LATER_KEYS = ("training_cuts", "variations")

    @cached_property
    def values(self) -> dict[str, float]:
        """The named numbers that every expression may use."""
        return self.built_in_values() | self.constants

    def built_in_values(self) -> dict[str, float]:
        first, second = self.beams.each_energy
        values = {"pi": math.pi, "sqrt_s": self.beams.sqrt_s}
        values |= {"sqrt_s_1": 2 * first, "sqrt_s_2": 2 * second}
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
            name: parse_key(f"observables.{name}", observable.expression or name, self.values)
            for name, observable in self.observables.items()
        }

    @cached_property
    def sum_expressions(self) -> dict[str, Expression]:
        """What each sum adds per particle."""
        return {
            name: parse_key(f"sums.{name}.of", item.of, self.values)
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
            name: parse_key(f"{table}.{name}", text, self._definitions, condition=True)
            for name, text in getattr(self, table).items()
        }

    @cached_property
    def truth_expressions(self) -> dict[str, list[Expression]]:
        """Per target, the ways to get its true value. A file uses the first that it supports."""
        return {
            name: [
                parse_key(f"targets.{name}.truth", text, self._definitions)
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
                formula = sets.setdefault(family, {})[name] = parse_key(key, text, self.values)
                check_variables(key, formula, [*self.observables, *self.values])
        return sets

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """The bins of every observable, then of every target."""
        groups: dict[str, Mapping[str, Quantity]] = {
            "observables": self.observables,
            "targets": self.targets,
        }
        return {
            name: axis_of(f"{group}.{name}", name, quantity, self.values)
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
            expression = parse_key(key, text or "0", self.values)
            check_variables(key, expression, [*self.observables.keys() - {name}, *self.values])
            return expression
        return Expression(0.0)

    @cached_property
    def scale_expression(self) -> Expression:
        """The generator's scale: by default, the mean pT of the objects that are no jets."""
        terms = [f"{name}_pt" for name, item in self.objects.items() if not item.jets]
        mean = f"({' + '.join(terms)}) / {len(terms)}" if terms else "sqrt_s"
        return parse_key("generator.scale", self.generator.scale or mean, self._definitions)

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

    @property
    def _definitions(self) -> dict[str, Node]:
        return {name: item.root for name, item in self.observable_expressions.items()} | self.values


def _variables_of(expressions: Mapping[str, Expression]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for item in expressions.values() for name in item.variables))
