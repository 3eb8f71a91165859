"""A trained reconstructor with its provenance, and the JSON file that stores it."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from partonic.analysis.description import Analysis
from partonic.errors import InputError, explain, nearest
from partonic.io.outputs import PathLike, staged
from partonic.provenance import Provenance, check_format
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.correction import Correction
from partonic.reconstruct.formulas import Formulas
from partonic.reconstruct.state import State

FORMAT_VERSION = 1
MAX_FILE_BYTES = 64_000_000
DEFAULT_METHOD = "correction"
ESTIMATORS: dict[str, type[Reconstructor]] = {DEFAULT_METHOD: Correction, "formulas": Formulas}


class Training(BaseModel, frozen=True):
    pairs: int
    holdout: Annotated[float, Field(ge=0, lt=1)]
    """The fraction of events that the fit was kept from."""
    fingerprints: tuple[Annotated[str, Field(pattern="^[0-9a-f]{16}$")], ...]
    """Keys of some training events, by which `evaluate` recognises them in any file."""


@dataclass(frozen=True, eq=False)
class Model:
    estimator: Reconstructor
    training: Training
    provenance: Provenance

    @property
    def analysis(self) -> Analysis:
        return self.estimator.analysis_

    @property
    def method(self) -> str:
        return self.estimator.name if isinstance(self.estimator, Formulas) else DEFAULT_METHOD

    def summary(self) -> dict[str, Any]:
        resolutions = self.estimator.state_.resolutions
        return {
            "method": self.method,
            "pairs": self.training.pairs,
            "holdout": self.training.holdout,
            "training_rms": {target: fitted.rms for target, fitted in resolutions.items()},
            "normalisation": self.provenance.normalisation,
        }


class ModelFile(BaseModel):
    format: Literal["partonic-model"] = "partonic-model"
    format_version: int = FORMAT_VERSION
    estimator: str
    parameters: dict[str, int | str]
    analysis: Analysis
    provenance: Provenance
    training: Training
    state: State


def make_estimator(method: str, analysis: Analysis) -> Reconstructor:
    """The unfitted estimator that `--method` names."""
    if method == DEFAULT_METHOD:
        return Correction(analysis)
    if method in analysis.formulas:
        return Formulas(analysis, method)
    hint = nearest(method, [DEFAULT_METHOD, *analysis.formulas])
    raise InputError(f"there is no method {method!r}. {hint}")


def save_model(model: Model, path: PathLike, *, force: bool = False) -> None:
    """Save a model as one JSON file."""
    inputs = [origin.name for origin in model.provenance.inputs]
    with staged([Path(path)], force=force, inputs=inputs) as drafts:
        write_model(model, drafts[Path(path)])


def write_model(model: Model, path: Path) -> None:
    names = {estimator: name for name, estimator in ESTIMATORS.items()}
    if type(model.estimator) not in names:
        raise InputError(f"a {type(model.estimator).__name__} cannot be stored as data")
    parameters = model.estimator.get_params(deep=False)
    del parameters["analysis"]
    document = ModelFile(
        estimator=names[type(model.estimator)],
        parameters=parameters,
        analysis=model.analysis,
        provenance=model.provenance,
        training=model.training,
        state=model.estimator.state_,
    ).model_dump(mode="json")
    document["sha256"] = _checksum(document)
    path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def _checksum(document: dict[str, Any]) -> str:
    # Keys stay unsorted: the order of the observables is part of the model.
    return hashlib.sha256(json.dumps(document, separators=(",", ":")).encode()).hexdigest()


def load_model(path: PathLike) -> Model:
    """Open a model file. It holds only data, and loading it runs none of it."""
    name = os.fspath(path)
    try:
        with Path(name).open("rb") as file:
            document = json.loads(file.read(MAX_FILE_BYTES))
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path") from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{name}: is not a model file, or is damaged. Give a file that 'partonic fit' wrote"
        ) from None
    check_format(document, name, "model", FORMAT_VERSION)
    if document.pop("sha256", None) != _checksum(document):
        raise InputError(
            f"{name}: the model is damaged or edited: its checksum fails. Fit it again"
        )
    try:
        stored = ModelFile.model_validate(document)
        return Model(_restore(stored), stored.training, stored.provenance)
    except (ValueError, TypeError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{name}: the model is damaged ({cause}). Fit it again") from None


def _restore(stored: ModelFile) -> Reconstructor:
    if stored.estimator not in ESTIMATORS:
        raise ValueError(f"unknown estimator {stored.estimator!r}")
    analysis, state = stored.analysis, stored.state
    targets = list(analysis.targets)
    expected = [list(analysis.observables), targets, targets * (stored.estimator == DEFAULT_METHOD)]
    if [list(state.ranges), list(state.resolutions), list(state.corrections)] != expected:
        raise ValueError("its parameters do not match its analysis")
    estimator = ESTIMATORS[stored.estimator](analysis=analysis, **stored.parameters).prepare()
    estimator.state_ = state
    return estimator
