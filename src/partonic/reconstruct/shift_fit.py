"""Fits how each variation shifts a reconstructor's predictions, as a function of the observables.

A member's shift has two parts. Its weights change what training would learn, and its momenta
change what the model makes of the same pair. Training on those momenta would undo the second
part, so that is subtracted from the first.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mirror import Mirror
from partonic.analysis.variations import Group, stretches
from partonic.histograms import rules
from partonic.numeric import Bools, Floats, Ints
from partonic.reconstruct import polynomials
from partonic.reconstruct.factor import image
from partonic.reconstruct.least_squares import NormalEquations, simplest
from partonic.reconstruct.ranges import scaled_with_stand_in, scaled_within_training
from partonic.reconstruct.regression import design
from partonic.reconstruct.sampling import FOLDS
from partonic.reconstruct.shift_storage import stored_shifts
from partonic.reconstruct.state import Polynomial, Shifts, State
from partonic.reconstruct.stated_errors import size_of
from partonic.reconstruct.uncertainty import DEGREE
from partonic.reconstruct.varied_sample import VariedBatch

# The change under shifted momenta has little noise, so few pairs carry a higher degree.
MOMENTUM_DEGREE = 4
MOMENTUM_PAIRS = 30_000
BLOCK_ROWS = 4096
# Relative changes below this are rounding.
NEGLIGIBLE = 1e-6


@dataclass(frozen=True)
class ShiftFit:
    """Coefficients are by target, term and column. A group's columns are those of `_columns`."""

    sample: VariedBatch
    prediction: Floats
    predict: Callable[[Floats], Floats]
    analysis: Analysis
    state: State
    mirror: Mirror | None
    learns: bool
    missed: dict[str, float] = field(default_factory=dict)
    """For each shift of momenta, the largest share of its RMS that a fit has left unexplained."""

    @property
    def crosses_zero(self) -> Bools:
        """By target. A relative shift would be infinite there, so theirs are absolute."""
        signs = np.array([self.prediction.min(axis=0) < 0, self.prediction.max(axis=0) > 0])
        if self.mirror:
            signs |= signs[:, self.mirror.targets]
        return np.asarray(signs.all(axis=0))

    def __call__(self, rows: Ints) -> list[Shifts]:
        """By target, from these rows of the sample."""
        found: list[Shifts] = [{} for _ in self.sample.y.T]
        if not self.sample.weight[rows].sum() > 0:
            return found
        u = points = scaled_within_training(self.sample.X[rows], self.analysis, self.state)
        if self.mirror:  # each beside its image, so that the first ones are symmetric too
            points = np.stack([u, image(u.T, self.mirror).T], axis=-1).reshape(len(u), -1)
        reweighted = self._from_weights(rows, u)
        for group, members in stretches(g for g in self.sample.groups if g.selects_again):
            if group in reweighted:
                with_momenta = self._with_momenta(group, members, reweighted.pop(group), rows)
                for shifts, stored in zip(found, with_momenta, strict=False):
                    shifts[group.name] = stored
        for group, by_target in reweighted.items():
            for shifts, coefficients in zip(found, by_target, strict=True):
                shifts[group.name] = stored_shifts(group, coefficients, points)
        return found

    def _sizes(self, rows: Ints) -> Floats:
        """What the shifts are relative to. A prediction held at a limit of zero does not move."""
        size = np.abs(self.prediction[rows])
        size = np.where(size > 1e-3 * np.abs(self.sample.y[rows]), size, np.inf)
        return np.where(self.crosses_zero, 1.0, size)

    def _from_weights(self, rows: Ints, u: Floats) -> dict[Group, Floats]:
        """To first order, δw moves a fit with the residuals r by (XᵀWX)⁻¹ Xᵀ δw r.

        A group is left out if a member's weights sum to zero, since nothing can be trained on them.
        """
        sample, targets = self.sample, self.sample.y.shape[1]
        if not self.learns:
            zeros = np.zeros((targets, 1, sample.reweighting.shape[1]))
            return {g: _columns(g, zeros[..., at]) for g, at in stretches(sample.groups)}
        weight, fold = sample.weight[rows], sample.fold[rows]
        residuals = (sample.y[rows] - self.prediction[rows]) / self._sizes(rows)

        def weights(block: Ints) -> Floats:
            return np.column_stack([weight[block], sample.weight_changes(rows[block])])

        # The first factor, of ones, gives each member's total weight.
        factors = np.column_stack([np.ones(len(rows)), residuals])
        gram, sums = _sums(u, DEGREE, fold, weight, factors, weights)
        total, *changes = sums[:, 0, 0].sum(axis=0)
        totals = total + np.array(changes)
        is_defined = np.abs(totals) > NEGLIGIBLE * total
        # Scaling all weights moves no fit, so each member gets the central total.
        scale = total / np.where(is_defined, totals, total)
        moments = scale * sums[:, 1:, :, 1:] + (scale - 1) * sums[:, 1:, :, :1]
        if mirror := self.mirror:
            gram = gram + _mirrored(polynomials.mirrored(gram, mirror), mirror)
            moments = moments + _mirrored(moments[:, mirror.targets], mirror)
        usable = {g: moments[..., at] for g, at in stretches(sample.groups) if is_defined[at].all()}
        solved = _solve(len(u), gram, {g: _columns(g, item) for g, item in usable.items()})
        return {group: self._symmetric(item) for group, item in solved.items()}

    def _symmetric(self, coefficients: Floats) -> Floats:
        """Exactly so, even if the fit dropped a term and kept that term's image."""
        if self.mirror:
            for target, other in enumerate(self.mirror.targets):
                mirrored = _mirrored(coefficients[other], self.mirror)
                if other == target:
                    coefficients[target] = (coefficients[target] + mirrored) / 2
                elif other < target:
                    coefficients[target] = mirrored
        return coefficients

    def _with_momenta(
        self, group: Group, members: slice, reweighted: Floats, rows: Ints
    ) -> Iterator[tuple[Polynomial, ...]]:
        """For each target, or for none if the shifted observables are never finite.

        The mirror is not used, since it would cancel a shift that tells the beams apart.
        """
        sample, rows = self.sample, rows[:MOMENTUM_PAIRS]
        # Shifted out of the cuts, a pair may have an observable that is undefined.
        is_finite = np.isfinite(sample.steps[rows, members]).all(axis=(1, 2))
        if not len(rows := rows[is_finite & (sample.weight[rows] != 0)]):
            return
        X, prediction, sizes = sample.X[rows], self.prediction[rows], self._sizes(rows)
        moved = [self.predict(X + step) for step in sample.steps[rows, members].swapaxes(0, 1)]
        changes = (np.stack(moved, axis=-1) - prediction[..., np.newaxis]) / sizes[..., np.newaxis]
        u = scaled_within_training(X, self.analysis, self.state)
        variables = scaled_with_stand_in(X, self.analysis, self.state)
        weight = np.abs(sample.weight[rows])
        if sample.weight[rows].min() < 0:
            # An emission and its counter-events are huge, and would decide the fit alone.
            weight = np.minimum(weight, np.quantile(weight, 0.9))
        for target, crosses_zero in enumerate(self.crosses_zero):
            # Where a prediction has fallen far below the truth, its relative change is an outlier.
            size, low = np.abs(prediction[:, target]), np.abs(sample.y[rows, target]) / 4
            trust = np.divide(size, low, out=np.ones(len(X)), where=(size < low) & ~crosses_zero)
            wanted = _values(u, reweighted[target]) - _columns(group, changes[:, target])
            fold = sample.fold[rows]
            coefficients, missed = _follow(group, wanted, variables, weight * trust**2, fold)
            self.missed[group.name] = max(missed, self.missed.get(group.name, 0.0))
            yield stored_shifts(group, coefficients, variables)


