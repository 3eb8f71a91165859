"""Judges whether a model holds for an input, and says why not."""

import logging
from collections.abc import Sequence
from functools import reduce
from typing import Any

from partonic.analysis.description import Analysis
from partonic.errors import InputError
from partonic.events.layout import Events, Origin
from partonic.events.provenance import Provenance
from partonic.numeric import Floats
from partonic.parallel.work import add
from partonic.pipeline.models import new_cuts
from partonic.read.need import STORED_WEIGHT, Need
from partonic.reconstruct.domain import Distance, Tallies
from partonic.reconstruct.levels import Level, stated_level
from partonic.reconstruct.model import Model
from partonic.selection.pairs import Pairs, select_pairs

log = logging.getLogger(__name__)

_OVERRIDE = "To apply the model anyway, add --allow-mismatch (allow_mismatch=True in Python)"
_EVENTS: dict[Level | None, str] = {
    "lo": "leading-order events, in which nothing is radiated",
    "nlo": "NLO events, whose x are the arguments of the PDFs and so include the emission",
    "showered": "showered or measured events, whose x are those of the hard process",
}


class Matcher:
    """Compares inputs with a model's training events, within the pass that predicts."""

    def __init__(self, model: Model, analysis: Analysis, *, allow_mismatch: bool) -> None:
        self._model, self._allow = model, allow_mismatch
        self.need, self._uncut = Need.NOTHING, None
        domain = model.estimator.domain_ if model.estimator.learns else None
        if domain and (cause := _unseen_selection(analysis, model.analysis)):
            self._object(f"{cause}. Train a model with this selection")
        if domain and domain.reference:
            self.need = Need.STORED_WEIGHT
            if further := _further_cuts(analysis, model.analysis):
                # They only shape the spectrum, but in ways that the comparison cannot know.
                cuts = {name: text for name, text in analysis.cuts.items() if name not in further}
                self._uncut = _with_cuts(analysis, cuts)

    def tally(self, events: Events, pairs: Pairs, prediction: Floats) -> Tallies:
        """An addable result for one chunk, from its selected pairs and their predictions."""
        estimator, analysis = self._model.estimator, self._model.analysis
        if self._uncut:
            pairs = select_pairs(events, self._uncut)[0]
            prediction = estimator.predict(pairs.X(analysis))
        weight = events.columns.get(STORED_WEIGHT, events.weight)[pairs.entry]
        return estimator.tally(pairs.X(analysis), prediction, pairs.event, weight)

    def finish(self, origins: Sequence[Origin], tallies: Sequence[Tallies]) -> Distance | None:
        """The distance of all inputs or, if one alone is mismatched, that one's."""
        distance_of = self._model.estimator.distance_of
        name = Provenance.now(origins).name
        total = distance_of(reduce(add, tallies), stated_level(origins))
        # Each is also judged alone, since the others would hide it.
        for origin, file_tally in zip(origins, tallies, strict=True):
            if len(origins) == 1 or not total or total.mismatch:
                break
            if (alone := distance_of(file_tally, stated_level([origin]))) and alone.mismatch:
                name, total = origin.name, alone
        if total and total.other_level:
            self._object(f"{name}: {_other_level(total, self._model.analysis)}")
        elif total and total.biased:
            shifts = ", ".join(f"{key} by about {total.shift[key]:+.2f}" for key in total.biased)
            self._object(
                f"{name}: differs from the model's training events, which would bias {shifts} "
                f"times the resolution. {_farthest(total)}. Train on a simulation with this "
                "input's underlying event, detector response and acceptance, or use a model "
                "without these observables"
            )
        elif total and total.differs:
            log.warning(
                f"{name}: differs from the model's training events. No large bias shows, but the "
                f"resolutions may be off. {_farthest(total)}"
            )
        return total

    def _object(self, message: str) -> None:
        if not self._allow:
            raise InputError(f"{message}. {_OVERRIDE}")
        log.warning(message)


def _other_level(distance: Distance, analysis: Analysis) -> str:
    differing = " and in ".join([*analysis.singular_limits, "the truth"])
    cure = "events of this order"
    if distance.applied_to == "showered":
        cure = "showered events, such as those of 'partonic generate pythia'"
    return (
        f"holds {_EVENTS[distance.applied_to]}, but the model was trained on "
        f"{_EVENTS[distance.trained_on]}. The two differ in {differing}, "
        f"which biases the predictions. Train on {cure}"
    )


def _farthest(distance: Distance) -> str:
    listed = ", ".join(f"{name} ({value:+.2f})" for name, value in distance.farthest.items())
    return (
        "For the same momenta of the pair, these observables differ most, in standard "
        f"deviations: {listed}"
    )


def _further_cuts(analysis: Analysis, trained: Analysis) -> list[str]:
    """The cuts that training lacked, and that are written in the model's observables alone."""
    return [
        name
        for name, variables in new_cuts(analysis, trained).items()
        if variables <= set(trained.observables)
    ]


def _with_cuts(analysis: Analysis, cuts: dict[str, str]) -> Analysis:
    """Not validated, since a constant may have served only a cut that is gone."""
    tables: dict[str, Any] = {name: getattr(analysis, name) for name in Analysis.model_fields}
    tables["cuts"] = cuts
    return Analysis.model_construct(**tables)


def _unseen_selection(analysis: Analysis, trained: Analysis) -> str | None:
    """A change of the selection that moves the truth at fixed observables, which cannot show it."""
    for name in analysis.objects.keys() & trained.objects.keys():
        ours, theirs = analysis.objects[name], trained.objects[name]
        is_alike = (ours.jets, ours.away_from) == (theirs.jets, theirs.away_from)
        if not is_alike or not (ours.jets or set(ours.pdg_ids) <= set(theirs.pdg_ids)):
            return f"the {name} of -c is another kind of object than the model was trained on"
    for first, second in ((analysis, trained), (trained, analysis)):
        for name, variables in new_cuts(first, second).items():
            if unseen := variables & first.sums.keys() - trained.observables.keys():
                return (
                    f"-c and the model differ in the cut {name}, whose sum {min(unseen)} is none "
                    "of the model's observables, so that the predictions would be biased"
                )
    return None
