import math

import numpy as np
import pytest
from event_files import born, cartesian, needs_root, photons, run_root, total, write_trees

import partonic
from partonic import InputError
from partonic.pipeline.init import init_analysis

IDS, WEIGHTS = [1, 1, 2, 2], [100.0, -99.0, 50.0, -47.0]


@pytest.fixture
def write(tmp_path):
    def write(name, ids, weights, part="R", pt=8.0, tree="t3", **more):
        n = len(ids)
        momenta = np.array(
            [[cartesian(*row[:3]) for row in born(value)] for value in np.broadcast_to(pt, n)]
        ).reshape(n, 2, 4)
        columns = dict(
            zip(("px", "py", "pz", "E"), momenta.transpose(2, 0, 1).tolist(), strict=True)
        )
        columns |= {"id": ids, "kf": [[22, 21]] * n, "weight2": weights, "weight": [7.0] * n}
        columns |= {"x1": [0.1] * n, "x2": [0.2] * n, "part": list((part * n)[:n])}
        return write_trees(tmp_path / name, **{tree: columns | more})

    return write


def mean_and_error(sums, trials):
    first, second = sum(sums) / trials, sum(s * s for s in sums) / trials
    return first, math.sqrt((second - first**2) / (trials - 1))


@pytest.mark.parametrize("chunk_size", [None, 1, 3])
@pytest.mark.parametrize(("tree", "part"), [("t3", "RS"), ("BHSntuples", "R")])
def test_the_error_is_that_of_a_mean_over_trials(write, chunk_size, tree, part):
    runner = partonic.Runner(chunk_size=chunk_size)
    path = write("a.root", IDS, WEIGHTS, part, tree=tree)
    assert total(path, photons(), runner=runner) == pytest.approx((2, 1))
    path = write("b.root", IDS, WEIGHTS, part, tree=tree, ncount=[3, 3, 5, 5])
    assert total(path, photons(), runner=runner) == pytest.approx((0.5, 0.378), abs=1e-4)


def test_trials_count_before_cuts_and_in_every_bin(write):
    path = write("a.root", [1, 2, 3, 4], [3.0, 5.0, 4.0, 9.0], "B", pt=[5.5, 5.5, 8.5, 1.0])
    grid = partonic.fill_grid(path, photons())
    plotted = partonic.fill_histogram(path, photons(), "photon_pt").to_hist()
    for histogram in (grid.view("photon_pt"), grid.cross_section.project("photon_pt"), plotted):
        for index, sums in ((0, [3, 5]), (3, [4])):
            found = histogram.values()[index], math.sqrt(histogram.variances()[index])
            assert found == pytest.approx(mean_and_error(sums, 4))
    assert "4 trials of part B" in grid.summary()["normalisation"]


def test_the_spectra_of_an_evaluation_count_trials_too(write, tmp_path):
    weights = np.linspace(1, 2, 200)
    path = write("a.root", range(200), weights, "B", pt=np.linspace(5.1, 5.9, 200))
    results = partonic.run(path, photons(), tmp_path / "out", method="leading-order")
    for evaluation in (results.evaluation, partonic.evaluate(path, results.model)):
        spectrum = evaluation.spectrum("photon_pt")
        found = spectrum.values()[0], math.sqrt(spectrum.variances()[0])
        assert found == pytest.approx(mean_and_error(weights, 200))


def test_files_of_one_part_pool_and_parts_add(write, tmp_path):
    files = [
        write("r1.root", IDS, WEIGHTS),
        write("r2.root", [2, 2, 3, 4], [9.0, -3.0, 1.0, 2.0]),
        write("b.root", [1, 2], [10.0, 14.0], "B"),
    ]
    real, first = mean_and_error([1, 3, 6, 1, 2], 5), mean_and_error([10, 14], 2)
    expected = real[0] + first[0], math.hypot(real[1], first[1])
    assert total(files, photons()) == pytest.approx(expected)
    assert total([files[0], files[2], files[1]], photons()) == pytest.approx(expected)
    grids = [tmp_path / f"grid_{path.name}" for path in files]
    for path, grid in zip(files, grids, strict=True):
        partonic.fill_grid(path, photons(), grid)
    assert total(grids, photons()) == pytest.approx(expected)
    assert total([grids[0], grids[2], grids[1]], photons()) == pytest.approx(expected)
    born_and_real = partonic.load_grid(grids[0]) + partonic.load_grid(grids[2])
    with pytest.raises(InputError, match="each part first"):
        born_and_real + partonic.load_grid(grids[1])


