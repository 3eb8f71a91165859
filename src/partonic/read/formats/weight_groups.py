"""Sorts a file's labelled weights into the groups that make uncertainties."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from partonic.analysis.variations import SCALE
from partonic.read.formats.declared import DeclaredGroup, StoredWeight, WeightValues
from partonic.read.formats.pdf_sets import KNOWN_SETS, ErrorSet
from partonic.read.formats.weight_labels import WeightLabel

PDF = "pdf"
SCALE_POINTS = ((0.5, 0.5), (0.5, 1), (1, 0.5), (1, 2), (2, 1), (2, 2))
"""The factors on μR and μF that make seven points with the central one."""
SEVEN_POINTS = "μR and μF times ½, 1 and 2, without the opposite extremes"
SHOWER_POINTS = {"isr": ((2, 1), (0.5, 1)), "fsr": ((1, 2), (1, 0.5))}
SHOWER_MEANINGS = {
    "isr": "The scale of the shower's initial-state radiation, times 2 and ½",
    "fsr": "The scale of the shower's final-state radiation, times 2 and ½",
}
MOST_PDF_SETS = 3
FEWEST_MEMBERS = 10
"""A shorter run of unknown ids is more likely a series in αs, or in a quark's mass."""
UNKNOWN_RULE = (
    "Look up the set's ErrorType and ErrorConfLevel in its .info file, and set combine and "
    "confidence. Leave out the central member, and any members for αs. If the central weight has "
    "another set, divide the members by that central member"
)


def groups_among(
    labels: Sequence[WeightLabel], values: WeightValues, stated_sets: Sequence[ErrorSet] = ()
) -> list[DeclaredGroup]:
    """`stated_sets` are the PDF sets that the file itself describes."""
    return [
        *scale_groups(labels, values),
        *pdf_groups(labels, values, stated_sets),
        *shower_groups(labels, values),
    ]


def _centre(labels: Sequence[WeightLabel], member: WeightLabel) -> StoredWeight | None:
    """The weight that differs from `member` only in having no factor on a scale."""
    alike = [item for item in labels if item.is_unvaried and item.setting == member.setting]
    found = (item.weight for pdf in (member.pdf, None) for item in alike if item.pdf == pdf)
    return next(found, None)


def scale_groups(labels: Sequence[WeightLabel], values: WeightValues) -> list[DeclaredGroup]:
    """One at most. A file may repeat the scales for other PDFs, and for other dynamic scales."""
    families = defaultdict(list)
    for label in labels:
        if label.scales != (1, 1) and label.shower == (1, 1):
            families[label.setting, label.pdf].append(label)
    if not families:
        return []

    def remoteness(family: list[WeightLabel]) -> tuple[bool, int]:
        centre = _centre(labels, family[0])
        return bool(centre and not values.follows_central(centre)), len(family[0].setting)

    family, *others = sorted(families.values(), key=remoteness)
    usual = [item for item in family if item.scales in SCALE_POINTS]
    chosen = usual or [item for item in family if not min(item.scales) < 1 < max(item.scales)]
    if not chosen:
        return []
    group = DeclaredGroup(SCALE, SEVEN_POINTS, tuple(item.weight for item in chosen), "envelope")
    if (points := tuple(sorted(item.scales for item in chosen))) != SCALE_POINTS:
        shown = ", ".join(f"({mu_r:g}, {mu_f:g})" for mu_r, mu_f in points)
        group = replace(group, meaning=f"μR and μF times {shown}")
        group = group.doubting("These are not the usual seven points. Check that they serve")
    centre = _centre(labels, family[0])
    is_proven = centre and values.follows_central(centre)
    if others and remoteness(others[0]) == remoteness(family) and not is_proven:
        group = group.doubting(
            "The file varies the scales in several settings. Check that this is the central one"
        )
    return [values.centred(group, centre)]


