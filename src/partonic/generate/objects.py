"""What generators need of an analysis."""

from partonic.analysis.description import Analysis
from partonic.analysis.schema import Generator, PhysicsObject
from partonic.errors import InputError, nearest
from partonic.events.layout import Events, Screen
from partonic.numeric import Columns
from partonic.selection.pairs import apply_cuts


def photon_and_hadron(analysis: Analysis) -> tuple[PhysicsObject, PhysicsObject | None]:
    objects = analysis.objects
    is_named = list(objects) in (["photon"], ["photon", "hadron"])
    has_ids = all(item.pdg_ids for item in objects.values())
    if not is_named or not has_ids or objects["photon"].pdg_ids != (22,):
        raise InputError(
            "the generators need the object photon, with pdg_ids = [22], and at most one more, "
            "named hadron, with its own pdg_ids. Extend a preset"
        )
    if objects["photon"].pt[0] <= 0:
        raise InputError("the cross section is infinite without a lower pt in objects.photon")
    for name, definition in objects.items():
        if definition.pt[0] >= analysis.beams.sqrt_s / 2:
            raise InputError(f"the beams cannot make a {name} with pT ≥ {definition.pt[0]:g} GeV")
    return objects["photon"], objects.get("hadron")


def check_positive(cross_section: float, error: float, settings: Generator) -> None:
    """Within its error a small run may be negative, and to drop it would bias pooled runs."""
    if settings.checks.positive_total and cross_section < -3 * error:
        raise InputError(
            f"the cross section is negative ({cross_section:.3g} ± {error:.2g} pb). A fixed order "
            "cannot describe cuts that leave little room for emissions, such as nearly "
            "back-to-back pairs or a very tight isolation, so loosen them. For a slice that you "
            "will add to others, set positive_total = false under [generator.checks]"
        )


def passing_rows(table: Columns, analysis: Analysis) -> Columns:
    """The rows of a generated pair table that the analysis selects."""
    for name in analysis.cut_variables:
        if name not in table:
            raise InputError(
                f"a cut uses {name!r}, which the calculation does not make. {nearest(name, table)}"
            )
    weight = table["weight"]
    screen = Screen("the generated events", 0, len(weight), skip=False)
    rows, _ = apply_cuts(Events(None, table, weight, table["event"], {}, {}, screen), analysis)
    return {name: values[rows.entry] for name, values in table.items()}
