"""The record that our generators leave in a file, and how their runs are pooled."""

import json
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from partonic.analysis.coverage import find_gap
from partonic.analysis.description import Analysis
from partonic.analysis.jet_safety import find_fault, has_jets
from partonic.analysis.mapping import CARTESIAN, PARTICLE, POLAR
from partonic.analysis.schema import Generator
from partonic.errors import InputError, NameMismatch, explain
from partonic.events.layout import Origin, Run
from partonic.events.provenance import Provenance, check_format

KEY = "partonic_generator"
TREE = "events"
FORMAT_VERSION = 1


class RunHeader(BaseModel):
    format: Literal["partonic-events"] = "partonic-events"
    format_version: int = FORMAT_VERSION
    run: Run
    entries: int
    cross_section: float
    cross_section_error: float
    analysis: Analysis
    provenance: Provenance


def read_run(directory: Any, origin: Origin, analysis: Analysis | None) -> RunHeader | None:
    """The run that made this tree, once it is clear that it can serve the `analysis`, if any."""
    header = _read_header(directory, origin)
    if header and analysis:
        check_coverage(origin.name, header.analysis, analysis, header.run.generator)
        _check_settings(origin.name, header, analysis.generator)
    return header


def _read_header(directory: Any, origin: Origin) -> RunHeader | None:
    if KEY not in directory or origin.tree.partition(";")[0] != TREE:
        return None
    document = json.loads(str(directory[KEY]))
    check_format(document, origin.name, "events", FORMAT_VERSION)
    try:
        header = RunHeader.model_validate(document)
    except ValidationError as error:
        raise InputError(
            f"{origin.name}: its generator record is damaged ({explain(error)})"
        ) from None
    if header.entries != origin.entries:
        raise InputError(
            f"{origin.name}: has {origin.entries:,} entries, but its generator wrote "
            f"{header.entries:,}, so its normalisation is lost. Give the original files instead "
            "of merging or skimming them"
        )
    return header


def _check_settings(name: str, header: RunHeader, wanted: Generator) -> None:
    """Settings cannot change a finished file, so any that were asked for must be its own."""
    made = header.analysis.generator
    without_effect = {"soft_cut", "collinear_cut", "checks"}
    for key in wanted.model_dump(exclude_defaults=True, exclude=without_effect):
        applies = (key == "pythia") == (header.run.generator == "pythia")
        if applies and getattr(wanted, key) != getattr(made, key):
            raise InputError(
                f"{name}: was generated with another {key} ({getattr(made, key) or 'the default'}) "
                f"than the analysis asks for. Generate events for it, or remove {key} from "
                "[generator]"
            )


def check_coverage(name: str, generated: Analysis, wanted: Analysis, generator: str) -> None:
    if gap := find_gap(generated, wanted, generator):
        raise InputError(f"{name}: cannot serve this analysis: {gap}. Generate events for it")
    if generator != "pythia" and has_jets(generated) and (fault := find_fault(wanted, generator)):
        raise InputError(f"{name}: {fault}")
    settings = wanted.input
    if settings.cross_section or (settings.normalisation, settings.combine) != ("auto", "auto"):
        raise InputError(
            f"{name}: is in pb, and pooled by its points. Remove cross_section, normalisation and "
            "combine from [input]"
        )
    momenta = {
        f"{prefix}_{field}" for prefix in (PARTICLE, *wanted.objects) for field in POLAR + CARTESIAN
    }
    for key in (key for key, text in settings.branches.items() if key in momenta and text != key):
        raise NameMismatch(
            f"{name}: was cut as it was generated, so with another {key} it would lack events. "
            f"Remove branches.{key} from [input], and change the cuts instead"
        )
    if settings.units != "GeV":
        raise InputError(f"{name}: is in GeV. Remove units from [input]")
