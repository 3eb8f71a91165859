"""The groups of weights that an LHE file's header describes."""

import re
from collections.abc import Collection, Iterator

from partonic.analysis.variations import Rule
from partonic.read.formats.declared import DeclaredGroup, StoredWeight, WeightValues
from partonic.read.formats.pdf_sets import KNOWN_SETS, ErrorSet
from partonic.read.formats.weight_groups import groups_among
from partonic.read.formats.weight_labels import WeightLabel, read_label
from partonic.read.guessing.glimpse import Glimpse

ERROR_TYPES: dict[str, Rule] = {
    "replicas": "replicas",
    "hessian": "hessian",
    "symmhessian": "symmetric-hessian",
}

_GROUP = re.compile(r"(?=<weightgroup\b)|</weightgroup\s*>")
_GROUP_TAG = re.compile(r"<weightgroup\b([^>]*)>\s*(?:# *(\d{1,9}):)?")
_WEIGHT = re.compile(r"<weight(?:info)?\s([^>]*)>([^<]*)")
_ATTRIBUTE = re.compile(r"""\b(\w+)\s*=\s*['"]([^'"]*)['"]""")


def declared_in_header(
    header: bytes, names: Collection[str], glimpse: Glimpse
) -> list[DeclaredGroup]:
    """`names` are those of the weights that the events have."""
    labels: dict[str, WeightLabel] = {}
    stated_sets: list[ErrorSet] = []
    set_ids = {item.name: item.id for item in KNOWN_SETS}
    for block in _GROUP.split(header.decode(errors="replace")):
        tag = _GROUP_TAG.match(block)
        attributes = dict(_ATTRIBUTE.findall(tag[1])) if tag else {}
        title = attributes.get("name", attributes.get("type", "")).partition(".LH")[0]
        members = [item for item in _labels(block, set_ids.get(title)) if item.weight[0] in names]
        labels = {item.weight.column: item for item in members} | labels
        # MadGraph's systematics puts the id after the tag, and copies the set's ErrorType into it.
        if tag and tag[2] and (last := max((item.pdf or 0 for item in members), default=0)):
            stated_sets += _stated_set(int(tag[2]), title, attributes.get("combine", ""), last)
    ordered = [labels[name] for name in dict.fromkeys(names) if name in labels]
    return groups_among(ordered, WeightValues(glimpse, "weight"), stated_sets)


def _labels(block: str, set_id: int | None) -> Iterator[WeightLabel]:
    """A tag's attributes come before its text, which repeats only some of them."""
    for tag, text in _WEIGHT.findall(block):
        attributes = dict(_ATTRIBUTE.findall(tag))
        weight = StoredWeight(attributes.pop("id", None) or attributes.pop("name", ""))
        settings = " ".join(f"{key}={value}" for key, value in attributes.items())
        found = [read_label(weight, words, set_id) for words in (settings, text, weight.column)]
        yield next((label for label in found if label.is_understood), found[0])


def _stated_set(first: int, name: str, error_type: str, last: int) -> Iterator[ErrorSet]:
    kind, *parameters = error_type.split("+")
    if kind not in ERROR_TYPES or parameters not in ([], ["as"]) or not 0 < last - first < 10_000:
        return
    doubt = "Look up the set's ErrorConfLevel in its .info file, and give it as confidence"
    yield ErrorSet(
        first,
        name,
        ERROR_TYPES[kind],
        last - first - 2 * len(parameters),
        "its two further values" * len(parameters),
        doubt=doubt * (kind != "replicas"),
    )
