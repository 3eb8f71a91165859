"""Takes models as users give them, and settles the analysis to apply them with."""

import logging
import os

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.io.outputs import PathLike
from partonic.reconstruct.model import Model, load_model

log = logging.getLogger(__name__)

ModelLike = Model | PathLike


def as_model(model: ModelLike) -> Model:
    if not isinstance(model, Model | str | os.PathLike):
        raise InputError(f"expected a model from fit, or its file, not {type(model).__name__}")
    return model if isinstance(model, Model) else load_model(model)


def analysis_for(model: Model, config: Config | None) -> Analysis:
    """The model's own analysis, or `config` if the model's numbers keep their meaning in it."""
    if config is None:
        return model.analysis
    analysis = load_analysis(config, base=model.analysis)
    differing = analysis.differences(model.analysis)
    name = os.fspath(config) if isinstance(config, str | os.PathLike) else "the analysis"
    if essential := [table for table in differing if table in ("beams", "observables", "targets")]:
        raise InputError(
            f"{name}: its {' and '.join(essential)} differ from the model's. Fit a model for "
            "this analysis. To name another file's branches, give only an [input] table"
        )
    if selection := [table for table in differing if table in ("objects", "cuts", "truth")]:
        log.warning(
            f"{name}: its {' and '.join(selection)} differ from those the model was trained "
            "with, which can bias the predictions"
        )
    return analysis
