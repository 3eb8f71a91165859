"""What generators need of an analysis."""

from partonic.analysis.beams import NUCLEI
from partonic.analysis.coverage import required_objects
from partonic.analysis.description import Analysis
from partonic.analysis.mapping import PARTICLE, POLAR
from partonic.analysis.schema import Generator, PhysicsObject
from partonic.errors import InputError, nearest
from partonic.events.layout import Events, Particles, Screen
from partonic.numeric import Columns
from partonic.selection.pairs import apply_cuts

LIST_FIELDS = (*POLAR, "pdgId")
LIST_COLUMNS = (*(f"{PARTICLE}_{field}" for field in LIST_FIELDS), f"n{PARTICLE}")


def photon_and_hadron(analysis: Analysis) -> tuple[PhysicsObject, PhysicsObject | None]:
    """Any further object is a jet."""
    objects = required_objects(analysis)
    is_named = list(objects) in (["photon"], ["photon", "hadron"])
    has_ids = all(item.pdg_ids for item in objects.values())
    is_first = next(iter(analysis.objects), None) == "photon"
    if not (is_named and has_ids and is_first) or objects["photon"].pdg_ids != (22,):
        raise InputError(
            "the generators need the object photon first, with pdg_ids = [22]. Any other must be "
            "named hadron, with its own pdg_ids, or be clustered with jets. Extend a preset"
        )
    if not set(analysis.beams.particles) <= {"p", "pbar", *NUCLEI}:
        raise InputError("the generators collide p and pbar only, or nuclei at fixed order")
    if objects["photon"].pt[0] <= 0:
        raise InputError("the cross section is infinite without a lower pt in objects.photon")
    for name, definition in analysis.objects.items():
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


def passing_rows(table: Columns, analysis: Analysis, particles: Particles | None = None) -> Columns:
    """The generated rows that the analysis selects, once for each pair, as a pair table.

    With `particles`, which has an entry for each row, the objects are found among them.
    """
    found = [name for name in analysis.object_variables if particles]
    for name in analysis.cut_variables:
        if name not in table and name not in found:
            raise InputError(
                f"a cut uses {name!r}, which the calculation does not make. {nearest(name, table)}"
            )
    weight = table["weight"]
    screen = Screen("the generated events", 0, len(weight), skip=False)
    rows, _ = apply_cuts(Events(particles, table, weight, table["event"], {}, {}, screen), analysis)
    selected = {name: values[rows.entry] for name, values in table.items()}
    return selected | {name: rows.variable(name) for name in found}