def test_parts_in_one_file(write):
    mixed = write("mixed.root", [1, 2, 3, 4], [1.0, 2.0, 3.0, 6.0], "BV")
    assert total(mixed, photons()) == pytest.approx(mean_and_error([1, 2, 3, 6], 4))
    with pytest.raises(InputError, match="overlap"):
        total([mixed, write("b.root", [1, 2], [1.0, 2.0], "B")], photons())
    with pytest.raises(InputError, match="as hadd leaves them"):
        total(write("merged.root", [1, 2, 1, 2], [1.0] * 4, "BBVV"), photons())


def test_what_would_be_wrong_is_refused(write):
    path = write("a.root", IDS, WEIGHTS)
    with pytest.raises(InputError, match="no hadrons"):
        total(path, "rhic")
    with pytest.raises(InputError, match="normalised by rows"):
        total(path, photons(branches={"weight": "weight"}))


def test_init_finds_the_photon(write, tmp_path):
    path = write("a.root", IDS, WEIGHTS)
    assert total(path, init_analysis(path, tmp_path / "a.toml").path) == pytest.approx((2, 1))


@needs_root
def test_a_tree_with_the_leaves_that_sherpa_declares(tmp_path):
    run_root(
        tmp_path,
        """TFile file("a.root", "RECREATE"); TTree t("t3", "");
        int id, n = 2, kf[] = {22, 21}; double w, x = 0.1; char part[2] = "R";
        float px[] = {8, -8}, py[] = {0, 0}, pz[] = {1, 2};
        t.Branch("id", &id, "id/I"); t.Branch("nparticle", &n, "nparticle/I");
        t.Branch("px", px, "px[nparticle]/F"); t.Branch("py", py, "py[nparticle]/F");
        t.Branch("pz", pz, "pz[nparticle]/F"); t.Branch("kf", kf, "kf[nparticle]/I");
        t.Branch("weight2", &w, "weight2/D"); t.Branch("part", part, "part[2]/C");
        t.Branch("x1", &x, "x1/D"); t.Branch("x2", &x, "x2/D");
        TFile other("empty.root", "RECREATE"); t.CloneTree(0)->Write(); file.cd();
        double weights[] = {100, -99, 50, -47};
        for (int i = 0; i < 4; ++i) { id = i / 2; w = weights[i]; part[0] = "RS"[i % 2]; t.Fill(); }
        t.Write();""",
    )
    assert total(f"{tmp_path}/*.root", photons()) == pytest.approx((2, 1))


def test_a_given_cross_section_keeps_the_parts_in_proportion(write, tmp_path):
    files = [
        write("b.root", np.arange(20), [100.0] * 20, "B"),
        write("v.root", [1], [50.0], "V", 6.0),
    ]
    analysis = photons(cross_section=300)
    assert partonic.select(files, analysis).weight.tolist() == pytest.approx([10] * 20 + [100])
    grids = [tmp_path / f"grid_{path.name}" for path in files]
    for path, grid in zip(files, grids, strict=True):
        partonic.fill_grid(path, analysis, grid)
    spectrum = partonic.fill_grid(grids, analysis).view("photon_pt").values()
    assert spectrum[spectrum != 0] == pytest.approx([100, 200])
    with pytest.raises(InputError, match="as hadd leaves them"):
        total(write("merged.root", [1, 2, 1, 2], [1.0] * 4, "BBVV"), analysis)
