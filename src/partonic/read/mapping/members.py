"""Finds the members of an object or collection among a table's columns."""

import re
from collections.abc import Collection

from partonic.analysis.mapping import CARTESIAN, POLAR, Branches

# Plain x, y and z are left out: in a track they are a position.
_FIELDS = {name: name for name in (*POLAR, *CARTESIAN, "status")} | {
    "fpt": "pt",
    "frho": "pt",
    "feta": "eta",
    "fphi": "phi",
    "fx": "px",
    "fy": "py",
    "fz": "pz",
    **dict.fromkeys(("pdgid", "pdg_id", "pdg", "pid"), "pdgId"),
}
_WRAPPERS = ("fCoordinates", "fP")
# Under this name they are a momentum, as in EDM4hep.
_MOMENTUM = re.compile(r"(?<=[_./])[mM]omentum[_./]([xyz])$")


def members_of(owner: str, columns: Collection[str]) -> dict[str, str]:
    """The columns of `owner` by native field, however the file nests them.

    >>> members_of("Track", ["Track/Track.PT", "Track_charge", "Tracker_pt"])
    {'pt': 'Track/Track.PT', 'charge': 'Track_charge'}
    >>> members_of("MC", ["MC.momentum.x", "MC.vertex.x"])
    {'px': 'MC.momentum.x'}
    """
    owner = owner.rstrip(".")
    repeated = {"", *_WRAPPERS, *re.split(r"[./]", owner)}
    members: dict[str, str] = {}
    for column in columns:
        if column.startswith((f"{owner}_", f"{owner}.", f"{owner}/")):
            *path, last = re.split(r"[./]", _MOMENTUM.sub(r"p\1", column[len(owner) :])[1:])
            if repeated.issuperset(path):
                members.setdefault(_FIELDS.get(last.lower(), last), column)
    return members


def has_momentum(members: Collection[str]) -> bool:
    return any(set(form) <= set(members) for form in (POLAR, CARTESIAN))


def converted(prefix: str, branches: Branches, columns: Collection[str]) -> dict[str, str]:
    """For a mapped object with one component replaced, the others that it lacks in that form.

    >>> converted("h", {"h": "pi", "h_pt": "scaled"}, ["pi_px", "pi_py", "pi_pz"])
    {'h_eta': 'pi.eta', 'h_phi': 'pi.phi'}
    """
    owner = branches.get(prefix)
    if not owner or not has_momentum(members := members_of(owner, columns)):
        return {}
    forms = (form for form in (POLAR, CARTESIAN) if {f"{prefix}_{f}" for f in form} & {*branches})
    return {
        f"{prefix}_{field}": f"{owner.rstrip('.')}.{field}"
        for form in forms
        for field in form
        if field not in members and f"{prefix}_{field}" not in branches
    }


def owners(columns: Collection[str]) -> list[str]:
    """The objects and collections that have a whole momentum."""
    names = []
    for column in columns:
        plain = _MOMENTUM.sub(r"p\1", column)
        match = re.fullmatch(r"([^./]+)[./](?:.*[./])?(\w+)|(.+)_(\w+)", plain)
        if match and _FIELDS.get((match[2] or match[4]).lower()) in ("pt", "px"):
            names.append(match[1] or match[3])
    visible = (name for name in dict.fromkeys(names) if not is_hidden(name))
    return [name for name in visible if has_momentum(members_of(name, columns))]


def is_hidden(column: str) -> bool:
    """Whether it is a field that an RNTuple shows again under another name."""
    return column.startswith("_")
