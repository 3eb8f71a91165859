"""Refuses files whose weights cannot be combined, or of which it is unclear how."""

import json
import math
from collections.abc import Sequence
from itertools import combinations

from partonic.errors import InputError, printable
from partonic.events.layout import Origin
from partonic.events.samples.likeness import agree, difference, far_apart
from partonic.events.samples.pools import (
    ADDED,
    FilePool,
    PooledSample,
    given_cross_section,
    samples_of,
)
from partonic.histograms.trials import error_of_total

ALONE = "given alone"
"""The kind of a file that cross_section can scale, but not weigh against another file."""


def check_samples(origins: Sequence[Origin]) -> None:
    samples = samples_of(origins)
    for sample in samples:
        _check_kinds(sample)
        for pool in sample.pools:
            _check_pool(pool)
            # A given cross section settles the scale of a single file.
            if sample.files[1:] or not given_cross_section(sample.first):
                _check_expectation(pool)
        if sample.first.normalisation and sample.first.normalisation.given:
            _require_positive(sample.first.name, sample.generated_total())
    for sample in samples if samples[1:] else ():
        _check_unit(sample, samples)
    for first, second in combinations(samples, 2):
        _check_distinct(first, second)


def _as_samples(first: Origin, second: Origin) -> str:
    """The lines of a data set in which the two files are different samples."""
    files = (json.dumps(printable(origin.name), ensure_ascii=False) for origin in (first, second))
    entries = "".join(f"\n  [[samples]]\n  files = {name}" for name in files)
    return (
        "list them in a data set, such as samples.toml, and give that as the input (add "
        f"cross_section = ... in pb where a file states none):{entries}"
    )


def _check_kinds(sample: PooledSample) -> None:
    first, *others = sample.files

    def kind(origin: Origin) -> object:
        stated = origin.normalisation
        return stated and (stated.kind, stated.size_is_shared and stated.size), bool(origin.run)

    for origin in sample.files if others else ():
        if origin.normalisation and origin.normalisation.kind == ALONE:
            raise InputError(
                f"{origin.name}: does not tell how its weights compare with another file's, so "
                "cross_section cannot scale them together. Under [input], also set normalisation = "
                '"sum" or "mean", and combine = "add" or "pool"'
            )
    for origin in others:
        if kind(origin) != kind(first):
            raise InputError(
                f"{origin.name}: is not normalised as {first.name} is. If they are different "
                f"samples, {_as_samples(first, origin)}"
            )
        if given_cross_section(origin) != given_cross_section(first):
            raise InputError(
                f"{first.name} and {origin.name}: are in one sample, but were given different "
                "cross sections. Give the samples different names"
            )
    parts = [pool for pool in sample.pools if pool.trials and pool.stated[0].kind != ADDED]
    for one, other in combinations(parts, 2):
        if set(mine := one.stated[0].pool) & set(theirs := other.stated[0].pool):
            raise InputError(
                f"{one.first.name} and {other.first.name}: hold the parts {mine} and {theirs}, "
                "which overlap. Give them separately"
            )


def _check_pool(pool: FilePool) -> None:
    if pool.points:
        _check_runs(pool)
    if pool.stated:
        _require_positive(pool.first.name, pool.size)
    if found := difference([run[-1] for run in pool.runs()]):
        first, second, reason = found
        as_stored = 'If they are and their weights add as stored, set combine = "add" under [input]'
        pooled = 'If they are, set combine = "pool" under [input]'
        by_key = 'set combine = "add", or ' if pool.stated and not first.sample else ""
        raise InputError(
            f"{first.name} and {second.name}: {reason}, so they may not be runs of one process. "
            f"{pooled if pool.stated else as_stored}. If they are different samples, "
            f"{by_key}{_as_samples(first, second)}"
        )


def unknown_scale(name: str, weight: float, events: float, cause: str) -> str:
    return (
        f"{name}: its weights have the sum {weight:.6g} and the mean {weight / events:.6g}, but "
        f'{cause}. Under [input], set normalisation = "sum" or "mean" to say which is the cross '
        "section, or give it as cross_section"
    )


