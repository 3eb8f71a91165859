"""t t̄ → six quarks, with the flow and with the GAN with and without MMD.

python examples/generative/samples/top_pairs.py FOLDER
python examples/generative/top_pairs.py FOLDER
"""

import sys
from functools import partial
from pathlib import Path

import uproot
from studies import COLOURS, ratio_panels, style, trained

import partonic

MODELS = {
    "flow": partonic.LearnSettings(),
    "gan": partonic.LearnSettings(method="gan"),
    "gan_without_mmd": partonic.LearnSettings(method="gan", mmd=0),
}
PEAKS = ("Wp_mass", "Wm_mass", "top_mass", "antitop_mass")
SHOWN = {"Wp_mass": "$m_{W^+}$", "top_mass": "$m_t$", "b_pt": r"$p_\mathrm{T}^b$"}


def main(folder: Path) -> None:
    for name, settings in MODELS.items():
        learn = partial(
            partonic.learn_events,
            folder / "ttbar.root",
            particles="b:4.8,q1,q2,bbar:4.8,q3,q4",
            resonances="Wp=q1+q2,Wm=q3+q4,top=b+Wp,antitop=bbar+Wm",
            settings=settings,
        )
        report = trained(folder / f"ttbar_{name}.json", learn)
        print(f"{name}: AUC {report['auc']:.3f}, triangular distance {report['triangular']:.2g}")
        for peak in PEAKS:
            median, width = (report["spectra"][peak][key] for key in ("median", "width"))
            print(
                f"  {peak}: at {median['model']:.2f} ({median['truth']:.2f}) GeV, "
                f"{width['model']:.2f} ({width['truth']:.2f}) GeV wide"
            )
    with style():
        draw(folder).savefig(folder / "top_pairs.png", dpi=80)


def draw(folder: Path):
    figure, grid = ratio_panels(len(SHOWN))
    for (upper, lower), (observable, symbol) in zip(grid, SHOWN.items(), strict=True):
        for colour, name in zip(COLOURS[1:], MODELS, strict=False):
            with uproot.open(folder / f"ttbar_{name}_report/spectra.hist.root") as file:
                truth, edges = file[f"{observable}_held_out"].to_numpy()
                model = file[f"{observable}_model"].values()
            look = {"baseline": None, "color": colour, "linewidth": 1.4}
            upper.stairs(model, edges, label=name.replace("_", " "), **look)
            lower.stairs(model / truth.clip(1e-12), edges, **look)
        upper.stairs(truth, edges, fill=True, color="0.85", label="held out", zorder=0)
        upper.set(ylabel="Share per GeV", xlim=edges[[0, -1]])
        lower.set(xlabel=f"{symbol} [GeV]", ylabel="Ratio", ylim=(0.5, 1.5))
    upper.set_yscale("log")
    upper.legend(loc="upper right")
    return figure


if __name__ == "__main__":
    main(Path(sys.argv[1]))
