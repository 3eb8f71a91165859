"""The files of an update: the new set, the report and the figures."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from partonic.constraint.cautions import find_cautions
from partonic.constraint.fitting import SetFit
from partonic.constraint.history import history_keys
from partonic.constraint.result import Constraint
from partonic.errors import InputError
from partonic.sets.lhapdf import find_member, member_files
from partonic.sets.writing import write_set
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

REPORT = "report.json"


def conclude(
    fit: SetFit,
    output: PathLike | None,
    assumptions: dict[str, Any] | None = None,
    *,
    style: str | None,
    force: bool,
    inputs: Iterable[PathLike] = (),
) -> Constraint:
    """Judge the fit, and write it if there is a folder."""
    result = Constraint(fit, tuple(find_cautions(fit)), assumptions)
    if output is not None:
        result = _written(result, Path(output), style, force, list(inputs))
    for caution in result.cautions:
        log.warning(caution)
    return result


def _written(
    result: Constraint, folder: Path, style: str | None, force: bool, inputs: list[PathLike]
) -> Constraint:
    from partonic.constraint.figures import FIGURES, write_figures  # only files need matplotlib
    from partonic.plots.files import figure_paths

    fit, basis = result.fit, result.fit.theory.basis
    is_real = result.assumptions is None
    name = fit.settings.name or f"{basis.name}_{'updated' if is_real else 'projected'}"
    paths = (folder / REPORT, *figure_paths(folder, FIGURES))
    result = replace(result, set=folder / name, paths=paths)
    ensemble = basis.updated(fit.update)
    history = history_keys(fit, is_projection=not is_real, is_trusted=not result.cautions)
    ensemble = replace(ensemble, info={**ensemble.info, **history})
    for item in fit.theory.in_use:
        with suppress(InputError):  # a built-in set has no files
            inputs += member_files(find_member(item.name)).values()
    with staged(paths, force=force, inputs=inputs) as drafts:
        drafts[paths[0]].write_text(json_text(result.summary()), encoding="utf-8")
        write_figures(result, folder, drafts, style)
        write_set(folder / name, ensemble, result.description, force=force, inputs=inputs)
    return result
