"""Our files, read by ROOT itself."""

import os
import shutil
import subprocess
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
from builders import rhic, rows

import partonic

MACROS = Path(__file__).parents[2] / "macros"

pytestmark = pytest.mark.skipif(
    not shutil.which("root") and not os.environ.get("CI"), reason="ROOT is not installed"
)


def root(*arguments, folder):
    command = ["root", "-l", "-b", "-q", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)


def draw(events, friend, expression, folder):
    call = f'{MACROS}/draw_friend.C("{events}", "events", "{friend}", "{expression}")'
    return root(call, folder=folder)


def test_the_friend_lines_up_with_its_input(demo_results, tmp_path):
    sample = partonic.demo_sample()
    expression = "Pair_z * Particle_pt[Pair_photonIdx] / Particle_pt[Pair_hadronIdx]"
    result = draw(sample, demo_results.friends.paths[0], expression, tmp_path)
    assert "Warning" not in result.stderr
    count, weight, mean = map(float, result.stdout.split()[-5::2])
    pairs = partonic.select(sample, "rhic")
    z = ak.flatten(partonic.predict(sample, demo_results.model).z)
    assert count == len(pairs)
    assert weight == pytest.approx(ak.sum(pairs.weight), rel=1e-4)  # TTree::Draw fills floats
    expected = np.average(z * pairs.photon_pt / pairs.hadron_pt, weights=pairs.weight)
    assert mean == pytest.approx(expected, rel=1e-6)
    assert (tmp_path / "friend.pdf").exists()


def test_the_macro_refuses_another_files_friend(demo_results, toy_file, tmp_path):
    result = draw(toy_file, demo_results.friends.paths[0], "Pair_z", tmp_path)
    assert result.returncode != 0
    assert "was not made from" in result.stderr


def test_root_reads_the_views_and_the_cells(tmp_path):
    table = rows(4, event=[1, 1, 2, 2], weight=[100, -99, 50, -47])
    partonic.fill_grid(ak.Array(table), "rhic", tmp_path / "grid.root")
    code = """
        TFile f("grid.root");
        auto h = f.Get<TH1D>("views/photon_pt");
        auto m = f.Get<TH2D>("views/z_vs_photon_pt");
        auto cells = f.Get<TTree>("cells");
        cells->Draw("cross_section:mean_z", "pairs > 0", "goff");
        printf("%g %g %g %g %g %g", h->GetBinContent(h->FindBin(8.5)), pow(h->GetBinError(4), 2),
            m->GetBinContent(m->FindBin(8.5, 0.51)), h->GetMean(),
            *cells->GetV1(), *cells->GetV2());
    """
    result = root("-e", " ".join(code.split()), folder=tmp_path)
    assert result.stdout.split() == ["4", "10", "4", "8.5", "4", "0.5"]


def test_leaf_lists_and_short_branches(tmp_path):
    code = """
        TFile f("a.root", "recreate"); TTree t("t", "");
        float photon[] = {8, 0, 0}, hadron[] = {3, 0, 3}; double late = 2;
        t.Branch("ph", photon, "pt/F:eta:phi"); t.Branch("h", hadron, "pt/F:eta:phi");
        t.Fill(); t.Branch("late", &late); t.Fill(); t.Write();
    """
    root("-e", " ".join(code.split()), folder=tmp_path)
    branches = {
        f"{ours}_{field}": f"{theirs}.{field}"
        for ours, theirs in (("photon", "ph"), ("hadron", "h"))
        for field in ("pt", "eta", "phi")
    }
    pairs = partonic.select(tmp_path / "a.root", rhic(input={"branches": branches}))
    assert pairs.hadron_pt.tolist() == [3, 3]
    with pytest.raises(partonic.InputError, match="'late' has 1 entries, but its tree has 2"):
        partonic.select(
            tmp_path / "a.root", rhic(input={"branches": branches | {"weight": "late"}})
        )
