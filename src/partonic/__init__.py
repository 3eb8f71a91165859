"""Parton momentum fractions from photon + hadron events."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from partonic.analysis.description import Analysis as Analysis
    from partonic.analysis.loading import load_analysis as load_analysis
    from partonic.errors import InputError as InputError
    from partonic.evaluation.result import Evaluation as Evaluation
    from partonic.generate.source import Generated as Generated
    from partonic.generative.settings import LearnSettings as LearnSettings
    from partonic.grid.result import Grid as Grid
    from partonic.grid.storage import load_grid as load_grid
    from partonic.grid.storage import save_grid as save_grid
    from partonic.pipeline.drawing import load_generative as load_generative
    from partonic.pipeline.drawing import sample as sample
    from partonic.pipeline.drawing import write_quantiles as write_quantiles
    from partonic.pipeline.drawing import write_sample as write_sample
    from partonic.pipeline.evaluating import evaluate as evaluate
    from partonic.pipeline.exporting import export_model as export_model
    from partonic.pipeline.fitting import fit as fit
    from partonic.pipeline.generating import generate_events as generate_events
    from partonic.pipeline.gridding import fill_grid as fill_grid
    from partonic.pipeline.histogramming import fill_histogram as fill_histogram
    from partonic.pipeline.initialising import init_analysis as init_analysis
    from partonic.pipeline.learning import learn_difference as learn_difference
    from partonic.pipeline.learning import learn_events as learn_events
    from partonic.pipeline.learning import learn_unfolding as learn_unfolding
    from partonic.pipeline.plotting import map_figure as map_figure
    from partonic.pipeline.plotting import response_figure as response_figure
    from partonic.pipeline.plotting import spectrum_figure as spectrum_figure
    from partonic.pipeline.predicting import predict as predict
    from partonic.pipeline.predicting import write_predictions as write_predictions
    from partonic.pipeline.running import demo as demo
    from partonic.pipeline.running import demo_sample as demo_sample
    from partonic.pipeline.running import run as run
    from partonic.pipeline.selecting import select as select
    from partonic.pipeline.studying import run_study as run_study
    from partonic.plots.comparison import plot_comparison as plot_comparison
    from partonic.plots.learned import plot_learned_correlations as plot_learned_correlations
    from partonic.plots.learned import plot_learned_posteriors as plot_learned_posteriors
    from partonic.plots.learned import plot_learned_spectra as plot_learned_spectra
    from partonic.plots.maps import draw_map as draw_map
    from partonic.plots.numbers import figure_numbers as figure_numbers
    from partonic.plots.numbers import save_figure as save_figure
    from partonic.plots.overlay import draw_ratios as draw_ratios
    from partonic.plots.overlay import draw_spectra as draw_spectra
    from partonic.plots.pulls import plot_pulls as plot_pulls
    from partonic.plots.resolution import plot_resolution as plot_resolution
    from partonic.plots.response import draw_response as draw_response
    from partonic.plots.response import plot_response as plot_response
    from partonic.plots.spectra import plot_spectra as plot_spectra
    from partonic.plots.style import style as style
    from partonic.plots.variables import Variable as Variable
    from partonic.reconstruct.correction import Correction as Correction
    from partonic.reconstruct.formulas import Formulas as Formulas
    from partonic.reconstruct.kernel import Kernel as Kernel
    from partonic.reconstruct.linear import Linear as Linear
    from partonic.reconstruct.mlp import MLP as MLP
    from partonic.reconstruct.model import Model as Model
    from partonic.reconstruct.model import load_model as load_model
    from partonic.reconstruct.model import save_model as save_model
    from partonic.reconstruct.plugged import Plugged as Plugged
    from partonic.runner import Runner as Runner

# Imported on first use, so that a command loads only the libraries it needs.
_NAMES = {
    "analysis.description": ["Analysis"],
    "analysis.loading": ["load_analysis"],
    "errors": ["InputError"],
    "evaluation.result": ["Evaluation"],
    "generate.source": ["Generated"],
    "generative.settings": ["LearnSettings"],
    "grid.result": ["Grid"],
    "grid.storage": ["load_grid", "save_grid"],
    "pipeline.drawing": ["load_generative", "sample", "write_quantiles", "write_sample"],
    "pipeline.evaluating": ["evaluate"],
    "pipeline.exporting": ["export_model"],
    "pipeline.fitting": ["fit"],
    "pipeline.generating": ["generate_events"],
    "pipeline.gridding": ["fill_grid"],
    "pipeline.histogramming": ["fill_histogram"],
    "pipeline.initialising": ["init_analysis"],
    "pipeline.learning": ["learn_difference", "learn_events", "learn_unfolding"],
    "pipeline.plotting": ["map_figure", "response_figure", "spectrum_figure"],
    "pipeline.predicting": ["predict", "write_predictions"],
    "pipeline.running": ["demo", "demo_sample", "run"],
    "pipeline.selecting": ["select"],
    "pipeline.studying": ["run_study"],
    "plots.comparison": ["plot_comparison"],
    "plots.learned": [
        "plot_learned_correlations",
        "plot_learned_posteriors",
        "plot_learned_spectra",
    ],
    "plots.maps": ["draw_map"],
    "plots.numbers": ["figure_numbers", "save_figure"],
    "plots.overlay": ["draw_ratios", "draw_spectra"],
    "plots.pulls": ["plot_pulls"],
    "plots.resolution": ["plot_resolution"],
    "plots.response": ["draw_response", "plot_response"],
    "plots.spectra": ["plot_spectra"],
    "plots.style": ["style"],
    "plots.variables": ["Variable"],
    "reconstruct.correction": ["Correction"],
    "reconstruct.formulas": ["Formulas"],
    "reconstruct.kernel": ["Kernel"],
    "reconstruct.linear": ["Linear"],
    "reconstruct.mlp": ["MLP"],
    "reconstruct.plugged": ["Plugged"],
    "reconstruct.model": ["Model", "load_model", "save_model"],
    "runner": ["Runner"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
