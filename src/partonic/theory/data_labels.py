"""What the label of a published error says about it."""

import re
from dataclasses import dataclass
from enum import Enum, auto


class ErrorKind(Enum):
    STATISTICAL = auto()
    UNSPECIFIED = auto()
    """It may hold the statistical error, as a total does."""
    UNCORRELATED = auto()
    CORRELATED = auto()
    NORMALISATION = auto()

    @property
    def is_systematic(self) -> bool:
        return self not in (ErrorKind.STATISTICAL, ErrorKind.UNSPECIFIED)


@dataclass(frozen=True)
class ErrorMeaning:
    kind: ErrorKind
    sums: frozenset[ErrorKind] = frozenset()
    """For a total, the kinds of its parts."""
    with_normalisation: bool | None = None
    """Whether a total has the normalisation among its parts. None if the label does not say."""
    topic: frozenset[str] = frozenset()
    """The words that name a cause."""


_ERROR = "(?:err(?:ors?)?|unc(?:ert(?:ainty|ainties)?)?)"
_WORDS = {
    "stat": "stat(?:s|istics?|istical)?",
    "sys": "sys(?:t|tematics?|tematical)?",
    "total": "tot(?:al)?|combined",
    "uncor": r"(?:un|non)cor\w*",
    "cor": "corr?|correl|correlated",
    "lumi": r"\w*(?<!a)lumi\w*",
    "norm": "norm|normali[sz]ation",
    "": "|exp|experimental|overall|global|abs|absolute|rel|relative|full|fully|in|quadrature|the",
}
_AND = r"\+(?!\s*$)|⊕|&|\\oplus|\band\b|\bplus\b"
_WITHOUT = r"\b(?:excl(?:uding|udes)?|except|without|w/o|no|not)\b[^)]*"
_WITH = r"\b(?:incl(?:uding|udes)?|with)\b[^)]*"
_NORMALISATION = "lumi|norm"


def meaning_of(label: str, *, is_alone: bool = False) -> ErrorMeaning:
    """With `is_alone`, the table has no other error but those of its normalisation."""
    text, with_normalisation = re.sub(r"(?i)\b(non|not)[- ]cor", "uncor", label), None
    for clause, is_in in ((_WITHOUT, False), (_WITH, True)):
        if re.search(_NORMALISATION, " ".join(re.findall(clause, text.lower()))):
            text, with_normalisation = re.sub(clause, "", text, flags=re.I), is_in
    says, topic = _words(text)
    is_sum = bool(re.search(_AND, text.lower())) and not topic
    if is_sum and says & {"stat", "sys"} and says & {"lumi", "norm"}:
        says, with_normalisation = says - {"lumi", "norm"} | {"total"}, True
    if {"stat", "sys"} <= says and (is_sum or text.lower().startswith("stat")):
        says, with_normalisation = says - {"stat", "sys"} | {"total"}, bool(with_normalisation)

    kind = _kind(says, topic, is_alone=is_alone)
    if "total" not in says:
        return ErrorMeaning(kind, topic=topic)
    sums = {kind}
    if kind is ErrorKind.UNSPECIFIED:
        sums = {*ErrorKind} - {ErrorKind.NORMALISATION}
    elif kind is ErrorKind.CORRELATED and "cor" not in says:
        sums.add(ErrorKind.UNCORRELATED)
    return ErrorMeaning(kind, frozenset(sums), with_normalisation, topic)


def _words(text: str) -> tuple[set[str], frozenset[str]]:
    """The keys of `_WORDS` that it has, and its other words."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", text)
    spaced = re.sub(r"(?<![a-z])(syst?|tot|total)(?=syst?\b|tot|uncor)", r"\1 ", spaced.lower())
    says, topic = set(), set()
    for word in re.findall(r"[^\W\d_]+", re.sub(_AND, " ", spaced)):
        keys = [key for key, item in _WORDS.items() if re.fullmatch(f"(?:{item}){_ERROR}?", word)]
        says.update(keys)
        if not keys:
            topic.add(word)
    # In a name such as sysScaleStat, the statistics are those of a calibration for all bins.
    if topic and not re.search("(?<![a-z])stat", text.lower()) and "sys" in says:
        says.discard("stat")
    return says, frozenset(topic)


def _kind(says: set[str], topic: frozenset[str], *, is_alone: bool) -> ErrorKind:
    if "lumi" in says or ("norm" in says and not topic):
        return ErrorKind.NORMALISATION
    if "stat" in says and "sys" not in says:
        return ErrorKind.STATISTICAL
    if "uncor" in says or ("stat" in says and "cor" not in says):
        return ErrorKind.UNCORRELATED
    if says & {"sys", "cor", "norm"} or (topic and not is_alone):
        return ErrorKind.CORRELATED
    return ErrorKind.UNSPECIFIED