def _follow(
    group: Group, shifts: Floats, u: Floats, weight: Floats, fold: Ints
) -> tuple[Floats, float]:
    """Coefficients for these pairs' own shifts, and the share of their size that is missed.

    The shifts are smoother than their size, unless the observables do not tell their sign, as for
    a shift of an azimuth or a smearing. So both are fitted, and the closer one is kept.
    """
    size = size_of(group, shifts)
    both = np.column_stack([shifts, size])
    gram, sums = _sums(u, MOMENTUM_DEGREE, fold, weight, weight[:, np.newaxis], both.__getitem__)
    alone = group.model_copy(update={"name": ""})
    solved = _solve(len(u), gram, {group: sums[..., :-1], alone: sums[..., -1:]})
    found = [coefficients for [coefficients] in solved.values()]
    squares = [weight @ (size_of(group, _values(u, item)) - size) ** 2 for item in found]
    whole = weight @ (size**2 + NEGLIGIBLE**2)
    return found[np.argmin(squares)], float(np.sqrt(min(squares) / whole))


def _values(u: Floats, coefficients: Floats) -> Floats:
    return polynomials.evaluate(u, [*map(tuple, coefficients.T)])


def _columns(group: Group, shifts: Floats) -> Floats:
    """An envelope's members, or else the deviations that add in quadrature.

    Those are linear in the members, so the rule can be applied to the sums before they are solved.
    """
    if group.combine == "envelope":
        return shifts
    return rules.deviations(group, np.zeros(shifts.shape[:-1]), shifts)


