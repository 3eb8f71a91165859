"""Checks that `partonic grid` and peers/whole_grid.cxx have done the same job."""

import sys
from itertools import combinations

import numpy as np
import uproot

import partonic

ROUNDING = 1e-9
# The error of a mean is the root of a difference, which is mere rounding in a cell of one event.
ROUNDING_OF_SPREAD = 1e-6


def check_same_grid(partonic_file, peer_file):
    """Exit with a message unless the cells, the views and the cut flow agree, with their errors."""
    grid = partonic.load_grid(partonic_file)
    with uproot.open(peer_file) as peer:
        for part in (_cells, _totals, _views, _cut_flow):
            for what, ours, theirs, *slack in part(grid, peer):
                if np.shape(ours) != np.shape(theirs):
                    sys.exit(f"{what}: partonic has {np.shape(ours)}, the peer {np.shape(theirs)}")
                same = np.isclose(ours, theirs, ROUNDING, *slack or [0], equal_nan=True)
                if not same.all():
                    first = np.argmin(same)
                    sys.exit(
                        f"{what}: {np.sum(~same)} of {same.size} differ. At {first}, partonic has "
                        f"{np.ravel(ours)[first]} and the peer {np.ravel(theirs)[first]}"
                    )


def _cells(grid, peer):
    cells = peer["cells"].arrays(library="np")
    yield "the cells' pairs", grid.sums.pairs.ravel(), cells["pairs"]
    yield "the cells", grid.cross_section.values().ravel(), cells["cross_section"]
    variances = grid.cross_section.variances().ravel()
    yield "the cells' variances", variances, cells["cross_section_err"] ** 2
    for name in grid.quantities:
        means = grid.mean(name)
        values, errors = means.values().ravel(), np.sqrt(means.variances().ravel())
        size = np.nanmax(np.abs(values))
        yield f"the means of {name}", values, cells[f"mean_{name}"], ROUNDING * size
        slack = ROUNDING_OF_SPREAD * size
        yield f"the errors of the means of {name}", errors, cells[f"err_mean_{name}"], slack


def _totals(grid, peer):
    outside, overall = (peer[name].arrays(library="np") for name in ("outside", "overall"))
    theirs = [outside[name][0] for name in ("pairs", "cross_section", "cross_section_err")]
    tally = grid.outside
    yield "the pairs outside the grid", [tally.count, tally.sum_weights, tally.error], theirs
    for index, name in enumerate(grid.targets):
        theirs = [overall[f"mean_{name}"][0], overall[f"err_mean_{name}"][0]]
        yield f"the mean {name} of all pairs", grid.sums.overall.mean(index), theirs


def _views(grid, peer):
    quantities = [*grid.analysis.observables, *grid.targets]
    for names in (*combinations(quantities, 1), *combinations(quantities, 2)):
        key = "_vs_".join(reversed(names))
        ours, theirs = grid.view(*names), peer[f"views/{key}"]
        for axis, other in zip(ours.axes, theirs.axes, strict=True):
            yield f"the edges of the view {key}", axis.edges, other.edges()
        yield f"the view {key}", ours.values(flow=True), theirs.values(flow=True)
        variances = ours.variances(flow=True), theirs.variances(flow=True)
        yield f"the variances of the view {key}", *variances
    for name in quantities:
        inside = peer[f"covariances/{name}"].values()[1:-1, 1:-1]
        yield f"the covariance of {name}", grid.spectrum(name).covariance["total"], inside


def _cut_flow(grid, peer):
    tallies = grid.cutflow.steps | {"pairs": grid.cutflow.pairs}
    counts, weights = peer["cutflow_counts"], peer["cutflow"]
    if (steps := list(weights.axis().labels())) != list(tallies):
        sys.exit(f"the cut flow: partonic has the steps {list(tallies)}, the peer {steps}")
    ours = [(tally.count, tally.sum_weights, tally.variance) for tally in tallies.values()]
    theirs = np.column_stack([counts.values(), weights.values(), weights.variances()])
    yield "the cut flow", ours, theirs
