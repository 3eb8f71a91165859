"""The names by which a branch is known for a weight. Wider guesses are left to `init`."""

import re

GENERATOR_WEIGHTS = frozenset(
    {"w", "wt", "wgt", "weight", "evtw", "evtwt", "genw", "mcw", "w_nominal", "w_central"}
    | {"xs", "xsec", "dsig", "dsigma", "cross_section", "crosssection"}
    | {f"{kind}weight" for kind in ("gen", "gen_", "mc", "mc_", "evt", "evt_", "event", "event_")}
    | {"mceventweight", "mceventweights", "weight_mc", "weight_nominal"}
)
"""Whole names, in any case."""
WEIGHT_WORDS = frozenset({"weight", "wgt", "wght", "xsec", "dsigma"})
"""Words that make any name that of a weight, as in `pileupWeight`."""
# The mass of a hadronic system, and the transverse mass of a W boson.
_MASSES = ("W", "Wt", "WT", "mcW", "genW")


def is_generator_weight(column: str) -> bool:
    name = re.split(r"[./]", column)[-1]
    return name.lower() in GENERATOR_WEIGHTS and name not in _MASSES


def is_weight(column: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", re.split(r"[./]", column)[-1])
    return is_generator_weight(column) or not WEIGHT_WORDS.isdisjoint(map(str.lower, words))
