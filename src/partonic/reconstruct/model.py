"""A trained reconstructor with its provenance, and the JSON file that stores it."""

import hashlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, JsonValue, TypeAdapter
from pydantic_core import to_jsonable_python

from partonic.analysis.description import Analysis
from partonic.analysis.variations import SCALE, Group
from partonic.errors import InputError
from partonic.events.provenance import Provenance
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.domain import Domain, Truth
from partonic.reconstruct.state import State
from partonic.write.documents import read_document, write_document
from partonic.write.outputs import PathLike, staged

FORMAT_VERSION = 3
ESTIMATORS = {name.lower(): name for name in ("Correction", "Formulas", "Linear", "Kernel", "MLP")}
"""The classes that a file may name. Each key is also a module, which is imported only if needed."""


class Training(BaseModel, frozen=True):
    pairs: int
    holdout: Annotated[float, Field(ge=0, lt=1)]
    """The fraction of events that the fit was kept from."""
    fingerprints: tuple[Annotated[str, Field(pattern="^[0-9a-f]{16}$")], ...]
    """Keys of some training events, by which `evaluate` recognises them in any file."""


@dataclass(frozen=True, eq=False)
class Model:
    """A trained estimator and the record of its training, as `fit` and `load_model` return it."""

    estimator: Reconstructor
    """The fitted estimator, such as a `Correction`."""
    training: Training
    """It has the number of training `pairs`, and the fraction `holdout` of events left out."""
    provenance: Provenance
    """It has the time `created`, the version `partonic` and the training `inputs`."""

    @property
    def analysis(self) -> Analysis:
        """The `Analysis` that it was trained with."""
        return self.estimator.analysis_

    @property
    def method(self) -> str:
        """The name of its method."""
        return self.estimator.method

    @property
    def truth(self) -> Truth:
        """What its training events meant by the targets."""
        return self.estimator.domain_.truth if self.estimator.domain_ else "unknown"

    @property
    def fingerprint(self) -> str:
        """A short text that tells it from other models, wherever its file lies."""
        fitted = self.estimator.state_.uncertainties.values()
        spreads = [(item.rms, item.statistical) for item in fitted]
        facts = self.method, self.training.pairs, spreads
        return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]

    def summary(self) -> dict[str, Any]:
        """Give the model's resolutions and what its fit chose.

        Returns
        -------
        dict
            What `partonic fit --json` prints, apart from `outputs`.
        """
        fitted, groups = self.estimator.state_.uncertainties, self.estimator.state_.variations
        return {
            "method": self.method,
            "pairs": self.training.pairs,
            "holdout": self.training.holdout,
            "rms": {target: item.rms for target, item in fitted.items()},
            "statistical_error": {target: item.statistical for target, item in fitted.items()},
            "variations": {
                group.name: {"combine": group.combine, "members": group.size} for group in groups
            },
            "truth": self.truth,
            "details": self.estimator.details(),
            "normalisation": self.provenance.normalisation,
        }


class ModelFile(BaseModel):
    format: Literal["partonic-model"] = "partonic-model"
    format_version: int = FORMAT_VERSION
    estimator: str
    settings: dict[str, JsonValue]
    analysis: Analysis
    provenance: Provenance
    training: Training
    state: State
    domain: Domain | None = None
    """Format 1 has none."""
    parameters: JsonValue


def _estimator_class(name: str) -> type[Reconstructor]:
    kind: type[Reconstructor] = getattr(import_module(f"{__package__}.{name}"), ESTIMATORS[name])
    return kind


def stored_name(estimator: Reconstructor) -> str:
    name = type(estimator).__name__.lower()
    if name in ESTIMATORS and type(estimator) is _estimator_class(name):
        return name
    raise InputError(
        f"a {estimator.method} cannot be saved, since a model file holds no code. Use the model "
        "in memory, with predict and evaluate"
    )


def save_model(model: Model, path: PathLike, *, force: bool = False) -> None:
    """Save a model as one JSON file.

    Parameters
    ----------
    model
        The `Model` to save.
    path
        The file to write.
    force
        Whether to replace outputs that exist.

    Raises
    ------
    InputError
        If the file cannot be written, or the estimator is a `Plugged` or another class that a model
        file cannot hold.
    """
    if not isinstance(model, Model):
        raise InputError(f"expected a model from partonic.fit, not {type(model).__name__}")
    inputs = [origin.name for origin in model.provenance.inputs]
    with staged([Path(path)], force=force, inputs=inputs) as drafts:
        write_model(model, drafts[Path(path)])


def write_model(model: Model, path: Path) -> None:
    estimator = model.estimator
    settings = {
        key: value for key, value in estimator.get_params(False).items() if key != "analysis"
    }
    document = ModelFile(
        estimator=stored_name(estimator),
        settings=to_jsonable_python(settings),
        parameters=to_jsonable_python(
            TypeAdapter(estimator.PARAMETERS).dump_python(estimator.parameters_)
        ),
        analysis=model.analysis,
        provenance=model.provenance,
        training=model.training,
        state=estimator.state_,
        domain=estimator.domain_,
    )
    write_document(document, path)


def load_model(path: PathLike) -> Model:
    """Open a model file. It holds only data, so loading it runs no code.

    Parameters
    ----------
    path
        A file that `fit`, `save_model` or `run` wrote.

    Returns
    -------
    Model
        The model as it was saved.

    Raises
    ------
    InputError
        If the file holds no model, is damaged or edited, or has a newer format.
    """
    with read_document(path, "model", FORMAT_VERSION, "fit") as document:
        if document["format_version"] < 3:
            document["state"] = _with_scale_group(document["state"])
        stored = ModelFile.model_validate(document)
        return Model(_restore(stored), stored.training, stored.provenance)


def _with_scale_group(state: dict[str, Any]) -> dict[str, Any]:
    """Before format 3, each uncertainty had `scale_shifts`, and there was no other variation."""
    sizes = [0]

    def renamed(old: dict[str, Any]) -> dict[str, Any]:
        new = dict(old)
        if shifts := new.pop("scale_shifts", None):
            new["shifts"] = {SCALE: shifts}
            sizes.append(len(shifts))
        return new | {"sides": [*map(renamed, new.get("sides") or ())] or None}

    uncertainties = {name: renamed(item) for name, item in dict(state["uncertainties"]).items()}
    # Which of the two weights a single one was, only the provenance says.
    groups = [Group(name=SCALE, combine="envelope", size=max(sizes))] if max(sizes) else []
    return state | {"uncertainties": uncertainties, "variations": groups}


def _restore(stored: ModelFile) -> Reconstructor:
    if stored.estimator not in ESTIMATORS:
        raise ValueError(f"unknown estimator {stored.estimator!r}")
    analysis, state, kind = stored.analysis, stored.state, _estimator_class(stored.estimator)
    estimator = kind(analysis=analysis, **stored.settings).prepare(analysis)
    estimator.state_, estimator.domain_ = state, stored.domain
    estimator.parameters_ = TypeAdapter(kind.PARAMETERS).validate_python(stored.parameters)
    names = [list(state.ranges), list(state.uncertainties)]
    # One trial shows whether all the shapes fit together.
    middle = np.mean(list(state.ranges.values()), axis=1)[np.newaxis]
    fits = estimator.predict(middle).shape == (1, len(analysis.targets))
    if not fits or names != [list(analysis.observables), list(analysis.targets)]:
        raise ValueError("its parameters do not match its analysis")
    estimator.in_range(middle)
    estimator.variation_errors(middle)
    estimator.distance(middle)
    return estimator
