"""Turns the columns and particles that users name into what to read from their inputs."""

import logging
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import ValidationError, model_validator

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression, parse
from partonic.analysis.loading import Config, from_tables, load_analysis, read_tables
from partonic.analysis.mapping import MOMENTUM_SUFFIXES
from partonic.analysis.schema import Generator
from partonic.analysis.table import Table
from partonic.errors import InputError, explain, nearest
from partonic.events.layout import Source
from partonic.generative.space import Space
from partonic.measure.estimates import PRIOR, one_sided
from partonic.numeric import Floats
from partonic.read.inputs import Inputs, open_sources
from partonic.read.need import Need
from partonic.read.plain_columns import open_columns
from partonic.selection.pairs import Pairs

log = logging.getLogger(__name__)

Texts = str | Sequence[str]
"""Items in a list, or separated by commas."""

RESERVED = ("weight", "event", "entry", "member", "index", "pi", "sqrt_s")
MEASURED = "measured_"
"""Begins the name of a given column among draws at particle level."""
PRIOR_GROUP = one_sided(PRIOR)
_COMPONENTS = {
    "px": "{0}_pt * cos({0}_phi)",
    "py": "{0}_pt * sin({0}_phi)",
    "pz": "{0}_pt * sinh({0}_eta)",
}


class Wanted(NamedTuple):
    """One side of a model, as the user wrote it."""

    columns: Texts = ()
    """Each is BRANCH or NAME=BRANCH."""
    particles: Texts = ()
    """Each is OBJECT or NAME=OBJECT, with :MASS unless it is massless."""
    resonances: Texts = ()
    """Each is NAME=A+B, of particles and earlier resonances."""


class Reading(Table):
    analysis: Analysis
    selects: bool
    """Whether the analysis has beams and objects, and not only cuts and `[input]`."""
    added: tuple[str, ...]
    """The model's columns that are neither observables nor targets of the analysis."""
    objects: dict[str, str]
    """The file's object for each particle."""

    @model_validator(mode="before")
    @classmethod
    def _from_first_format(cls, data: Any) -> Any:
        """Format 1 also lists the added columns as observables. A cut may need one's definition."""
        tables = data.get("analysis") if isinstance(data, dict) else None
        if not isinstance(tables, dict):
            return data
        kept = {
            name: item
            for name, item in tables["observables"].items()
            if name not in data["added"] or (item["expression"] and name in repr(tables["cuts"]))
        }
        return data | {"analysis": tables | {"observables": kept}}

    def open(self, inputs: Inputs, names: Sequence[str], need: Need = Need.WEIGHTS) -> list[Source]:
        """For the columns with these `names`."""
        if self.selects and self.analysis.targets.keys() & names:
            need = Need.TRUTH
        need = need.with_variables(self.variables(names))
        if self.selects:
            return open_sources(inputs, self.analysis, need)
        used = {key: item for key, item in self.objects.items() if f"{key}_px" in names}
        return open_columns(inputs, self.analysis, need, used)

    def variables(self, names: Sequence[str]) -> list[str]:
        """What these columns need beside the observables and targets."""
        added = filter(self.added.__contains__, names)
        return [variable for name in added for variable in self._expression(name).variables]

    def table(self, pairs: Pairs, names: Sequence[str]) -> Floats:
        """A row for each pair."""
        known = pairs.variables | pairs.observables | pairs.truth
        columns = [self._expression(name)(known, len(pairs)) for name in names]
        return np.reshape(columns, (len(names), len(pairs))).T

    def _expression(self, name: str) -> Expression:
        particle, _, axis = name.rpartition("_")
        if self.selects and name in self.added and particle in self.objects and axis in _COMPONENTS:
            return parse(_COMPONENTS[axis].format(self.objects[particle]), {})
        return Expression(name)

    def without(self, names: Sequence[str]) -> Self:
        """For a file that lacks these columns, and that no generator's settings bind."""
        analysis = self.analysis
        stored = (name for name in self.added if self._expression(name).root == name)
        unread = {*stored} & {*names} - {*analysis.measured_variables, *analysis.object_variables}
        branches = {key: item for key, item in analysis.input.branches.items() if key not in unread}
        settings = analysis.input.model_copy(update={"branches": branches})
        analysis = analysis.model_copy(update={"input": settings, "generator": Generator()})
        return self.model_copy(update={"analysis": analysis})


