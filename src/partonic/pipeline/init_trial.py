"""Tries a drafted analysis on chunks from all over its file."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.loading import load_analysis
from partonic.errors import TRY_INIT, InputError
from partonic.events.layout import Source
from partonic.events.provenance import Provenance
from partonic.pipeline.init_variations import variation_of
from partonic.pipeline.passes import review
from partonic.read.formats.declared import DeclaredGroup
from partonic.read.guessing.glimpse import spread
from partonic.read.guessing.guess import Guess
from partonic.read.inputs import open_sources
from partonic.read.need import Need
from partonic.read.paths import Location
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs

SKIP = 'invalid = "skip"'
_CURE = re.compile(
    r"Under \[input], set "
    r'(?P<line>(?P<is_branch>branches\.)?(?P<key>\w+) = (?:"(?!\.\.\.)(?P<text>[^"]+)"|false))'
)
MOST_FAULTS = 4
HARMLESS_LOSS = 0.01
"""The share of the pairs up to which skipping invalid events is advised."""
PLAUSIBLE_RATIO = 1.5
TIGHT_RATIO = 2.5
"""Between the 10% and 90% quantiles of formula over truth. Showered photon events have 1.7."""
FEWEST_PAIRS = 3


@dataclass
class Outcome:
    notes: list[str] = field(default_factory=list)
    unusable: list[str] = field(default_factory=list)
    """The targets that the analysis must leave out."""
    variations: list[DeclaredGroup] = field(default_factory=list)
    """The file's groups. Only those that were read without a fault are free of doubt."""


class _Attempt:
    def __init__(self, location: Location, tables: dict[str, Any]) -> None:
        self._location, self._tables = location, tables

    @cached_property
    def analysis(self) -> Analysis:
        return load_analysis(self._tables)

    @cached_property
    def source(self) -> Source:
        (source,) = open_sources(self._location.path, self.analysis, Need.WEIGHTS.with_variations)
        return source

    @cached_property
    def skipping(self) -> _Attempt:
        skips = self._tables["input"] | {"invalid": "skip"}
        return _Attempt(self._location, self._tables | {"input": skips})

    def fault_with(self, groups: Sequence[DeclaredGroup]) -> str:
        """What these variations make go wrong, if anything."""
        variations = {group.name: variation_of(group) for group in groups}
        try:
            _Attempt(self._location, self._tables | {"variations": variations}).select(())
        except InputError as error:
            fault = str(error).removeprefix(f"{self.source.origin.name}: ").removesuffix(TRY_INIT)
            return _without_skip(fault)
        return ""

    def select(self, targets: Collection[str]) -> tuple[list[Pairs], CutFlow]:
        """With the truth of these targets alone. It refuses what a whole pass would."""
        chunks, selected = self.source.chunks(None), []
        for place in spread(len(chunks)):
            events = self.source.read(*chunks[place])
            truth = {name: events.truth[name] for name in targets}
            selected.append(select_pairs(replace(events, truth=truth), self.analysis))
        cutflow = reduce(add, (flow for _, flow in selected))
        review(cutflow, Provenance.now([self.source.origin]))
        return [pairs for pairs, _ in selected], cutflow

    def loses_little(self, targets: Collection[str]) -> bool:
        """Whether skipping would cure a fault, and leave the cross section nearly whole."""
        try:
            flow = self.skipping.select(targets)[1]
        except InputError:
            return False
        if targets:  # truth is asked of selected pairs alone
            return flow.skipped_pairs <= HARMLESS_LOSS * (flow.skipped_pairs + flow.pairs.count)
        return flow.skipped <= HARMLESS_LOSS * flow.entries


