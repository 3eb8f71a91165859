"""Judges what a pass has gathered, once it has seen all the data."""

from collections import Counter

from partonic.errors import InputError
from partonic.events.evidence import Evidence, Suspicion
from partonic.read.checks.cancellation import refuse_cancellation, refuse_scattered_rows
from partonic.read.checks.repeats import marks_by_input, refuse_repeated_events
from partonic.read.checks.skims import refuse_skim

LEAST_ENTRIES = 20
"""A smaller file is judged only together with the others."""


def judge(evidence: Evidence, name: str) -> None:
    """`name` stands for all inputs."""
    total: Counter[tuple[Suspicion, bool]] = Counter()
    for place, counts in evidence.counts.items():
        total.update(counts)
        if place.entries >= LEAST_ENTRIES:
            _judge_counts(counts, place.name)
    _judge_counts(total, name)
    refuse_repeated_events(marks_by_input(evidence.marks))
    refuse_cancellation(evidence.kept)
    refuse_scattered_rows(evidence.kept)
    refuse_skim(evidence.partners, name)


def _judge_counts(counts: Counter[tuple[Suspicion, bool]], name: str) -> None:
    for suspicion in (suspicion for suspicion, showed in counts if showed):
        found = counts[suspicion, True]
        looked = found + counts[suspicion, False]
        if found >= suspicion.least and found >= suspicion.share * looked:
            raise InputError(f"{name}: {suspicion.message}")
