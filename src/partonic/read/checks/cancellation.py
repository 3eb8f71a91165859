"""Finds weights that cancel between events, as they do when counter-events have lost their event.

Taken as independent, such rows give errors that are many times too large. Three small selections
of events are kept: those with the largest weights, which decide the error; a stretch of neighbours;
and all that have certain numbers. In each, events are grouped by place, by number and by particle.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.events.evidence import KEPT_EVENT, KEPT_EVENTS, among_highest, most_wanted
from partonic.events.layout import Events
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.read.checks.repeats import LEAST_REPEATS, is_round

CANCELLING = ((8, 0.03), (2, 0.2))
"""So many neighbours cancel if their sum is below this share of the sum of their sizes."""
SIMILAR = 0.01
SIGNIFICANCE, EXCESS = 5.0, 1.2
SHUFFLES, STRIDES, BLOCK = 24, (11, 13), 64
_ODD = np.uint32(0x9E3779B1)


def kept_events(
    events: Events, flat_objects: Sequence[str], factor: float
) -> dict[str, NDArray[Any]]:
    weight, entries = events.weight, np.arange(len(events))
    if events.screen.invalid.any():
        weight = np.where(np.isin(events.event, events.event[events.screen.invalid]), 0, weight)
    if len(events) and events.event[-1] + 1 < len(events):
        entries = np.flatnonzero(starts_of_runs(events.event))
        weight = np.add.reduceat(weight, entries)

    def kept(picked: Ints, priority: Any) -> NDArray[Any]:
        found, entry = np.empty(len(picked), KEPT_EVENT), entries[picked]
        found["priority"], found["position"] = priority, events.place.position
        found["weight"], found["entry"] = factor * weight[picked], events.first_entry + entry
        found["number"] = found["entry"] if events.numbers is None else events.numbers[entry]
        found["particle"] = _first_pt(events, flat_objects, entry)
        return found

    largest = among_highest(sizes := np.abs(weight))
    selections = {"largest": kept(largest, factor * sizes[largest])}
    if len(weight) and weight[lowest := int(weight.argmin())] < 0:
        start = max(min(lowest - KEPT_EVENTS // 2, len(weight) - KEPT_EVENTS), 0)
        stretch = np.arange(start, min(start + KEPT_EVENTS, len(weight)))
        selections["stretch"] = kept(stretch, factor * sizes[lowest])
    if events.numbers is not None:
        numbers = events.numbers if len(entries) == len(events) else events.numbers[entries]
        draws = numbers.astype(np.uint32) * _ODD
        selections["numbers"] = kept(drawn := among_highest(draws), draws[drawn])
    return selections


def _first_pt(events: Events, flat_objects: Sequence[str], entry: Ints) -> NDArray[Any]:
    """NaN where an entry has nothing."""
    if flat_objects:
        return events.columns[f"{flat_objects[0]}_pt"][entry]
    for collection in filter(None, [*events.collections.values(), events.particles]):
        first = collection.offsets[entry]
        if len(collection.pt):
            return np.where(
                collection.offsets[entry + 1] > first,
                collection.pt.take(first, mode="clip"),
                np.nan,
            )
    return np.full(len(entry), np.nan)


def refuse_cancellation(kept: Mapping[tuple[str, str], NDArray[Any]]) -> None:
    """`kept` goes by sample and selection."""
    selections = [(sample, events) for (sample, _), events in kept.items()]
    if len(samples := dict.fromkeys(sample for sample, _ in kept)) > 1:
        largest = [events for (_, way), events in kept.items() if way == "largest"]
        selections.append((", ".join(samples), most_wanted(*largest)))
    for name, events in selections:
        events = events[events["weight"] != 0]
        if not (events["weight"] < 0).any() or not (events["weight"] > 0).any():
            continue
        in_files = events[np.lexsort((events["entry"], events["position"]))]
        weights, pt = in_files["weight"], in_files["particle"]
        # Counter-events have nearly the momenta of their event, however many they are.
        similar = np.cumsum(~np.isclose(pt, np.roll(pt, 1), rtol=SIMILAR))
        if _neighbours_cancel(weights) or _groups_cancel(weights, similar.astype(np.float64)):
            fault = "the weights of neighbouring entries cancel"
            cure = "Under [input], set branches.event to the number that they share"
        elif (
            _groups_cancel(weights, in_files["number"])
            or _groups_cancel(weights, pt)
            or _neighbours_cancel(weights[np.argsort(pt, kind="stable")])
        ):
            fault = "large weights cancel between entries that lie apart"
            cure = (
                "The rows of an event must follow each other in one file, so sort them by their "
                "event number, and map that as branches.event under [input]"
            )
        else:
            continue
        raise InputError(
            f"{name}: {fault}, as those of counter-events do, but the entries count as different "
            f"events, so the errors would be far too large. {cure}. If they are independent, set "
            "checks.cancellation = false"
        )


def refuse_scattered_rows(kept: Mapping[tuple[str, str], NDArray[Any]]) -> None:
    """Rows with the same number and the very same particle are one event, wherever they lie."""
    for (sample, way), events in kept.items():
        rows = events[np.isfinite(events["particle"])]
        rows = rows[~is_round(rows["particle"])]
        keys = np.stack([rows["position"], rows["number"], rows["particle"]], axis=1)
        if way == "numbers" and len(rows) - len(np.unique(keys, axis=0)) >= LEAST_REPEATS:
            raise InputError(
                f"{sample}: entries that lie apart have the same event number and the very same "
                "particle, so the errors would be wrong. The rows of an event must follow each "
                "other, so sort them by their event number. If they are independent, set "
                "checks.cancellation = false under [input]"
            )


def _neighbours_cancel(weights: Floats) -> bool:
    # Weights that follow a pattern, such as +1, −1, +1, cancel as well with distant ones.
    places = np.arange(len(weights))
    strided = [weights[np.argsort(places % stride, kind="stable")] for stride in STRIDES]
    return any(
        _stands_out(partial(_cancelling_runs, longest, remainder), weights, strided)
        for longest, remainder in CANCELLING
    )


def _cancelling_runs(longest: int, remainder: float, weights: Floats) -> float:
    """The events that begin a run of neighbours whose weights cancel."""
    total, size = weights, np.abs(weights)
    cancels = np.zeros(len(weights), dtype=bool)
    for last in range(1, min(longest, len(weights))):
        total, size = total[:-1] + weights[last:], size[:-1] + np.abs(weights[last:])
        cancels[:-last] |= np.abs(total) < remainder * size
    return float(cancels.sum())


def _groups_cancel(weights: Floats, keys: Floats) -> bool:
    order = np.argsort(keys, kind="stable")
    group = np.cumsum(starts_of_runs(keys[order])) - 1
    shared = np.bincount(group)[group] > 1
    starts = np.flatnonzero(starts_of_runs(group[shared]))

    def cancellation(grouped_weights: Floats) -> float:
        left = np.abs(np.add.reduceat(grouped_weights, starts)) / np.add.reduceat(
            np.abs(grouped_weights), starts
        )
        return float(-np.log(np.maximum(left, 0.01)).sum())

    return bool(shared.any()) and _stands_out(cancellation, weights[order][shared], [])


def _stands_out(measure: Callable[[Floats], float], weights: Floats, others: list[Floats]) -> bool:
    """Whether it is far larger than with shuffled signs, with shuffled sizes, and for `others`."""
    rng, negative, found = np.random.default_rng(0), weights < 0, measure(weights)

    def with_shuffled_signs() -> Floats:
        """Within blocks, since the share of negative weights may change along the files."""
        order = np.argsort(np.arange(len(weights)) // BLOCK + rng.random(len(weights)))
        return np.asarray(np.abs(weights) * np.sign(weights)[order])

    def with_shuffled_sizes() -> Floats:
        shuffled = weights.copy()
        for side in (negative, ~negative):
            shuffled[side] = rng.permutation(weights[side])
        return shuffled

    def exceeds(controls: list[float]) -> bool:
        mean, spread = float(np.mean(controls)), max(float(np.std(controls)), 1.0)
        return found > max(EXCESS * mean, mean + SIGNIFICANCE * spread)

    shuffles = (with_shuffled_signs, with_shuffled_sizes)
    return all(exceeds([measure(control)]) for control in others) and all(
        exceeds([measure(shuffle()) for _ in range(SHUFFLES)]) for shuffle in shuffles
    )
