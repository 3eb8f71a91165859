"""A low polynomial for the mean of several columns, which knows its own statistical error."""

from typing import Self

import numpy as np

from partonic.analysis.table import Table
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.reconstruct import polynomials
from partonic.reconstruct.state import Array

RIDGE = 1e-9


def design(variables: Floats, degree: int) -> Floats:
    """A row of monomials per pair, from a row per variable."""
    terms = np.empty((polynomials.count_terms(len(variables), degree), variables.shape[1]))
    for block, values in polynomials.monomials(variables, degree):
        terms[:, block] = values
    return terms.T


def by_event(values: Floats, event: Ints) -> Floats:
    """The sums of the rows of each event. They are adjacent."""
    return np.add.reduceat(values, np.flatnonzero(starts_of_runs(event)))


class Regression(Table):
    coefficients: Array
    """By monomial and column."""
    covariance: Array
    """That of one column's coefficients, if the column has a variance of 1 about the fit."""

    @classmethod
    def of(cls, terms: Floats, columns: Floats, weight: Floats, event: Ints) -> Self:
        """Least squares with positive weights that sum to 1."""
        weighted = terms * weight[:, np.newaxis]
        inverse = np.linalg.inv(weighted.T @ terms + RIDGE * np.eye(terms.shape[1]))
        influence = by_event(weighted, event) @ inverse
        return cls(coefficients=inverse @ weighted.T @ columns, covariance=influence.T @ influence)

    def terms(self, variables: Floats) -> Floats:
        return design(variables, polynomials.degree_of(len(variables), len(self.coefficients)))

    def variance_of_mean(self, mean_terms: Floats) -> float:
        """Of the fit's mean over pairs whose monomials have these means."""
        return float(mean_terms @ self.covariance @ mean_terms)
