"""The names by which a branch is known for a weight. Wider guesses are left to `init`."""

import re

WEIGHT_NAMES = frozenset(
    {
        f"{kind}{joint * bool(kind)}{word}"
        for kind in ("", "gen", "generator", "mc", "mcevent", "ev", "evt", "event")
        for joint in ("", "_")
        for word in ("w", "wt", "wgt", "weight")
    }
    | {"w_nominal", "w_central", "xs", "dsig", "cross_section", "crosssection"}
)
"""Whole names, in any case."""
# A part that makes any name that of a weight, as in `pileupWeight` and `totweight`.
_WEIGHT_PART = re.compile("weight(?!ed)|wgh?t|xsec|dsigma", re.IGNORECASE)
# The mass of a hadronic system, and the transverse mass of a W boson.
_MASSES = ("W", "Wt", "WT")


def is_generator_weight(column: str) -> bool:
    """Whether its name says so, as that of `w` or `xsec` does not."""
    name = _last_part(column).lower()
    return name.removesuffix("s") in WEIGHT_NAMES and name.startswith(("gen", "mc", "ev"))


def is_weight(column: str) -> bool:
    name = _last_part(column)
    return bool(_WEIGHT_PART.search(name)) or (name.lower() in WEIGHT_NAMES and name not in _MASSES)


def _last_part(column: str) -> str:
    return re.split(r"[./]", column)[-1]
