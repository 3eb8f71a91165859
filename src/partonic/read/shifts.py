"""Makes a chunk's events again with shifted momenta, from the columns that are already read."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import MOMENTUM_SUFFIXES, PARTICLE, POLAR
from partonic.errors import InputError
from partonic.events.layout import Events, Particles, entries_of
from partonic.numeric import Bools, Floats
from partonic.read.buffers import are_finite, list_offsets, plain_numbers
from partonic.read.mapping.derived import computed
from partonic.read.mapping.recipes import Recipe
from partonic.read.mapping.variations import NATIVE, ShiftRecipe
from partonic.read.table import as_array


class Shifter:
    """Every expression sees the unshifted values, in the file's own unit."""

    def __init__(
        self, events: Events, read: Callable[[str], ak.Array], analysis: Analysis, *, in_mev: bool
    ) -> None:
        self._events, self._read, self._analysis, self._in_mev = events, read, analysis, in_mev

    def __call__(self, shift: ShiftRecipe) -> Events:
        events = self._events
        self._check_shared_particles(shift)
        # The whole list comes first, so that an object's own shift replaces it.
        for name in sorted(shift.recipes, key=lambda name: self._place(name)[0] != PARTICLE):
            text, recipe = shift.recipes[name]
            what = f"{name} = {text!r} of the variation {shift.variation!r}"
            values = self._values(name, text, recipe, what)
            owner, field, nominal = self._place(name)
            if nominal is None:
                if (pt := events.columns.get(f"{name.rpartition('_')[0]}_pt")) is not None:
                    values = np.where(pt == 0, 0.0, values)  # an absent object stays so
                self._check(name, values, what, events.screen.require)
                columns = {**events.columns, name: values}
                prefix, _, field = name.rpartition("_")
                if prefix in self._analysis.objects and field in POLAR:
                    columns |= _cartesian(columns, f"{prefix}_")
                events = replace(events, columns=columns)
                events = replace(events, weight=values) if name == "weight" else events
                continue
            is_own = owner in events.collections
            collection = events.collections[owner] if is_own else events.particles
            assert collection is not None
            if (applies := self._members_of(owner, collection, is_own=is_own)) is not None:
                values = np.where(applies, values, collection.values(field))  # type: ignore[arg-type]
            entry_of = partial(entries_of, collection.offsets)
            self._check(name, values, what, partial(events.screen.require, entry_of=entry_of))
            collection = _with_field(collection, field, values)
            if is_own:
                events = replace(events, collections={**events.collections, owner: collection})
            else:
                events = replace(events, particles=collection)
        return events

    def _check_shared_particles(self, shift: ShiftRecipe) -> None:
        """A particle that is a candidate for two objects has only one shifted momentum."""
        listed = []
        for name in shift.recipes:
            owner, field, _ = self._place(name)
            if owner in self._analysis.objects and owner not in self._events.collections:
                listed.append((name, field, set(self._analysis.objects[owner].pdg_ids)))
        for (one, field, ids), (other, same, others) in combinations(listed, 2):
            if field == same and ids & others:
                raise InputError(
                    f"{self._events.screen.source}: the variation {shift.variation!r} shifts {one} "
                    f"and {other}, which come from the same particles. Give one of them, which "
                    f"moves both, or shift {PARTICLE}_{field}"
                )

    def _place(self, name: str) -> tuple[str, str, Particles | None]:
        """The object and field that a native name stands for, and its collection if it has one."""
        events = self._events
        if name not in events.columns:
            for owner in sorted([PARTICLE, *self._analysis.objects], key=len, reverse=True):
                if name.startswith(f"{owner}_"):
                    collection = events.collections.get(owner, events.particles)
                    return owner, name.removeprefix(f"{owner}_"), collection
        return "", name, None

    def _members_of(self, owner: str, collection: Particles, *, is_own: bool) -> Bools | None:
        """Those that are shifted, or None for all."""
        if not is_own and owner != PARTICLE:
            applies = np.zeros(len(collection.pt), bool)
            for pdg_id in self._analysis.objects[owner].pdg_ids:
                applies |= collection.pdg_id == pdg_id
            return applies
        return collection.extras["status"] == 1 if "status" in collection.extras else None

    def _per_gev(self, name: str) -> float:
        return 1000.0 if self._in_mev and name.endswith(MOMENTUM_SUFFIXES) else 1.0

    def _operand(self, column: str) -> ak.Array:
        if not column.startswith(NATIVE):
            return self._read(column)
        events, name = self._events, column.removeprefix(NATIVE)
        _, field, collection = self._place(name)
        values: Any = collection.values(field) if collection else events.columns.get(name)
        values = events.weight if name == "weight" else values
        if (per_gev := self._per_gev(name)) != 1:
            values = np.multiply(values, per_gev, dtype=np.float64)
        return as_array(values, collection.offsets if collection else None)

    def _values(self, name: str, text: str, recipe: Recipe, what: str) -> Floats:
        events, (*_, collection) = self._events, self._place(name)
        array = computed(events.screen.source, text, recipe, self._operand, len(events))
        values: Any = plain_numbers(array.layout, array.ndim)
        if values is None:
            values = ak.to_numpy(ak.ravel(ak.fill_none(array, np.nan)))
        if array.ndim > 1:
            if not collection or not np.array_equal(list_offsets(array), collection.offsets):
                raise InputError(
                    f"{events.screen.source}: {what} gives lists of other lengths than {name} "
                    "has. Use the branches of its own collection"
                )
        elif collection:
            values = values.repeat(np.diff(collection.offsets))
        values = values.astype(np.float64, copy=False)
        return np.asarray(values if self._per_gev(name) == 1 else values / self._per_gev(name))

    @staticmethod
    def _check(name: str, values: Floats, what: str, require: Callable[..., None]) -> None:
        if not are_finite(values):
            # A particle along the beam has no finite η, shifted or not.
            good = ~np.isnan(values) if name.endswith("_eta") else np.isfinite(values)
            require(good, values, what, "not finite")
        if name.endswith("_pt") and values.min(initial=0) < 0:
            require(values >= 0, values, what, "but pT cannot be negative")


def _with_field(collection: Particles, field: str, values: Floats) -> Particles:
    if field not in POLAR:
        return replace(collection, extras={**collection.extras, field: values})
    momenta: dict[str, Any] = {name: getattr(collection, name) for name in POLAR} | {field: values}
    extras = {**collection.extras, **_cartesian({**collection.extras, **momenta})}
    return replace(collection, **momenta, extras=extras)


def _cartesian(columns: Mapping[str, NDArray[Any]], prefix: str = "") -> dict[str, Floats]:
    """Those components that were read, made again from pT, η and φ."""
    pt, eta, phi = (columns[prefix + field] for field in POLAR)
    factors = {"px": (np.cos, phi), "py": (np.sin, phi), "pz": (np.sinh, eta)}
    with np.errstate(invalid="ignore"):  # along the beam, where the old pz stays
        return {
            name: np.where(np.isinf(angle), columns[name], pt * function(angle, dtype=np.float64))
            for field, (function, angle) in factors.items()
            if (name := prefix + field) in columns
        }