def plan_reading(
    wanted: Wanted, given: Wanted | None, config: Config | None
) -> tuple[Reading, Space, Space]:
    """With an analysis, a side that names nothing has its targets or its observables."""
    tables, origin = read_tables({} if config is None else config, {})
    if "beams" in tables:
        analysis = from_tables(tables, origin)
        observables, targets = list(analysis.observables), list(analysis.targets)
        wanted = _or_else(wanted, observables if given is None else targets)
        given = given and _or_else(given, observables)
    space, branches, objects = _parse(wanted, "columns")
    conditions = Space()
    if given is not None:
        conditions, more_branches, more_objects = _parse(given, "given columns", like=space)
        branches, objects = branches | more_branches, objects | more_objects
    _check_names(space, conditions)
    names = [*space.names, *conditions.names]
    plan = _reading(tables, origin, names, branches, objects, is_given=bool(config))
    return plan, space, conditions


def plan_levels(
    wanted: Wanted, given: Wanted, config: Config | None, truth: Config
) -> tuple[Reading, Reading, Space, Space]:
    """The readings at detector and at particle level, where a name may stand on both sides."""
    tables, origin = read_tables({} if config is None else config, {})
    if "beams" not in tables:
        raise InputError("--truth needs a whole analysis of the detector level. Give one with -c")
    detector = from_tables(tables, origin)
    particle = load_analysis(truth, base=detector)
    true_origin = os.fspath(truth) if isinstance(truth, str | os.PathLike) else "the truth"
    wanted = _or_else(wanted, list(particle.targets or particle.observables))
    space, true_branches, true_objects = _parse(wanted, "columns")
    given = _or_else(given, list(detector.observables))
    conditions, branches, objects = _parse(given, "given columns", like=space)
    for name in detector.targets.keys() & conditions.names:
        raise InputError(f"{origin}: {name} is a target, which data lack. Give measured columns")
    written = ["purity", "efficiency", *PRIOR_GROUP.members]
    written += [MEASURED + name for name in conditions.names]
    _check_names(space, Space(), written)
    _check_names(Space(), conditions)
    return (
        _reading(tables, origin, conditions.names, branches, objects),
        _reading(
            read_tables(particle, {})[0], true_origin, space.names, true_branches, true_objects
        ),
        space,
        conditions,
    )


def _reading(
    tables: dict[str, Any],
    origin: str,
    names: Sequence[str],
    branches: dict[str, str],
    objects: dict[str, str],
    *,
    is_given: bool = True,
) -> Reading:
    selects = "beams" in tables
    known = {*tables.get("observables", ()), *tables.get("targets", ())}
    added = [name for name in names if name not in known]
    for owner in objects.values() if selects else ():
        if owner not in (owners := tables.get("objects", {})):
            raise InputError(f"{origin}: has no object {owner!r}. {nearest(owner, owners)}")
    reading = tables.get("input", {})
    if branches and isinstance(reading, dict) and isinstance(reading.get("branches", {}), dict):
        reading = reading | {"branches": reading.get("branches", {}) | branches}
    whole = {"beams": {"sqrt_s": 1.0}, "observables": {}} | tables | {"input": reading}
    analysis = from_tables(whole, origin if is_given else "the columns", [*added, *branches])
    if taken := (known & branches.keys()) | (analysis.values.keys() & added):
        raise InputError(f"{origin}: already defines {min(taken)}. Give the column another name")
    if not selects and (analysis.objects or "sqrt_s" in repr(tables)):
        raise InputError(f'{origin}: needs [beams]. To build on a preset, add extends = "rhic"')
    as_stored = [k for k in added if not k.endswith(MOMENTUM_SUFFIXES)]
    if analysis.input.units == "MeV" and as_stored:
        log.warning(
            f"{origin}: {', '.join(as_stored)} stay as stored. To get one in GeV, give it a name "
            f"that ends in {', '.join(MOMENTUM_SUFFIXES)}"
        )
    return Reading(analysis=analysis, selects=selects, added=tuple(added), objects=objects)