def try_out(
    location: Location, tables: dict[str, Any], guess: Guess, *, sqrt_s_guessed: bool
) -> Outcome:
    """What goes wrong with the analysis in `tables`, once its open choices are made."""
    tables = deepcopy(tables)
    for name in {"weight", "event", "hadron_pdgId"}.intersection(guess.undecided):
        tables["input"]["branches"][name] = guess.choices[name].candidates[0]
    untried = "It could not be tried, so restore it once the file can be read"
    outcome = Outcome(variations=[group.doubting(untried) for group in guess.variations])
    opening = "The file cannot be read like this yet"
    for _ in range(MOST_FAULTS):
        attempt = _Attempt(location, tables)
        with _without_warnings():
            try:
                pairs, cutflow = _select_with_valid_truth(attempt, outcome)
                break
            except InputError as error:
                fault = str(error).removesuffix(TRY_INIT)
            if SKIP in fault and not attempt.loses_little(()):
                fault = f"{_without_skip(fault)}. Check its branches, units and sqrt_s"
        outcome.notes.append(f"{opening}. {fault}")
        # The first cure on offer is taken, so that the fault behind this one is listed too.
        if not (cure := _CURE.search(fault)):
            return outcome
        table = tables["input"]["branches"] if cure["is_branch"] else tables["input"]
        table[cure["key"]] = cure["text"] or False
        opening = f"With {cure['line']}, more is needed"
    else:
        return outcome
    with _without_warnings():
        outcome.variations = _tried(guess.variations, attempt)
    if not cutflow.pairs.count:
        outcome.notes.append(f"No pair was selected: {cutflow.why_empty()}")
    elif sqrt_s_guessed and (suggested := _other_sqrt_s(pairs, attempt.analysis)):
        outcome.notes.append(
            f"The true x1 and x2 suggest a sqrt_s nearer {suggested:.0f} GeV. That is a rough "
            "estimate, so take the value from the generator's settings"
        )
    source, weight = attempt.source, guess.choices.get("weight")
    is_weighted = Provenance.now([source.origin]).weighted
    if weight and not is_weighted and (source.targets or weight.lookalikes):
        outcome.notes.append(
            "No weight was found, so every entry counts 1. If the file has one, map weight"
        )
    _note_missing_truth(attempt, guess, outcome)
    return outcome


def _tried(groups: Sequence[DeclaredGroup], attempt: _Attempt) -> list[DeclaredGroup]:
    """All at once, since each attempt opens the file again. Only a fault needs them singly."""
    sure = [group for group in groups if not group.doubt]
    if not sure or not attempt.fault_with(sure):
        return list(groups)
    faults = ("" if group.doubt else attempt.fault_with([group]) for group in groups)
    return [
        group.doubting(fault and f"With it, the file is refused: {fault}")
        for group, fault in zip(groups, faults, strict=True)
    ]


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Each attempt would repeat them, and the command that reads the file gives them."""
    logger = logging.getLogger("partonic")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _select_with_valid_truth(attempt: _Attempt, outcome: Outcome) -> tuple[list[Pairs], CutFlow]:
    """A target goes rather than the events that lack its truth, which belong to the sample."""
    targets = attempt.source.targets
    try:
        return attempt.select(targets)
    except InputError:
        attempt.select(())  # raises a fault that is not the truth's
    for name in targets:
        try:
            attempt.select([name])
        except InputError as error:
            cause = _without_skip(str(error).removeprefix(f"{attempt.source.origin.name}: "))
            note = f"The target {name} is left out, since not every pair has its truth: {cause}"
            if attempt.loses_little([name]):
                note += (
                    f". To keep it and lose under {HARMLESS_LOSS:.0%} of the pairs, set {SKIP} "
                    f"under [input] and restore the target"
                )
            outcome.notes.append(note)
            outcome.unusable.append(name)
    return attempt.select([name for name in targets if name not in outcome.unusable])


def _without_skip(message: str) -> str:
    return ". ".join(sentence for sentence in message.split(". ") if SKIP not in sentence)


def _other_sqrt_s(chunks: Sequence[Pairs], analysis: Analysis) -> float | None:
    """Only where the formulas follow the truth up to a factor: other processes tell nothing."""
    if not {"x1", "x2"} <= chunks[0].truth.keys() or sum(map(len, chunks)) < FEWEST_PAIRS:
        return None
    formulas = analysis.formulas[LEADING_ORDER]
    ratios = [
        formulas[name](pairs.observables, len(pairs)) / pairs.truth[name]
        for pairs in chunks
        for name in ("x1", "x2")
    ]
    low, ratio, high = np.quantile(np.concatenate(ratios), [0.1, 0.5, 0.9])
    if high > TIGHT_RATIO * low or 1 / PLAUSIBLE_RATIO < ratio < PLAUSIBLE_RATIO:
        return None
    return float(ratio * analysis.beams.sqrt_s)


def _note_missing_truth(attempt: _Attempt, guess: Guess, outcome: Outcome) -> None:
    present = attempt.source.targets
    missing = [
        name
        for name, choices in attempt.analysis.truth_expressions.items()
        if name not in present
        and not any(variable in guess.undecided for item in choices for variable in item.variables)
    ]
    if not missing:
        return
    use = "so they are left out" if present else "so the file serves to predict only"
    names = ("z or parton_pt" if name == "z" else name for name in missing)
    outcome.notes.append(
        f"No truth was found for the targets {', '.join(missing)}, {use}. If the file has it, "
        f"map {', '.join(names)}"
    )
    outcome.unusable += missing if present else []
