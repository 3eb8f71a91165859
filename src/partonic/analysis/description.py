"""A whole, consistent analysis, and its comparison with another."""

from typing import Any, Self

from pydantic import model_validator

from partonic.analysis.consistency import check_consistent
from partonic.analysis.expressions import Expression
from partonic.analysis.parsed import ParsedTables

LEADING_ORDER = "leading-order"


class Analysis(ParsedTables):
    """The objects, cuts, observables, bins and targets of an analysis. `load_analysis` makes one.

    Each table of the analysis file is a read-only attribute, as in `analysis.beams.sqrt_s`.
    """

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        check_consistent(self)
        return self

    def differences(self, other: Analysis) -> list[str]:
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