def _or_else(wanted: Wanted, columns: list[str]) -> Wanted:
    return wanted if wanted.columns or wanted.particles else wanted._replace(columns=columns)


def _items(texts: Texts) -> list[tuple[str, str]]:
    """Each item's name, and what it stands for."""
    items = []
    for text in ",".join([texts] if isinstance(texts, str) else texts).split(","):
        name, _, meaning = (part.strip() for part in text.rpartition("="))
        if meaning or name:
            items.append((name, meaning))
    return items


def _name_for(branch: str) -> str:
    """`Jet_pt[0]` becomes `Jet_0_pt`, which still ends as a momentum does."""
    branch = re.sub(r"(_\w+)(\[-?\d+])$", r"\2\1", branch).replace("]_", "_").replace("[-", "[m")
    return re.sub(r"\W+", "_", branch, flags=re.ASCII).strip("_")


def _parse(
    wanted: Wanted, what: str, like: Space | None = None
) -> tuple[Space, dict[str, str], dict[str, str]]:
    columns = [(name or _name_for(branch), branch) for name, branch in _items(wanted.columns)]
    masses: dict[str, float] = {}
    objects: dict[str, str] = {}
    for name, text in _items(wanted.particles):
        owner, _, mass = (part.strip() for part in text.partition(":"))
        name = name or _name_for(owner)
        if name in objects or owner in objects.values():
            raise InputError(f"the particle {text} is named twice. Name each once")
        try:
            masses[name], objects[name] = float(mass or 0), owner
        except ValueError:
            raise InputError(f"{text}: write a particle with its mass like b:4.8") from None
    if not (columns or masses):
        raise InputError(f"no {what} are named. Name some, or give an analysis with -c")
    resonances: dict[str, tuple[str, ...]] = {}
    for name, text in _items(wanted.resonances):
        if not name or name in resonances or name in masses:
            raise InputError(f"{text}: give each resonance a name of its own, like W=q1+q2")
        parts, known = [part.strip() for part in text.split("+")], [*masses, *resonances]
        for part in set(parts).difference(known):
            raise InputError(
                f"the resonance {name}: {part!r} is no particle. {nearest(part, known)}"
            )
        resonances[name] = tuple(item for part in parts for item in resonances.get(part, [part]))
    if like and len(like.particles) == len(masses):
        # Measured particles in the order of the true ones form the same resonances.
        twins = dict(zip(like.particles, masses, strict=True))
        resonances = {k: tuple(map(twins.__getitem__, v)) for k, v in like.resonances.items()}
    try:
        space = Space(columns=tuple(k for k, _ in columns), particles=masses, resonances=resonances)
    except ValidationError as error:
        raise InputError(f"the {what}: {explain(error)}") from None
    return space, {name: branch for name, branch in columns if name != branch}, objects


def _check_names(space: Space, given: Space, taken: Sequence[str] = ()) -> None:
    names = [f"{name}_mass" for name in space.resonances]
    for side in (space, given):
        names += side.names
        names += [f"{name}_{field}" for name in side.particles for field in ("e", "pt", "eta")]
    for position, name in enumerate(names):
        if name in (*RESERVED, *taken, *names[:position]):
            raise InputError(
                f"the name {name!r} is used twice, or has another meaning. Name each column once, "
                f"or rename it, like other={name}"
            )
