"""The groups of weights that the titles of NanoAOD's branches describe."""

import re
from collections.abc import Callable

import awkward as ak

from partonic.analysis.variations import SCALE
from partonic.events.layout import Origin
from partonic.read.formats import weight_groups
from partonic.read.formats.declared import DeclaredGroup, StoredWeight, WeightValues
from partonic.read.formats.weight_labels import WeightLabel, read_label
from partonic.read.guessing.glimpse import Glimpse, flat
from partonic.read.root.files import open_root

USUAL_SCALES = {9: (0, 1, 3, 5, 7, 8), 8: (0, 1, 3, 4, 6, 7)}
"""By the list's length. CMS sorts the points by their factors, and may omit the central one."""
USUAL_SHOWERS = {"isr": (0, 2), "fsr": (1, 3)}

_MEMBER = re.compile(r"\[(\d{1,4})] is ([^[]*)")
_IDS = re.compile(r"LHA IDs (\d{1,9}) - (\d{1,9})")

_Members = list[StoredWeight]


def declared_in_titles(origin: Origin, glimpse: Glimpse) -> list[DeclaredGroup]:
    """The lists hold ratios to the central weight. RNTuples, and many skims, have no titles."""
    values, groups = WeightValues(glimpse, None), []
    for column, (find, guess) in _BRANCHES.items():
        array = glimpse.numbers(column) if column in glimpse.columns else None
        if array is None or array.ndim != 2:
            continue
        # A list whose length varies is refused by name when the group is tried.
        members = [StoredWeight(column, n) for n in range(flat(ak.num(array)).max())]
        if len(members) < 2:  # a dummy
            continue
        with open_root(origin.name) as directory:
            labels = _labels(directory[origin.tree][column].title or "", members)
        if found := find(labels, values):
            groups += found
            continue
        opening = f"The title of {column} does not describe its {len(members)} members"
        groups += [values.centred(group, None) for group in guess(members, opening)]
    return groups


def _labels(title: str, members: _Members) -> list[WeightLabel]:
    """None, unless the title accounts for exactly these members."""
    if (ids := _IDS.search(title)) and int(ids[2]) - int(ids[1]) + 1 == len(members):
        return [WeightLabel(weight, pdf=int(ids[1]) + n) for n, weight in enumerate(members)]
    texts = {int(position): text for position, text in _MEMBER.findall(title)}
    if texts.keys() != set(range(len(members))):
        return []
    return [read_label(weight, texts[n]) for n, weight in enumerate(members)]


def _guess_scales(members: _Members, opening: str) -> list[DeclaredGroup]:
    usual = tuple(members[n] for n in USUAL_SCALES.get(len(members), ()))
    check = "Check that they are in CMS's usual order" if usual else "Choose the seven points"
    meaning = weight_groups.SEVEN_POINTS if usual else "All variations of the scales"
    doubt = f"{opening}. {check}"
    return [DeclaredGroup(SCALE, meaning, usual or tuple(members), "envelope", doubt=doubt)]


def _guess_pdf(members: _Members, opening: str) -> list[DeclaredGroup]:
    doubt = f"{opening}. Find the set in the sample's settings. {weight_groups.UNKNOWN_RULE}"
    meaning = "The members of an unknown PDF set"
    return [DeclaredGroup(weight_groups.PDF, meaning, tuple(members), None, doubt=doubt)]


def _guess_showers(members: _Members, opening: str) -> list[DeclaredGroup]:
    """As an envelope, since versions of NanoAOD differ in which direction comes first."""
    doubt = f"{opening}. Check that they are in CMS's usual order"
    meanings = weight_groups.SHOWER_MEANINGS
    return [
        DeclaredGroup(name, meanings[name], (members[one], members[other]), "envelope", doubt=doubt)
        for name, (one, other) in USUAL_SHOWERS.items()
        if len(members) == 4
    ]


_Find = Callable[[list[WeightLabel], WeightValues], list[DeclaredGroup]]
_BRANCHES: dict[str, tuple[_Find, Callable[[_Members, str], list[DeclaredGroup]]]] = {
    "LHEScaleWeight": (weight_groups.scale_groups, _guess_scales),
    "LHEPdfWeight": (weight_groups.pdf_groups, _guess_pdf),
    "PSWeight": (weight_groups.shower_groups, _guess_showers),
}
