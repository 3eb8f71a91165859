"""Tables against direct runs on the same points, for other sets and at all seven scales.

    python validation/tables.py FOLDER_OF_THE_SETS

The folder holds JAM20-SIDIS_PDF_proton_nlo, JAM20-SIDIS_FF_pion_nlo and DSS14_NLO_Pip.
"""

import copy
import functools
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import pineappl

import partonic
from partonic import Generated, Variable
from partonic.analysis.schema import ScaleFactors
from partonic.generate.fixed_order.calculation import Calculation
from partonic.read.need import Need
from partonic.sets.qcd import PARTONS
from partonic.theory.choice import choose_sets
from partonic.theory.prediction import predict_spectrum, scale_points

POINTS = 3e5
SEVEN = [(1, 1, 1), *scale_points().values()]
PROTON = "JAM20-SIDIS_PDF_proton_nlo/0"
PIONS = ("JAM20-SIDIS_FF_pion_nlo/0", "DSS14_NLO_Pip/0")
X_E = Variable("-cos_dphi * hadron_pt / photon_pt", 30, (0.1, 1.0))
CASES = [("rhic", X_E), ("rhic", "photon_pt"), ("lhc", X_E), ("lhc", "photon_eta")]


class SamePoints:
    """An input that has the points of one run, but calculates them with other settings."""

    def __init__(self, run, analysis):
        self.run, self.analysis = run, analysis
        self.source = run.open(analysis, Need.WEIGHTS.with_variations)
        self.source.engine = copy.copy(self.source.engine)
        self.source.engine.sampler = copy.copy(self.source.engine.sampler)

    def open(self, analysis, need):
        return self.source

    def spectrum(self, x, factors, **settings):
        scales = ScaleFactors(**dict(zip(ScaleFactors.model_fields, factors, strict=True)))
        generator = self.analysis.generator.model_copy(update=settings | {"scale_factors": scales})
        other = self.analysis.model_copy(update={"generator": generator})
        self.source.engine.sampler.calculation = Calculation(self.run.generator, other)
        return partonic.fill_histogram(self, self.analysis, x)


def at_seven_scales(table, **settings):
    """By scale and bin, from the table."""
    spectrum = predict_spectrum(table, choose_sets(table.analysis, table.order, **settings))
    return np.array([spectrum.values, *spectrum.members("scale").values()])


def directly(direct, x, **settings):
    """The same from event weights."""
    return np.array([direct.spectrum(x, item, **settings).values for item in SEVEN])


def with_pineappl(path, table, bins, factors, **settings):
    """By scale and bin, from PineAPPL's own convolution of the exported grid."""
    generator = table.analysis.generator.model_copy(update=settings)
    theory = Calculation(
        table.order, table.analysis.model_copy(update={"generator": generator})
    ).theory

    def callback(density):
        at = functools.cache(lambda x, q2: density.table(np.array([x]), [q2**0.5])[0, 0])
        return lambda code, x, q2: at(x, q2)[PARTONS.index(code)]

    # PineAPPL itself makes the second beam's set from the first one's.
    grid = pineappl.grid.Grid.read(str(path))
    kinds = [grid.convolutions[0], *grid.convolutions[2:]]
    functions = [callback(theory.densities[leg]) for leg in (0, 2)[: len(kinds)]]
    values = grid.convolve(
        kinds, functions, lambda q2: float(theory.alpha_s(np.log(q2))), bin_indices=bins, xi=factors
    )
    return np.reshape(values, (len(bins), len(factors))).T


def choices(folder):
    for pions in PIONS:
        sets = {"pdf": str(folder / PROTON), "fragmentation": str(folder / pions)}
        yield pions, sets | {"fragmentation_hadrons": (211,)}


def main(folder):
    logging.disable(logging.WARNING)
    for preset, x in CASES:
        table = partonic.tabulate("nlo", preset, x, points=POINTS)
        direct = SamePoints(Generated("nlo", POINTS), table.analysis)
        for name, settings in [("its own sets", {}), *choices(folder)]:
            ratio = at_seven_scales(table, **settings) / directly(direct, x, **settings)
            print(f"{preset}, {table.variables[0]}, {name}: {np.abs(ratio - 1).max():.3%}")

    table = partonic.tabulate("nlo", "rhic", Variable(X_E.expression, [0.3, 0.6]), points=POINTS)
    with tempfile.TemporaryDirectory() as scratch:
        [path] = partonic.export_table(table, f"{scratch}/a.pineappl.lz4", per_bin=True).paths
        for name, settings in choices(folder):
            found = with_pineappl(path, table, [0], SEVEN, **settings)
            ratio = found / at_seven_scales(table, **settings)
            print(f"PineAPPL over the table, {name}: 1 ± {np.abs(ratio - 1).max():.1e}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
