"""The beams that a HEPData table names."""

import re
from collections.abc import Iterable, Iterator

from partonic.analysis.beams import BEAM_IDS

type Collision = tuple[str, str]

_NAMES = {name.upper(): name for name in BEAM_IDS} | {"DEUT": "d", "ANTIP": "pbar"}
# These stand for several beams, and so rule out none.
_GENERIC = {"A", "E", "H", "N", "HADRON", "LEPTON", "NUCLEON", "NUCLEUS"}
_ARROW = r"-+>|→|\\to(?![a-z])|\\(?:long)?rightarrow"
_HEAVY = "Al|Au|Cu|Pb|Xe"
_IN_WORDS = re.compile(
    rf"(?<![A-Za-z])(pbar|p|d|{_HEAVY}) ?[-+–]? ?(pbar|p|{_HEAVY})(?![A-Za-z_^])(?= ?({_ARROW}))?"
)


def collisions_in(texts: Iterable[str]) -> tuple[Collision, ...]:
    """From HEPData's own notation, such as `P P --> GAMMA X`, or from words such as `Au+Au`."""
    return tuple(dict.fromkeys(found for text in texts for found in _collisions(_plain(text))))


def _plain(text: str) -> str:
    text = re.sub(r"\\(mathrm|rm|text|textrm|[,;! ])|[${}]", "", text)
    return re.sub(r"\\(?:bar|overline) ?p|p\u0304", " pbar", text).strip()


def _collisions(text: str) -> Iterator[Collision]:
    if found := re.match(r"([A-Z]+\d*[-+]?)[ +]+([A-Z]+\d*[-+]?) +-+>", text):
        first, second = (_beam(name) for name in found.groups())
        if not _GENERIC & {first, second}:
            yield first, second
        return
    for first, second, arrow in _IN_WORDS.findall(text):
        # Without an arrow, p + pbar may be what is produced, and dp a differential.
        if arrow or re.fullmatch(_HEAVY, second) or first == second == "p":
            yield first, second


def _beam(name: str) -> str:
    """With or without its mass number, as in PB208."""
    return _NAMES.get(name) or _NAMES.get(name.rstrip("0123456789"), name)
