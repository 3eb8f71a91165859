"""Saved pictures are those of matplotlib's own `savefig`."""

import io

import matplotlib.image
import numpy as np
import pytest
from matplotlib.figure import Figure

import partonic


def awkward_axes(layout):
    figure = Figure((6, 4), layout=layout)
    backwards, narrow, gridded, bare = figure.subplots(2, 2).flat
    backwards.plot([1, 2], [3, 500])
    backwards.set(xlim=(2.1, 0.9), yscale="log", xlabel="x", title="Backwards")
    backwards.twinx().plot([1, 2], [-1, 1])
    narrow.set(xscale="log", xlim=(2, 7))  # whose minor ticks have labels
    narrow.yaxis.get_minor_ticks(5)[3].tick1line.set_color("red")
    gridded.xaxis.grid(which="minor")
    gridded.tick_params(which="minor", color="blue", right=False)
    bare.set_axis_off()
    return figure


def pixels(figure):
    figure.savefig(picture := io.BytesIO(), format="png")
    return matplotlib.image.imread(io.BytesIO(picture.getvalue()))


@pytest.mark.parametrize("layout", ["constrained", None])
def test_pictures_are_those_of_savefig_and_the_figure_stays_as_it_was(tmp_path, layout):
    with partonic.style():
        ours, plain = awkward_axes(layout), awkward_axes(layout)
        canvas = ours.canvas
        partonic.save_figure(ours, tmp_path / "a.png")
        np.testing.assert_array_equal(matplotlib.image.imread(tmp_path / "a.png"), pixels(plain))
        assert (ours.canvas, ours.dpi) == (canvas, plain.dpi)
        for figure in (ours, plain):
            figure.axes[0].set_xlim(0, 30)
        np.testing.assert_array_equal(pixels(ours), pixels(plain))
