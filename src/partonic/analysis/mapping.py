"""The native names that `[input] branches` can map to a file's own."""

from collections.abc import Iterable, Mapping
from typing import Literal

from partonic.analysis.variations import BUILT_IN, SCALE
from partonic.errors import nearest

PARTICLE = "Particle"
PARTICLE_VARIABLES = ("particle_pt", "particle_eta", "particle_phi", "particle_pdgId")
POLAR = ("pt", "eta", "phi")
CARTESIAN = ("px", "py", "pz")
MOMENTUM_SUFFIXES = ("_pt", "_px", "_py", "_pz", "_energy", "_mass")
SCALE_WEIGHTS = BUILT_IN[SCALE].members
BUILT_IN_WEIGHTS = tuple(name for group in BUILT_IN.values() for name in group.members)
GENERATOR_WEIGHT = "generator_weight"
"""The part of the weight that a given cross section normalises."""

Branches = Mapping[str, str | Literal[False]]


def is_optional_branch(name: str) -> bool:
    """Whether a native name may be mapped to false."""
    is_member = name.endswith(("_status", "_pdgId")) and name != f"{PARTICLE}_pdgId"
    return is_member or name in ("weight", "event", GENERATOR_WEIGHT, *BUILT_IN_WEIGHTS)


def check_mapping(branches: Branches, objects: Iterable[str], variables: Iterable[str]) -> None:
    native = {"weight", "event", GENERATOR_WEIGHT, *BUILT_IN_WEIGHTS, *variables}
    for name in (PARTICLE, *objects):
        native |= {name, *(f"{name}_{field}" for field in (*POLAR, *CARTESIAN, "pdgId", "status"))}
    native |= {f"{name}_isolated" for name in objects}
    for name, branch in branches.items():
        if name not in native and name.endswith("_theta"):
            eta = f'{name.removesuffix("theta")}eta = "-log(tan({branch} / 2))"'
            raise ValueError(f"input.branches: {name!r} is not read. Write {eta}")
        if name not in native:
            raise ValueError(
                f"input.branches: {name!r} is not a name that this analysis reads (write "
                f"native name = the file's name). {nearest(name, sorted(native))}"
            )
        if branch is not False and not branch.strip():
            raise ValueError(f"input.branches.{name}: is empty. Name a branch, or remove the line")
        if branch is False and not is_optional_branch(name):
            raise ValueError(
                f"input.branches.{name}: only event, the weights, a status and an object's "
                "pdgId can be false"
            )