def shower_groups(labels: Sequence[WeightLabel], values: WeightValues) -> list[DeclaredGroup]:
    groups = []
    varied = [item for item in labels if item.shower != (1, 1) and item.scales == (1, 1)]
    plainest = min((item.setting for item in varied), key=len, default=())
    by_point = {item.shower: item for item in varied if item.setting == plainest}
    for name, points in SHOWER_POINTS.items():
        if all(point in by_point for point in points):
            members = tuple(by_point[point].weight for point in points)
            group = DeclaredGroup(name, SHOWER_MEANINGS[name], members, "up-down")
            groups.append(values.centred(group, _centre(labels, by_point[points[0]])))
    return groups


def pdf_groups(
    labels: Sequence[WeightLabel], values: WeightValues, stated_sets: Sequence[ErrorSet] = ()
) -> list[DeclaredGroup]:
    """Only one set is sure, since two would count the same uncertainty twice."""
    families: dict[tuple[str, ...], dict[int, StoredWeight]] = defaultdict(dict)
    for label in labels:
        if label.pdf and label.is_unvaried:
            families[label.setting].setdefault(label.pdf, label.weight)
    found: dict[int, tuple[ErrorSet, Mapping[int, StoredWeight]]] = {}
    for setting in sorted(families, key=len):
        for error_set in _sets_among(list(families[setting]), stated_sets):
            found.setdefault(error_set.id, (error_set, families[setting]))
    if not found:
        return []

    def remoteness(item: tuple[ErrorSet, Mapping[int, StoredWeight]]) -> int:
        """Generators tend to leave out the central member of the set that they ran with."""
        centre = item[1].get(item[0].id)
        return 1 if centre is None else 0 if values.follows_central(centre) else 2

    first, *others = sorted(found.values(), key=remoteness)
    groups = list(_groups_of_set(*first, values))
    for error_set, by_id in others[: MOST_PDF_SETS - 1]:
        group = next(_groups_of_set(error_set, by_id, values))
        instead = f"Use it only instead of {PDF}, or the total counts the PDFs' error twice"
        doubt = f"{group.doubt}. {instead}" if group.doubt else instead
        number = min(by_id.keys() & error_set.ids)
        groups.append(replace(group, name=f"{PDF}_{number}", doubt=doubt))
    return groups


def _sets_among(ids: list[int], stated_sets: Sequence[ErrorSet]) -> list[ErrorSet]:
    """In the file's order. A set of which it has only one or two members gives no uncertainty."""
    sets, left = [], set(ids)
    # A file's own word comes second, since many call every set Hessian.
    for error_set in (*KNOWN_SETS, *stated_sets):
        if len(left.intersection(error_set.error_ids)) > 2:
            sets.append(error_set)
        left.difference_update(error_set.ids)
    for _, items in groupby(enumerate(sorted(left)), lambda item: item[1] - item[0]):
        if len(run := [number for _, number in items]) >= FEWEST_MEMBERS:
            name = f"an unknown set, with LHAPDF's ids {run[0]} to {run[-1]}"
            sets.append(ErrorSet(run[0] - 1, name, None, len(run), doubt=UNKNOWN_RULE))
    return sorted(sets, key=lambda item: min(ids.index(n) for n in item.error_ids if n in ids))


def _groups_of_set(
    error_set: ErrorSet, by_id: Mapping[int, StoredWeight], values: WeightValues
) -> Iterator[DeclaredGroup]:
    """Its errors, and then its variation of αs."""
    centre = by_id.get(error_set.id) if error_set.combine else None
    members = tuple(by_id[number] for number in error_set.error_ids if number in by_id)
    meaning = f"The members of {error_set.name}"
    group = DeclaredGroup(
        PDF, meaning, members, error_set.combine, error_set.confidence, doubt=error_set.doubt
    )
    if len(members) < error_set.size:
        group = group.doubting(
            f"The file has only {len(members)} of the set's {error_set.size} members. Check that "
            "they suffice"
        )
    if error_set.combine == "symmetric-hessian" and not centre:
        group = group.doubting(
            "The file lacks the set's central member, about which the others vary. Check that the "
            "central weight was made with this set"
        )
    yield values.centred(group, centre)
    down, up = (by_id.get(number) for number in error_set.ids[-2:])
    if error_set.alpha_s and up and down:
        meaning = f"{error_set.name} with αs(MZ) = {error_set.alpha_s}"
        yield values.centred(DeclaredGroup("alpha_s", meaning, (up, down), "up-down"), centre)