def _check_expectation(pool: FilePool) -> None:
    expected = [
        (normalisation, normalisation.expectation)
        for normalisation in pool.stated
        if normalisation.expectation
    ]
    if not expected:
        return
    size, weight, squares = (
        math.fsum(getattr(expectation, name) for _, expectation in expected)
        for name in ("size", "weight", "squares")
    )
    stated, stated_by, cause = expected[0][1].cross_section, expected[0][1].stated_by, ""
    mean = pool.generated_total() if pool.process_factors() else weight / size
    error = error_of_total(weight, squares, size) / size * max(len(pool.process_factors()), 1)
    # Wild weights may fit a mean within its error, so the nearer of the two is tested.
    if size > 1 and abs(weight * mean) < stated[0] ** 2 and not pool.process_factors():
        cause = ", so it may be only part of a run whose weights add up to that"
    elif agree((mean, error), stated):
        return
    name = pool.first.name + f" and {len(pool.files) - 1} more" * (len(pool.files) > 1)
    cause = f"{stated_by} states {stated[0]:.6g} pb{cause}"
    raise InputError(unknown_scale(name, weight, size, cause))


def _check_runs(pool: FilePool) -> None:
    (first, run), *others = ((file, file.run) for file in pool.files.values() if file.run)
    seeds = {run.seed: first.name}
    for origin, other_run in others:
        if (other_run.generator, other_run.settings) != (run.generator, run.settings):
            raise InputError(
                f"{origin.name} and {first.name}: were generated at another order or with other "
                "settings, which include the defaults of another version of partonic, so they have "
                "no common cross section. Give them separately or, if they are to be added, "
                f"{_as_samples(first, origin)}"
            )
        if other_run.seed in seeds:
            raise InputError(
                f"{origin.name} and {seeds[other_run.seed]}: share the seed {other_run.seed}, "
                "and so their events. Generate each run with its own seed"
            )
        seeds[other_run.seed] = origin.name


def _require_positive(name: str, total: float) -> None:
    if not 0 < total < math.inf:
        raise InputError(
            f"{name}: the weights must be divided by their total, which is {total:g}. Check the "
            'weights, or set normalisation = "sum" and no cross_section under [input]'
        )


def _check_unit(sample: PooledSample, samples: Sequence[PooledSample]) -> None:
    """Beside other samples, the size of a sample's weights matters."""
    first, pool = sample.first, sample.pools[0]
    if pool.in_pb:
        return
    if any(stated.unit == "fraction" for stated in pool.stated):
        fault = "its weights are fractions of its own sample"
    elif not first.weighted and any(other.first.weighted for other in samples):
        fault = "it has no weights, but another sample has"
    elif not first.sample:
        fault = "it is not in pb, and no data set says that its weights add as they are"
    else:
        return
    raise InputError(
        f"{sample.name_of(pool)}: cannot be added to other samples, since {fault}. Make it a "
        "sample of a data set, with its cross_section in pb"
    )


def _check_distinct(first: PooledSample, second: PooledSample) -> None:
    """Samples that no one data set tells apart might be parts of the same one."""
    one, other = first.first, second.first
    if one.sample and other.sample:
        both_named = one.sample.is_named and other.sample.is_named
        adds_as_stored = not (one.normalisation or one.run or other.normalisation or other.run)
        if one.sample.data_set == other.sample.data_set or both_named or adds_as_stored:
            return
    given = given_cross_section(one), given_cross_section(other)
    if all(given) and given[0] != given[1]:
        return
    if far_apart(_cross_section(one), _cross_section(other)):
        return
    raise InputError(
        f"{first.name_of(first.pools[0])} and {second.name_of(second.pools[0])}: may be one sample "
        'or two. List both in one data set. Or give each a name = "..." in its own: the same name '
        "pools them, and different names add"
    )


def _cross_section(origin: Origin) -> float:
    """0 where it is not known."""
    is_stated = origin.normalisation and origin.normalisation.unit == "pb"
    value = origin.likeness.value if is_stated and origin.likeness else None
    return given_cross_section(origin) or (value[0] if value else 0.0)
