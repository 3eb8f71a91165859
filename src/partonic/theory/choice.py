"""The sets and the coupling with which a table is evaluated."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import fspath
from typing import Any

from pydantic import ValidationError

from partonic.analysis.description import Analysis
from partonic.analysis.schema import Generator
from partonic.errors import InputError, explain
from partonic.generate.fixed_order.checks import check_pdfs
from partonic.sets.ensemble import Ensemble, load_ensemble
from partonic.sets.fragmentation import for_hadrons, fragmentation_set
from partonic.sets.lhapdf import find_member, split_member
from partonic.write.outputs import PathLike


@dataclass(frozen=True, eq=False)
class Sets:
    pdf: Ensemble
    second_pdf: Ensemble | None
    """None if both beams use `pdf`, whose members then move together."""
    fragmentation: Ensemble | None
    """As the set is stored, say for π⁺ alone. None without a hadron."""
    fragmentation_hadrons: tuple[int, ...]
    """What that set describes."""
    alpha_s: float


def choose_sets(
    analysis: Analysis,
    order: str,
    *,
    pdf: PathLike | None = None,
    second_pdf: PathLike | None = None,
    fragmentation: PathLike | None = None,
    fragmentation_hadrons: Iterable[int] | None = None,
    alpha_s: float | None = None,
    pdf_errors: str | None = None,
    second_pdf_errors: str | None = None,
    fragmentation_errors: str | None = None,
) -> Sets:
    """Load and check the sets. What is not given comes from the analysis' `[generator]`."""
    names = {"pdf": pdf, "second_pdf": second_pdf, "fragmentation": fragmentation}
    given: dict[str, Any] = {key: fspath(name) for key, name in names.items() if name is not None}
    if given.get("fragmentation") not in (None, analysis.generator.fragmentation):
        given["fragmentation_hadrons"] = None  # the analysis' word was about another set
    if fragmentation_hadrons is not None:
        given["fragmentation_hadrons"] = tuple(fragmentation_hadrons)
    settings = _changed(
        analysis.generator, given | ({} if alpha_s is None else {"alpha_s": alpha_s})
    )

    first, second = load_ensemble(settings.pdf, pdf_errors, option="--pdf-errors"), None
    if settings.second_pdf and _are_one_set(settings.pdf, settings.second_pdf):
        settings = _changed(settings, {"second_pdf": None})
    if settings.second_pdf:
        second = load_ensemble(settings.second_pdf, second_pdf_errors, option="--second-pdf-errors")
    elif second_pdf_errors not in (None, pdf_errors):
        raise InputError("both beams use one PDF. Give --pdf-errors, not --second-pdf-errors")
    if alpha_s is not None:
        settings = _changed(settings, {"checks": dict(settings.checks) | {"pdf_coupling": False}})
    elif pdf is not None and first.central.alpha_s:
        settings = _changed(settings, {"alpha_s": first.central.alpha_s})
    densities = first.central, (second or first).central
    check_pdfs(densities, analysis.beams.particles, settings, order)

    if not (hadron := analysis.objects.get("hadron")):
        if (fragmentation, fragmentation_hadrons, fragmentation_errors) != (None, None, None):
            raise InputError(
                "the table has no hadron, so it does not depend on fragmentation functions. Leave "
                "out the options for them"
            )
        return Sets(first, second, None, (), settings.alpha_s)
    final, described = fragmentation_set(
        settings, hadron.pdg_ids, nlo=order != "lo", errors=fragmentation_errors
    )
    for_hadrons(final.central, described, hadron.pdg_ids)  # refuses hadrons that do not follow
    return Sets(first, second, final, described, settings.alpha_s)


def _are_one_set(first: str, second: str) -> bool:
    """`SET/0` is not `SET`, which has the error members too."""
    is_same_member = split_member(first)[1] == split_member(second)[1]
    return is_same_member and find_member(first).samefile(find_member(second))


def _changed(settings: Generator, changes: dict[str, Any]) -> Generator:
    try:
        return Generator.model_validate(dict(settings) | changes)
    except ValidationError as error:
        raise InputError(explain(error)) from None
