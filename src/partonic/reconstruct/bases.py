"""The bases of functions of arXiv:2112.05043, as this package defines them.

K1..K5 = pTγ/√S, pTh/√S, e^ηγ, e^ηh, cos Δφ, and K6..K9 = 1/K1..1/K4. A term is a product of them.
"""

from itertools import combinations_with_replacement

import numpy as np

from partonic.analysis.description import Analysis
from partonic.errors import InputError, nearest
from partonic.numeric import Floats

BASES = ("leading-order", "general", "physical", "lo-inspired", "observables")
OBSERVABLES = ("photon_pt", "hadron_pt", "photon_eta", "hadron_eta", "cos_dphi")
LEGEND = (
    "K1 = photon_pt/sqrt_s, K2 = hadron_pt/sqrt_s, K3 = exp(photon_eta), K4 = exp(hadron_eta), "
    "K5 = cos_dphi, K6..K9 = 1/K1..1/K4"
)

Term = tuple[str, ...]

_FORMULAS: dict[str, list[Term]] = {
    "x1": [("K1", "K4"), ("K1", "K3")],
    "x2": [("K1", "K9"), ("K1", "K8")],
    "z": [("K2", "K6")],
}
_NUMBERS = (1, 2, 3, 4, 6, 7, 8, 9)
_PRODUCTS = [
    tuple(f"K{number}" for number in numbers)
    for size in (1, 2)
    for numbers in combinations_with_replacement(_NUMBERS, size)
    if numbers[-1] - numbers[0] != 5  # K1 K6 and its like are constant
]
_UNPHYSICAL = {"x1": {"K6"}, "x2": {"K6"}, "z": {"K1", "K7"}}


def has_paper_bases(analysis: Analysis) -> bool:
    has_observables = set(OBSERVABLES) <= analysis.observables.keys()
    return has_observables and analysis.targets.keys() <= _FORMULAS.keys()


def terms_of(basis: str, target: str, analysis: Analysis) -> list[Term]:
    """Terms with K5 come last, so they are dropped where they repeat the others, as at LO."""
    if basis not in BASES:
        raise InputError(f"there is no basis {basis!r}. {nearest(basis, BASES)}")
    if basis == "observables":
        return [(), *((name,) for name in analysis.observables)]
    if not has_paper_bases(analysis):
        raise InputError(
            f"the basis {basis} is for x1, x2 and z from {', '.join(OBSERVABLES)}. For this "
            "analysis, use the basis observables"
        )
    if basis == "leading-order":
        return [term for terms in _FORMULAS.values() for term in terms]
    left_out = _UNPHYSICAL[target] if basis == "physical" else set()
    products = [term for term in _PRODUCTS if not left_out.intersection(term)]
    constant, products = ([], _FORMULAS[target]) if basis == "lo-inspired" else ([()], products)
    return [*constant, *products, *((*term, "K5") for term in products)]


def design(terms: list[Term], X: Floats, analysis: Analysis) -> Floats:
    """One column per term."""
    values = dict(zip(analysis.observables, X.T, strict=True))
    if not {name for term in terms for name in term} <= values.keys():
        photon_pt, hadron_pt, photon_eta, hadron_eta, cosine = (
            values[name] for name in OBSERVABLES
        )
        sqrt_s = analysis.beams.sqrt_s
        first = photon_pt / sqrt_s, hadron_pt / sqrt_s, np.exp(photon_eta), np.exp(hadron_eta)
        functions = [*first, cosine, *(1 / function for function in first)]
        values = {f"K{number}": function for number, function in enumerate(functions, 1)}
    columns = np.ones((len(terms), len(X)))
    for column, term in zip(columns, terms, strict=True):
        for name in term:
            column *= values[name]
    return columns.T
