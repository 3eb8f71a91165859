"""Turns uniform numbers into the weighted rows of an analysis' cross section."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import SCALE_WEIGHTS
from partonic.generate.fixed_order.checks import check_pdfs
from partonic.generate.fixed_order.process import PhotonProduction
from partonic.generate.fixed_order.terms import PointBatch, Process, Term
from partonic.generate.fixed_order.weights import Theory, weigh
from partonic.numeric import Columns, Floats, Ints
from partonic.sets.densities import Density
from partonic.sets.fragmentation import HARDER_PARTON, load_fragmentation
from partonic.sets.lhapdf import load_set
from partonic.sets.qcd import CONJUGATE, StrongCoupling

SCALE = "scale"


@dataclass(frozen=True)
class Calculated:
    """Rows in the order of their points, and the terms that they come from."""

    columns: Columns
    batches: list[PointBatch]
    origin: Ints
    """Each row's place when they are listed term after term."""

    def by_term(self, rows: Ints, values: Ints) -> Iterator[tuple[PointBatch, Term, Ints, Ints]]:
        """Each term, with the points of those `rows` that it gave, and their `values`."""
        order = np.argsort(self.origin[rows], kind="stable")
        places, values, start = self.origin[rows][order], values[order], 0
        for batch in self.batches:
            for term, points in zip(batch.terms, batch.rows, strict=True):
                own = slice(*np.searchsorted(places, [start, start + len(points)]))
                yield batch, term, points[places[own] - start], values[own]
                start += len(points)


class Calculation:
    def __init__(self, order: str, analysis: Analysis) -> None:
        self.analysis = analysis
        self.process: Process = PhotonProduction(order, analysis)
        self.weights = ("weight", *SCALE_WEIGHTS, *self.process.further_weights)
        self.fractions = ("x1", "x2", "z") if "hadron" in analysis.objects else ("x1", "x2")
        self.theory = _theory(order, analysis)

    def rows(self, u: Floats, choice: Ints, volume: Floats) -> Calculated:
        """As `Process.batches`. The column `event` is the point's place in `u`."""
        batches = self.process.batches(u, choice, volume)
        pieces = [piece for batch in batches for piece in self._pieces(batch)]
        origin = np.argsort(np.concatenate([piece["event"] for piece in pieces]), kind="stable")
        columns = {key: np.concatenate([p[key] for p in pieces]).take(origin) for key in pieces[0]}
        return Calculated(columns, batches, origin)

    def _pieces(self, batch: PointBatch) -> Iterator[Columns]:
        weighed = weigh(batch, self.process, self.theory)
        for term, rows, weight in zip(batch.terms, batch.rows, weighed, strict=True):
            columns = batch.columns | term.columns | {"event": batch.event, SCALE: batch.scale}
            columns |= zip(self.fractions, term.fractions, strict=False)
            weights = [*weight.T, *[weight[:, 0]] * len(self.process.further_weights)]
            if term.passes:
                masks = [term.passes[0]] * weight.shape[1] + [*term.passes[1:]]
                weights = [item * mask[rows] for item, mask in zip(weights, masks, strict=True)]
            piece = {name: values[rows] for name, values in columns.items()}
            piece |= zip(self.weights, weights, strict=True)
            yield piece | {"part": np.full(len(rows), term.part, dtype=np.int32)}


def for_beam(density: Density, particle: str) -> Density:
    """A proton's set also serves an antiproton."""
    if particle != "pbar":
        return density
    return replace(density, values=density.values[..., CONJUGATE].copy())


def _theory(order: str, analysis: Analysis) -> Theory:
    settings, particles = analysis.generator, analysis.beams.particles
    pdf = load_set(settings.pdf)
    sets = pdf, load_set(settings.second_pdf) if settings.second_pdf else pdf
    check_pdfs(sets, particles, settings, order)
    first, second = map(for_beam, sets, particles, strict=True)
    final = HARDER_PARTON
    if hadron := analysis.objects.get("hadron"):
        final = load_fragmentation(settings, hadron.pdg_ids, nlo=order != "lo")
    factors = settings.scale_factors
    return Theory(
        (first, second, final),
        StrongCoupling(settings.alpha_s),
        (factors.renormalisation, factors.factorisation, factors.fragmentation),
    )
