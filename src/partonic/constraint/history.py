"""What a written set remembers of its making, so that a later update can heed it."""

import hashlib
from collections.abc import Iterator
from typing import Any

from partonic.constraint.basis import set_name
from partonic.constraint.fitting import SetFit
from partonic.constraint.joint import INDEPENDENT, data_mark
from partonic.errors import InputError
from partonic.sets.ensemble import Ensemble
from partonic.theory.data import MatchedData

DATA_KEY = "PartonicData"
"""In a set's info file, the marks of all data on which it rests, and of their events."""
DOUBTS_KEY = "PartonicDoubts"
PROJECTION, UNTRUSTED = "projection", "untrusted"
DOUBTS = {
    PROJECTION: "rests on a projection's pseudo-data, so its errors are not those of a measurement",
    UNTRUSTED: "comes from an update that could not be trusted, as its description says",
}


def _words(key: str, *ensembles: Ensemble) -> set[str]:
    return {word for item in ensembles for word in str(item.info.get(key, "")).split()}


def _event_marks(data: MatchedData) -> set[str]:
    """Each is one word, whatever the data's file calls its inputs."""
    return {f"events-{hashlib.sha256(item.encode()).hexdigest()[:16]}" for item in data.read.inputs}


def check_unused(fit: SetFit, *, independent: bool) -> None:
    for ensemble in fit.theory.in_use:
        name, marks = set_name(ensemble), _words(DATA_KEY, ensemble)
        cure = "Start from the set as it was before"
        if ensemble is not fit.theory.basis.ensemble:
            cure = f"Use the original set in place of {name}, even though it is not updated here"
        for part in fit.data.parts:
            if data_mark(part) in marks:
                raise InputError(
                    f"{name} has already been updated with {part.name}, or with a set that was, so "
                    f"these data would count twice. {cure}"
                )
            if _event_marks(part) & marks and not independent:
                raise InputError(
                    f"{name} rests on data that were measured from the same events as {part.name}, "
                    f"which would count twice. {cure}. {INDEPENDENT}"
                )


def inherited_cautions(fit: SetFit) -> Iterator[str]:
    for ensemble in fit.theory.in_use:
        for doubt, text in DOUBTS.items():
            if doubt in _words(DOUBTS_KEY, ensemble):
                yield f"{set_name(ensemble)} {text}"


def history_keys(fit: SetFit, *, is_projection: bool, is_trusted: bool) -> dict[str, Any]:
    """For the new set's info file. What the other sets know has entered the new one too."""
    marks, doubts = (_words(key, *fit.theory.in_use) for key in (DATA_KEY, DOUBTS_KEY))
    if is_projection:
        doubts.add(PROJECTION)
    else:
        for part in fit.data.parts:
            marks |= {data_mark(part), *_event_marks(part)}
    if not is_trusted:
        doubts.add(UNTRUSTED)
    found = {DATA_KEY: marks, DOUBTS_KEY: doubts}
    return {key: " ".join(sorted(words)) for key, words in found.items() if words}