def _mirrored(by_term: Floats, mirror: Mirror) -> Floats:
    """With the terms along the last axis but one."""
    return polynomials.mirrored(by_term.swapaxes(-1, -2), mirror).swapaxes(-1, -2)


def _blocks(fold: Ints) -> Iterator[tuple[int, Ints]]:
    for index in range(FOLDS):
        rows = np.flatnonzero(fold == index)
        for start in range(0, len(rows), BLOCK_ROWS):
            yield index, rows[start : start + BLOCK_ROWS]


def _sums(
    u: Floats,
    degree: int,
    fold: Ints,
    weight: Floats,
    factors: Floats,
    columns: Callable[[Ints], Floats],
) -> tuple[Floats, Floats]:
    """XᵀWX by fold, and Σ factor · term · column by fold, factor, term and column.

    The columns are asked for in blocks of rows, since they may be hundreds.
    """
    degree = polynomials.affordable_degree(len(u), degree)
    size, width = polynomials.count_terms(len(u), degree), columns(fold[:0]).shape[1]
    gram, sums = np.zeros((FOLDS, size, size)), np.zeros((FOLDS, factors.shape[1], size, width))
    for index, block in _blocks(fold):
        terms, values = design(u[:, block], degree).T, columns(block)
        gram[index] += (terms * weight[block]) @ terms.T
        for number, factor in enumerate(factors[block].T):
            sums[index, number] += (terms * factor) @ values
    return gram, sums


def _solve(variables: int, gram: Floats, moments: dict[Group, Floats]) -> dict[Group, Floats]:
    """All groups with one factorisation. Their moments are by fold, target, term and column."""
    if not moments:
        return {}
    joined = np.concatenate([*moments.values()], axis=-1)
    _, targets, size, width = joined.shape
    terms = polynomials.terms(variables, polynomials.degree_of(variables, size))
    equations = NormalEquations(gram, np.zeros((FOLDS, size)), np.array([*map(len, terms)]))
    found = equations.candidates(joined.swapaxes(1, 2).reshape(FOLDS, size, -1))
    candidates = [
        (coefficients.reshape(size, targets, width), losses.reshape(FOLDS, targets, width))
        for coefficients, losses in found
    ]
    chosen, solved, start = np.empty((targets, size, width)), {}, 0
    for group, item in moments.items():
        own = range(start, start := start + item.shape[-1])
        # Deviations share a degree, so that the result does not depend on how they are rotated.
        for columns in [[at] for at in own] if group.combine == "envelope" else [[*own]]:
            for target in range(targets):
                best = simplest([loss[:, target, columns].sum(axis=1) for _, loss in candidates])
                chosen[target][:, columns] = candidates[best][0][:, target, columns]
        solved[group] = chosen[..., own.start : own.stop]
    return solved
