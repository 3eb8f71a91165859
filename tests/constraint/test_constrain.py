"""`constrain` and `project` on small tables, against `compare` and closed forms."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import uproot
from scipy.linalg import block_diag
from typer import BadParameter
from typer.testing import CliRunner

import partonic
from partonic import Data, InputError, UpdateSettings, Variable
from partonic.cli.constrain_data import split_data
from partonic.cli.main import app
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble, load_ensemble
from partonic.sets.hadrons import hadron_keys
from partonic.sets.kkp import CHARGED_PIONS, kkp
from partonic.sets.qcd import PARTONS
from partonic.sets.writing import write_set

pytestmark = pytest.mark.usefixtures("shared_adaptation", "blank_pictures")

X = Variable("hadron_pt", [2, 2.5, 3, 4, 6])
POINTS = 10_000
IS_GLUON = np.array(PARTONS) == 21
Z, Q = np.linspace(0.05, 1, 30), np.geomspace(1.5, 40, 6)
TILT = np.array([1.1, 1.05, 0.95, 0.9])
NO_SCALES = UpdateSettings(scale_errors="none")


def written(folder, x, values, factors, combine, **further):
    central, *members = (Density.on_grid("", x, Q, values * item) for item in (1, *factors))
    write_set(folder, Ensemble("", central, tuple(members), combine, **further), "A toy")
    return str(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("constrain")


@pytest.fixture(scope="module")
def pions(folder):
    """Three pairs of members at 90%."""
    z = Z[:, None, None]
    shifts = (0.2 * ~IS_GLUON, 0.6 * (z - 0.4) * ~IS_GLUON, 0.5 * IS_GLUON)
    factors = [1 + sign * shift for shift in shifts for sign in (1, -1)]
    values, info = kkp("LO").table(Z, Q), hadron_keys(CHARGED_PIONS)
    return written(folder / "pions", Z, values, factors, "hessian", confidence=90, info=info)


@pytest.fixture(scope="module")
def proton(folder):
    """Thirty replicas, of which member 0 is not the mean."""
    x = np.geomspace(1e-5, 1, 40)
    values = load_ensemble(partonic.load_analysis("rhic").generator.pdf).central.table(x, Q)
    sizes = np.random.default_rng(1).normal(size=(30, 3))
    slope = np.log(x / 0.03)[:, None, None]
    factors = [np.exp((0.05 * a + 0.1 * b * slope) * IS_GLUON + 0.03 * c) for a, b, c in sizes]
    return written(folder / "proton", x, values, factors, "replicas")


@pytest.fixture(scope="module")
def table(folder, shared_adaptation):
    return partonic.tabulate("lo", "rhic", X, output=folder / "lo.table", points=POINTS)


@pytest.fixture(scope="module")
def prior(table, pions, proton):
    return partonic.compare(table, fragmentation=pions, pdf=proton).prediction


def data_like(spectrum, factors=TILT, relative=0.03):
    values = spectrum.values * factors
    covariance = {"total": np.diag((relative * values) ** 2).tolist()}
    return {"edges": spectrum.edges.tolist(), "values": values.tolist(), "covariance": covariance}


def of_one_file(data):
    covariance = data["covariance"] | {"statistical": data["covariance"]["total"]}
    return data | {"inputs": {"statistical": ["one file"]}, "covariance": covariance}


def chi2_of(residuals, covariance):
    return residuals @ np.linalg.solve(covariance, residuals)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("tolerance", [1, 4])
def test_the_written_set_gives_the_conditional_gaussian(
    folder, table, pions, proton, prior, tmp_path, tolerance
):
    data, path = data_like(prior), tmp_path / "data.json"
    path.write_text(json.dumps(data), encoding="utf-8-sig")
    arguments = "constrain", folder / "lo.table", f"{path},normalisation-error=0.1", "-o", tmp_path
    sets = "--fragmentation", pions, "--pdf", proton, "--update", "fragmentation"
    report = json.loads(run(*arguments, *sets, "--tolerance-squared", tolerance, "--json").stdout)

    own, residuals = prior.covariance["fragmentation"], data["values"] - prior.values
    rest = prior.covariance["total"] - own + data["covariance"]["total"]
    rest += 0.01 * np.outer(prior.values, prior.values)  # of the theory, and not of the data
    gain = own @ np.linalg.inv(own + tolerance * rest)
    after = partonic.compare(table, fragmentation=report["set"], pdf=proton).prediction
    np.testing.assert_allclose(after.values, prior.values + gain @ residuals, rtol=1e-7)
    np.testing.assert_allclose(after.covariance["fragmentation"], own - gain @ own, rtol=1e-5)
    assert report["ndf"] == 4
    assert report["chi2_before"] == pytest.approx(chi2_of(residuals, rest))
    assert report["chi2_after"] == pytest.approx(chi2_of(data["values"] - after.values, rest))
    compared = partonic.compare(
        table, Data(data, normalisation_error=0.1), fragmentation=pions, pdf=proton
    )
    assert report["chi2_compare"] == pytest.approx(compared.chi2)
    assert report["trusted"]
    assert json.loads((tmp_path / "report.json").read_text()) == report

    info = load_ensemble(report["set"]).info
    assert (info["ErrorType"], info["ErrorConfLevel"]) == ("hessian", pytest.approx(68.27, 1e-3))
    assert f"T^2 = {tolerance} at 68%" in info["SetDesc"]
    assert f"90%, where that is a rise of chi2 by {tolerance * 2.7055:.3g}" in info["SetDesc"]
    assert str(folder) not in info["SetDesc"]
    with pytest.raises(InputError, match="has already been updated with"):
        partonic.constrain([(table, data)], fragmentation=report["set"])

    # The first quark shifts scale all quarks alike, so the old errors have a closed form.
    with uproot.open(tmp_path / "densities.hist.root") as file:
        drawn = file["u_before"]
        expected = np.hypot(0.2, 0.6 * (drawn.axis().centers() - 0.4)) / 1.644854
        np.testing.assert_allclose(drawn.errors(), expected, rtol=2e-2)
    with uproot.open(tmp_path / "correlations.hist.root") as file:
        share = file["fragmentation_g"].values()[0]
    members = prior.members("fragmentation")
    by_gluon = (members["5"] - members["6"]) / 2 / 1.644854
    np.testing.assert_allclose(share, by_gluon / prior.errors("fragmentation"), rtol=1e-5)


def test_two_measurements_share_the_theory_errors(table, pions, proton, prior, folder, caplog):
    first, second = data_like(prior), data_like(prior, 1.2)
    copy = shutil.copy(folder / "lo.table", folder / "copy.table")
    pairs = [
        (table, Data(first, normalisation_error=0.1)),
        (copy, Data(second, normalisation_error=0.05)),
    ]
    residuals = np.append(first["values"], second["values"]) - np.tile(prior.values, 2)
    common = np.tile(prior.covariance["total"] - prior.covariance["fragmentation"], (2, 2))
    common += block_diag(first["covariance"]["total"], second["covariance"]["total"])
    shifts = block_diag(0.1 * prior.values, 0.05 * prior.values)
    options = {"fragmentation": pions, "pdf": proton}
    options["settings"] = UpdateSettings(update="fragmentation")
    apart = partonic.constrain(pairs, **options)
    assert apart.chi2_before == pytest.approx(chi2_of(residuals, common + shifts.T @ shifts))
    assert "--shared-error" in caplog.text
    shared, shift = partonic.constrain(pairs, shared_errors="normalisation", **options), sum(shifts)
    assert shared.chi2_before == pytest.approx(chi2_of(residuals, common + np.outer(shift, shift)))


def test_replicas_are_reweighted_into_a_hessian_set(table, proton, tmp_path):
    prior = partonic.compare(table, pdf=proton, scale_errors="none").prediction
    data = data_like(prior, 1.03, 0.15)
    result = partonic.constrain([(table, data)], tmp_path, pdf=proton, settings=NO_SCALES)
    rest = prior.covariance["statistical"] + prior.covariance["interpolation"]
    chi2 = [
        chi2_of(data["values"] - member, rest + data["covariance"]["total"])
        for member in prior.members("pdf").values()
    ]
    weights = np.exp(-np.array(chi2) / 2)
    assert result.summary()["effective_replicas"] == pytest.approx(
        sum(weights) ** 2 / sum(weights**2)
    )
    assert not result.cautions
    profiled = replace(NO_SCALES, method="profiling")
    expected = partonic.constrain([(table, data)], pdf=proton, settings=profiled).summary()
    for key in ("constrained_parameters", "penalty"):
        assert result.summary()[key] == pytest.approx(expected[key], abs=0.1)

    def gluon(density):
        return density.table(np.array([0.02]), [5.0])[0, 0, PARTONS.index(21)]

    old, new = [*map(gluon, load_ensemble(proton).members)], load_ensemble(str(result.set))
    error = np.linalg.norm([gluon(member) - gluon(new.central) for member in new.members])
    expected = np.average(old, weights=weights), np.sqrt(np.cov(old, aweights=weights))
    assert new.combine == "symmetric-hessian"
    assert (gluon(new.central), error) == pytest.approx(expected, rel=1e-6)
    band = result.band(21, 0.02, 5.0)
    assert (*band["after"], *band["after_error"]) == pytest.approx(expected)
    assert band["before"] == pytest.approx(np.mean(old))
    real = partonic.compare(table, pdf=result.set).prediction.values
    assert result.summary()["measurements"][0]["after"] == pytest.approx(real, rel=1e-7)


def test_photons_alone_tie_down_the_errors_of_the_pairs(table, pions, proton, prior):
    photons = partonic.tabulate("lo", "isolated-photon", Variable("photon_pt", [6, 9]), points=2000)
    alone = partonic.compare(photons, pdf=proton).prediction
    data = [data_like(alone, 1.1), data_like(prior)]
    options = {"fragmentation": pions, "pdf": proton}
    settings = UpdateSettings(update="fragmentation")
    result = partonic.constrain(
        zip((photons, table), data, strict=True), settings=settings, **options
    )

    def members(source):
        return np.hstack([[*item.members(source).values()] for item in (alone, prior)])

    central = np.append(alone.values, prior.values)
    own = [
        sum(item.covariance[source] for source in ("statistical", "interpolation"))
        + np.array(measured["covariance"]["total"])
        for item, measured in zip((alone, prior), data, strict=True)
    ]
    shifts = members("scale") - central
    covariance = block_diag(*own) + np.cov(members("pdf").T) + shifts.T @ shifts / 3
    residuals = np.append(data[0]["values"], data[1]["values"]) - central
    assert result.chi2_before == pytest.approx(chi2_of(residuals, covariance))


def test_too_few_replicas_are_reported_everywhere(folder, table, proton, prior, tmp_path):
    (tmp_path / "data.json").write_text(json.dumps(data_like(prior, 1.0, 0.003)))
    arguments = folder / "lo.table", tmp_path / "data.json", "--pdf", proton, "-o", tmp_path
    text = run("constrain", *arguments, "--scale-errors", "none", "--name", "mine").stdout
    assert "cannot be trusted" in text
    assert "--method profiling" in text
    assert "KKP-LO has no error members, so its uncertainty is left out" in text
    assert not json.loads((tmp_path / "report.json").read_text())["trusted"]
    assert "CAUTION: Only" in (tmp_path / "mine/mine.info").read_text()
    assert "The set has moved" not in text  # the data agree with it
    child = partonic.constrain([(table, data_like(prior))], pdf=tmp_path / "mine")
    assert child.cautions[0].startswith("mine comes from an update that could not be trusted")


def test_a_set_remembers_its_data_and_their_events(table, pions, proton, prior, tmp_path):
    first, second = (of_one_file(data_like(prior, factors)) for factors in (TILT, 1.0))
    new = partonic.constrain([(table, first)], tmp_path / "a", fragmentation=pions).set
    of_pdf = {"pdf": proton, "settings": UpdateSettings(update="pdf", method="profiling")}
    for data, options, message in (
        (Data(first, factor=1.01), {"independent": True}, "already been updated.*Start from"),
        (first, of_pdf, "already been updated.*original set in place of pions_updated"),
        (second, {}, "same events.*--independent"),
    ):
        with pytest.raises(InputError, match=message):
            partonic.constrain([(table, data)], fragmentation=new, **options)
    pdf = partonic.constrain(
        [(table, second)], tmp_path / "b", fragmentation=new, independent=True, **of_pdf
    ).set
    with pytest.raises(InputError, match="proton_updated has already been updated"):
        partonic.constrain([(table, first)], pdf=pdf)


def test_the_coupling_is_recorded_and_must_be_the_pdfs_own(table, pions, proton, prior):
    pairs, own = [(table, data_like(prior))], load_ensemble(proton).central.alpha_s
    result = partonic.constrain(pairs, pdf=proton, alpha_s=0.125)
    assert result.summary()["measurements"][0]["alpha_s"] == 0.125
    assert "alpha_s(MZ) = 0.125." in result.description
    assert f"Give --alpha-s {own:g}" in result.cautions[0]
    assert not partonic.constrain(pairs, fragmentation=pions, alpha_s=0.125).cautions


@pytest.mark.parametrize(
    ("role", "factors", "expected"),
    [
        ("fragmentation", 1.7, "far outside"),
        ("fragmentation", np.array([1.3, 0.7, 1.3, 0.7]), "does not describe the data"),
        ("fragmentation", np.array([1.0, 0.7, 0.3, 0.05]), "have become negative"),
        ("pdf", 1.8, "linear approximation fails"),
    ],
)
def test_cautions(table, pions, proton, role, factors, expected):
    sets = {role: {"pdf": proton, "fragmentation": pions}[role]}
    data = data_like(partonic.compare(table, **sets).prediction, factors, 0.01)
    settings = replace(NO_SCALES, method="profiling")
    assert expected in " ".join(
        partonic.constrain([(table, data)], settings=settings, **sets).cautions
    )


def test_bins_beyond_the_grid_are_a_caution(table, prior, tmp_path):
    z = np.linspace(0.3, 1, 20)
    info = hadron_keys(CHARGED_PIONS)
    short = written(
        tmp_path / "short", z, kkp("LO").table(z, Q), [1.2], "symmetric-hessian", info=info
    )
    result = partonic.constrain([(table, data_like(prior))], fragmentation=short)
    assert "beyond the grid of the fragmentation set" in " ".join(result.cautions)


def test_a_remainder_adds_the_missing_hadrons(table, pions):
    def of(*hadrons):
        changes = {"objects": {"hadron": {"pdg_ids": list(hadrons)}}}
        return replace(table, analysis=partonic.load_analysis(changes, base=table.analysis))

    both, kaons = of(211, -211, 321, -321), partonic.compare(of(321, -321)).prediction
    main = partonic.compare(table, fragmentation=pions).prediction
    data = data_like(main, 1.4)
    with pytest.raises(InputError, match=r"also counts \[-321, 321\].*--remainder KKP"):
        partonic.constrain([(both, data)], fragmentation=pions)
    wrong = UpdateSettings(remainder=Path(pions))
    with pytest.raises(InputError, match=r"--remainder pions describes .* lacks \[-321, 321\]"):
        partonic.constrain([(both, data)], fragmentation=pions, settings=wrong)
    settings = replace(NO_SCALES, remainder="KKP", remainder_error=0.4)
    result = partonic.constrain([(both, data)], fragmentation=pions, settings=settings)
    total = main.values + kaons.values
    of_table = main.covariance["statistical"] + main.covariance["interpolation"]
    covariance = of_table * np.outer(*[total / main.values] * 2) + data["covariance"]["total"]
    covariance += np.outer(*[0.4 * kaons.values] * 2)
    assert result.chi2_before == pytest.approx(chi2_of(data["values"] - total, covariance))
    assert "is pulled" not in " ".join(result.cautions)
    settings = replace(settings, tolerance_squared=1e6)  # which holds the set in place
    data = data_like(main, 1 + 3 * kaons.values / main.values, 0.001)
    strained = partonic.constrain([(both, data)], fragmentation=pions, settings=settings)
    assert "'remainder' is pulled" in " ".join(strained.cautions)
    assert "taken from KKP-LO, with an error of 40%" in result.description


@pytest.mark.parametrize("per_trigger", [False, True])
def test_a_projection_has_the_counting_errors_of_its_pairs(table, pions, per_trigger):
    pairs = partonic.compare(table, fragmentation=pions).prediction.values * 2 * 0.25
    if per_trigger:
        table = partonic.tabulate("lo", "rhic", X, points=POINTS, per_trigger=True)
    prior = partonic.compare(table, fragmentation=pions).prediction
    result = partonic.project(
        table, 2, efficiency=0.25, systematic=0.02, normalisation_error=0.1, fragmentation=pions
    )
    own, values = prior.covariance["fragmentation"], prior.values
    rest = np.diag(values**2 * (1 / pairs + 0.02**2)) + 0.01 * np.outer(values, values)
    expected = own - own @ np.linalg.solve(own + rest + prior.covariance["scale"], own)
    [found] = result.summary()["measurements"]
    assert found["after_error"] == pytest.approx(np.sqrt(expected.diagonal()), rel=1e-6)
    assert result.chi2_after == pytest.approx(0, abs=1e-12)


def test_a_projected_set_says_so(folder, table, pions, proton, prior, tmp_path):
    arguments = "project", folder / "lo.table", "--pdf", proton, "-o", tmp_path
    text = run(*arguments, "--luminosity", 0.02).stdout
    values = partonic.compare(table, pdf=proton).prediction.values
    assert 0 < sum(values < 500) < 4
    assert f"too few pairs: {sum(values < 500)}" in text
    assert (
        load_ensemble(str(tmp_path / "proton_projected")).info["SetDesc"].startswith("PROJECTION")
    )
    sets = {"pdf": tmp_path / "proton_projected", "fragmentation": pions}
    settings = UpdateSettings(update="fragmentation")
    result = partonic.constrain([(table, data_like(prior))], settings=settings, **sets)
    assert result.cautions[0].startswith("proton_projected rests on a projection")


def test_refusals(table, pions, proton, prior):
    data = data_like(prior)
    first, second = of_one_file(data), of_one_file(data_like(prior, 1.0))
    own = {"fragmentation": pions}
    for pairs, options, message in (
        ([(table, data), (table, Data(data, leave_out=[1]))], own, "the same data"),
        ([(table, data), (table, Data(data, factor=1.01))], own, "the same data"),
        ([(table, first), (table, second)], own, "from the same events"),
        ((table, data), own, "list of pairs"),
        ([(table, data)], {}, "none of the sets has error members"),
        ([(table, data)], {"fragmentation": "KKP"}, "KKP-LO has no error members"),
        ([(table, data)], own | {"pdf": proton}, "--update pdf or --update fragmentation"),
        ([(table, data)], own | {"settings": UpdateSettings(update="second-pdf")}, "no table"),
        ([(table, data)], own | {"settings": UpdateSettings(method="reweighting")}, "no replicas"),
        ([(table, data)], own | {"settings": UpdateSettings(remainder="KKP")}, "Leave out"),
        ([(table, data)], own | {"shared_errors": "luminosity"}, "cannot be shared"),
    ):
        with pytest.raises(InputError, match=message):
            partonic.constrain(pairs, **options)
    assert partonic.constrain([(table, first), (table, second)], independent=True, **own).ndf == 8
    with pytest.raises(InputError, match="would count twice"):
        partonic.project([table, table], 1, **own)
    for wrong in ({"luminosity": 0}, {"luminosity": 1e-9}, {"luminosity": 1, "systematic": 5}):
        with pytest.raises(InputError, match="luminosity|Write 5% as"):
            partonic.project(table, **wrong, **own)
    for wrong in ({"tolerance_squared": 0.5}, {"name": "../up"}, {"method": "fit"}):
        with pytest.raises(InputError):
            UpdateSettings(**wrong)


def test_options_of_one_data_file(tmp_path):
    text = "a,b.yaml,column=2,leave-out=1,3,correlation=sys,a=0.5,b=0,range=0.2,0.8,shape=yes"
    options = {"column": "2", "leave_out": (1, 3), "correlation": {"sys,a": 0.5, "b": 0}}
    assert split_data(text) == ("a,b.yaml", options | {"range": (0.2, 0.8), "shape": True})
    (odd := Path(tmp_path, "a,unit=b.json")).touch()
    assert split_data(str(odd)) == (str(odd), {})
    with pytest.raises(BadParameter, match="Did you mean 'column'"):
        split_data("a.yaml,colum=2")
    with pytest.raises(BadParameter, match="factor cannot be 'two'"):
        split_data("a.yaml,factor=two")
