"""The names by which a branch is known for a weight. Wider guesses are left to `init`."""

import re

GENERATOR_WEIGHTS = frozenset(
    {
        f"{kind}{joint * bool(kind)}{word}"
        for kind in ("", "gen", "mc", "ev", "evt", "event")
        for joint in ("", "_")
        for word in ("w", "wt", "wgt", "weight")
    }
    | {"w_nominal", "w_central", "weight_nominal", "weight_mc", "mceventweight", "mceventweights"}
    | {"xs", "xsec", "dsig", "dsigma", "cross_section", "crosssection"}
)
"""Whole names, in any case."""
WEIGHT_WORDS = frozenset({"weight", "wgt", "wght", "xsec", "dsigma"})
"""Words that make any name that of a weight, as in `pileupWeight`."""
# The mass of a hadronic system, and the transverse mass of a W boson.
_MASSES = ("W", "Wt", "WT")


def is_generator_weight(column: str) -> bool:
    name = re.split(r"[./]", column)[-1]
    return name.lower() in GENERATOR_WEIGHTS and name not in _MASSES


def is_weight(column: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", re.split(r"[./]", column)[-1])
    return is_generator_weight(column) or not WEIGHT_WORDS.isdisjoint(map(str.lower, words))
