"""Data in every format, against spectra whose integrals are known in closed form."""

import gzip
import json
import logging
import sys
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

import partonic
from partonic import Data, InputError, Variable
from partonic.theory.agreement import agreement_of, chi_square
from partonic.theory.data import match_data

PHOTON = partonic.load_analysis("isolated-photon")
EDGES = np.array([5.0, 6, 7, 8, 10, 12, 15])
BINS = list(pairwise(EDGES))
INTEGRALS = 1e6 / 4 * (EDGES[:-1] ** -4 - EDGES[1:] ** -4)  # of 10⁶ / pT⁵
HEIGHTS = INTEGRALS / np.diff(EDGES)


def table(analysis=PHOTON, variables=(("photon_pt", EDGES),), triggers=None):
    """All that matching asks of a table."""
    axes = [Variable(text, list(edges)).axis(analysis) for text, edges in variables]
    return SimpleNamespace(
        analysis=analysis, axes=axes, triggers=triggers, conditions=(), model="a"
    )


def spectrum(values=INTEGRALS, edges=EDGES, relative=0.1, **further):
    total = np.diag(np.square(relative * np.ravel(values)))
    document = {"edges": edges, "values": values, "covariance": {"total": total}} | further
    return json.loads(json.dumps(document, default=np.ndarray.tolist))


@pytest.fixture
def published(tmp_path):
    def write(
        values=HEIGHTS,
        bins=BINS,
        name="D(SIG)/DPT",
        unit="PB/GEV",
        errors=None,
        x="PT",
        qualifiers=(),
    ):
        errors = errors or [{"symerror": "10%", "label": "stat"}]
        rows = [{"value": v if v == "-" else float(v), "errors": errors} for v in values]
        keys = ("low", "high") if len(bins[0]) == 2 else ("value",)
        cells = [dict(zip(keys, map(float, item), strict=True)) for item in bins]
        header = {"name": name} | ({"units": unit} if unit else {})
        document = {
            "independent_variables": [{"header": {"name": x}, "values": cells}],
            "dependent_variables": [
                {"header": header, "qualifiers": [*qualifiers], "values": rows}
            ],
        }
        (tmp_path / "table.yaml").write_text(yaml.safe_dump(document))
        return tmp_path / "table.yaml"

    return write


CENTRES = (EDGES[:-1] + EDGES[1:]) / 2
INVARIANT = r"$Ed^{3}\sigma/dp^{3}$ (mb GeV$^{-2}$ c$^{3}$)"


@pytest.mark.parametrize(
    ("values", "name", "unit", "options"),
    [
        (HEIGHTS, "D(SIG)/DPT", "PB/GEV", {}),
        (HEIGHTS * 1e3, r"d$\sigma$/d$p_\mathrm{T}$ [fb/GeV]", "", {}),
        (HEIGHTS / 1e6, "D(SIG)/DPT", r"$\mu$b/GeV", {}),
        (INTEGRALS / 1e3, "SIG", "", {"quantity": "integral", "unit": "nb"}),
        (HEIGHTS * 10, "D(SIG)/DPT", "PB/GEV", {"factor": 0.1}),
        (HEIGHTS / 0.7, "D2(SIG)/DPT/DYRAP", "PB/GEV", {"quantity": "per-rapidity"}),
        (HEIGHTS / (2 * np.pi * CENTRES * 0.7) / 1e9, INVARIANT, "", {}),
        (CENTRES**-6 / (2 * np.pi * 0.7) / 1e3, INVARIANT, "", {"at_centres": True}),
        (1e6 * CENTRES**-5, "D(SIG)/DPT", "PB/GEV", {"at_centres": True}),
    ],
)
def test_every_quantity_becomes_the_bins_integrals(published, values, name, unit, options):
    matched = match_data(Data(published(values, name=name, unit=unit), **options), table())
    np.testing.assert_allclose(matched.values, INTEGRALS, rtol=1e-9)
    np.testing.assert_allclose(matched.additive["statistical"], np.diag(INTEGRALS**2) / 100)


def test_points_without_bins_are_set_in_the_tables(published):
    places = 0.6 * EDGES[:-1] + 0.4 * EDGES[1:]
    path = published(1e6 * places**-5, places[:, None])
    with pytest.raises(InputError, match="--at-centres"):
        match_data(path, table())
    np.testing.assert_allclose(match_data(Data(path, at_centres=True), table()).values, INTEGRALS)


def test_both_sides_of_a_window_count_as_rapidity(published):
    window = {"extends": "isolated-photon", "objects": {"photon": {"abs_eta": [0.6, 1.37]}}}
    data = Data(published(HEIGHTS / 1.54, name="X"), quantity="per-rapidity")
    matched = match_data(data, table(partonic.load_analysis(window)))
    np.testing.assert_allclose(matched.values, INTEGRALS)


@pytest.mark.parametrize(
    ("name", "unit", "cure"),
    [
        ("$dN/x_E$", "", "--quantity"),
        (r"d\sigma/dp_T d\eta", "pb/GeV", "--quantity"),
        ("D2(SIG)/DPT/DYRAP", "PB/GEV", "--quantity"),
        (r"10^3 d\sigma/dp_T", "pb/GeV", "--quantity"),
        ("D(SIG)/DPT", "", "--unit"),
        ("D(SIG)/DPT", "pb/TeV", "--unit"),
        ("D(SIG)/DPT", "10^-3 pb/GeV", "--unit"),
    ],
)
def test_a_heading_that_leaves_doubt_is_not_guessed(published, name, unit, cure):
    with pytest.raises(InputError, match=f"table.yaml: .*{cure}"):
        match_data(published(name=name, unit=unit), table())


def errors_of(published, errors, **options):
    path = published([100, 200], BINS[:2], errors=errors)
    matched = match_data(Data(path, **options), table())
    return matched.covariances(matched.values)


def test_errors_in_every_spelling(published):
    errors = [
        {"symerror": "1e1", "label": "stat"},
        {"asymerror": {"plus": "-3%", "minus": "5%"}, "label": "sys,scale"},
        {"asymerror": {"plus": 6, "minus": ""}, "label": "sys,uncorrelated"},
        {"symerror": 2, "label": "syserrlo"},
        {"symerror": 4, "label": "syserrhi"},
        {"symerror": 1, "label": "sysZeeStat"},
    ]
    expected = {
        "statistical": 100 * np.eye(2),
        "sys,scale": np.outer([4, 8], [4, 8]),
        "sys,uncorrelated": 9 * np.eye(2),
        "syserr": np.full((2, 2), 9),
        "sysZeeStat": np.ones((2, 2)),
    }
    np.testing.assert_equal(dict(errors_of(published, errors)), expected)
    changed = errors_of(published, errors, correlation={"syserr*": 0.5})
    np.testing.assert_equal(dict(changed), expected | {"syserr": [[9, 4.5], [4.5, 9]]})
    with pytest.raises(InputError, match="no error 'syser'.*syserr"):
        errors_of(published, errors, correlation={"syser": 0})


@pytest.mark.parametrize(
    "errors",
    [
        {"stat": 3, "total": 5},
        {"stat": 3, "sys": 4, "Total": 5},
        {"stat": 3, "sys,total": 4},
        {"stat": 3, "sys": 4, "stat+sys": 5},
        {"stat": 3, "sys": 4, r"stat $\oplus$ syst.": 5},
        {"staterr": 3, "sysScale": 2, "sysTotal": 4},
        {"stat": 3, "sys,JES a": 1, "sys,JES total": 2.4, "sys,id": 3.2},
        {"stat": 3, "sys": 4, "sys,a": 2.4, "sys,b": 3.2},
        {"sys": 4, "total": 5},
        {"stat": 3, "sys,a": 2, "sys,total": 4, "total": 5},
    ],
)
def test_a_total_beside_its_parts_counts_once(published, errors):
    listed = [{"symerror": size, "label": label} for label, size in errors.items()]
    np.testing.assert_allclose(sum(errors_of(published, listed).values()), [[25, 16], [16, 25]])


def labelled(published, errors, **options):
    """The variance of a bin, and the covariance of two."""
    listed = [{"symerror": size, "label": label} for label, size in errors.items()]
    return sum(errors_of(published, listed, **options).values())[0].tolist()


@pytest.mark.parametrize(
    "label", ["total uncertainty", "Total error", "tot. err", "uncertainty", "stat+sys", "fit"]
)
def test_a_lone_error_is_independent(published, label, caplog):
    assert labelled(published, {label: 5}) == [25, 0]
    assert not caplog.text


@pytest.mark.parametrize(
    ("errors", "expected", "warning"),
    [
        ({"stat": 3, "total sys (excl. lumi)": 4, "lumi": 3}, [34, 25], ""),
        ({"stat": 3, "total sys (incl. lumi)": 5, "lumi": 3}, [34, 25], ""),
        ({"stat": 3, "sys,total": 4, "sys,lumi": 3}, [34, 25], "taken to leave out"),
        ({"stat": 3, "sys,a": 4, "sys,lumi": 3, "sys,total": 5}, [34, 25], ""),
        ({"stat": 3, "sys": 4, "lumi": 3, "total": 5}, [34, 25], ""),
        ({"stat": 3, "sys": 4, "lumi": 12, "total": 13}, [169, 160], ""),
        ({"stat": 3, "sys": 4, "lumi": 12, "stat+sys+lumi": 13}, [169, 160], ""),
        ({"total": 5, "lumi": 3}, [25, 9], "taken to include"),
        ({"uncertainty": 4, "lumi": 3}, [25, 9], ""),
        ({"stat": 3, "sys,final-state radiation": 4}, [25, 16], ""),
        ({"stat": 3, "sys,MC stat": 4}, [25, 0], ""),
        ({"stat": 3, "sys,total uncorrelated": 4, "sys,total correlated": 4}, [41, 16], ""),
        ({"stat": 3, "sys,total": 5, "sys,uncor": 4, "sys,cor": 3}, [34, 9], ""),
        ({"stat": 3, "sys": 4, "total": 4}, [25, 16], "smaller than its parts"),
        ({"sys": 4}, [16, 16], "no error that is independent"),
    ],
)
def test_what_labels_mean_together(published, errors, expected, warning, caplog):
    assert labelled(published, errors) == pytest.approx(expected)
    assert warning in caplog.text if warning else not caplog.text


def test_only_a_normalisation_ignores_the_default_correlation(published):
    errors = {"stat": 1, "sys,normalised bkg shape": 2, "sys (excl. lumi)": 3, "normalization": 4}
    assert labelled(published, errors, correlation=0) == [30, 16]


def test_an_uncorrelated_systematic_error_multiplies_the_theory(published):
    path = published(errors=[{"symerror": "10%", "label": "sys,uncor"}])
    found = match_data(path, table()).covariance(2 * INTEGRALS)
    np.testing.assert_allclose(found, np.diag((0.2 * INTEGRALS) ** 2))


def test_a_table_without_errors_is_refused(published):
    with pytest.raises(InputError, match="has no errors"):
        match_data(published(errors=[{"symerror": 0}]), table())


@pytest.mark.parametrize(
    ("name", "value", "units", "factor"),
    [
        ("SQRT(S)", "{}", "GeV", 1),
        ("SQRT(S)", "{}", "TeV", 1e-3),
        ("SQRT(S)", "{} GeV", None, 1),
        ("SQRT(S)/NUCLEON", "{}", "GEV", 1),
        (r"$\sqrt{s_{NN}}$ [TeV]", "{}", None, 1e-3),
        ("RE", r"2 jets, $\sqrt{{s}} = {}$ GeV, $|y|<1$", None, 1),
    ],
)
def test_the_energy_in_every_spelling(published, name, value, units, factor):
    def read(energy):
        qualifier = {"name": name, "value": value.format(energy * factor), "units": units}
        return match_data(published(qualifiers=[qualifier]), table())

    np.testing.assert_allclose(read(500).values, INTEGRALS)
    with pytest.raises(InputError, match="taken at 200 GeV"):
        read(200)


@pytest.mark.parametrize(
    ("reaction", "beams"),
    [
        ("P P --> GAMMA X", "p p"),
        ("PBAR P --> GAMMA X", "p pbar"),
        ("AU AU --> GAMMA X", "Au Au"),
        ("DEUT AU197 --> GAMMA X", "d Au"),
        ("E+ P --> E+ GAMMA X", "e+ p"),
        ("PI- P --> GAMMA X", None),
        (r"$p+p\rightarrow p+\bar{p}+X$", "p p"),
        (r"$p\bar{p} \to \gamma X$", "p pbar"),
        ("0-10% Au+Au", "Au Au"),
        ("pPb", "p Pb"),
    ],
)
def test_the_reaction_must_have_the_tables_beams(published, reaction, beams):
    path = published(qualifiers=[{"name": "RE", "value": reaction}])
    for ours in {"p p", "p pbar", "Au Au", beams or "p p"}:
        particles = {"particles": tuple(ours.split())}
        theory = table(
            PHOTON.model_copy(update={"beams": PHOTON.beams.model_copy(update=particles)})
        )
        if ours != beams:
            with pytest.raises(InputError, match=f"collisions, and the table for {ours[0]}"):
                match_data(path, theory)
        matched = match_data(Data(path, check=ours == beams), theory)
        np.testing.assert_allclose(matched.values, INTEGRALS)


def test_a_columns_reaction_goes_before_the_submissions(published, tmp_path):
    def read(reactions, *qualifiers):
        entry = {
            "data_file": "table.yaml",
            "keywords": [{"name": "reactions", "values": reactions}],
        }
        (tmp_path / "submission.yaml").write_text(yaml.safe_dump(entry))
        return match_data(published(qualifiers=qualifiers), table()).values

    both = ["AU AU --> GAMMA X", "P P --> GAMMA X"]
    for reactions in (both, ["5 to 7 GeV/c x 10"], ["NUCLEON NUCLEON --> X"]):
        np.testing.assert_allclose(read(reactions), INTEGRALS)
    for arguments in ([both[:1]], [both, {"name": "RE", "value": both[0]}]):
        with pytest.raises(InputError, match="is for Au Au collisions"):
            read(*arguments)


@pytest.mark.parametrize(
    ("unit", "quantity"),
    [
        ("pb", "integral"),
        ("PB/GEV", "differential"),
        ("pb/(GeV/c$^2$)", "differential"),
        ("PB/GEV**2", "invariant"),
        ("pb/(GeV/c)^2", "invariant"),
        ("pb GeV$^{-2}$ c$^{3}$", "invariant"),
    ],
)
def test_the_unit_must_fit_the_quantity(published, unit, quantity):
    heights = {"integral": INTEGRALS, "differential": HEIGHTS}
    heights["invariant"] = HEIGHTS / (2 * np.pi * CENTRES * 0.7)
    path = published(heights.pop(quantity), name="X", unit=unit)
    np.testing.assert_allclose(match_data(Data(path, quantity=quantity), table()).values, INTEGRALS)
    for other in heights:
        with pytest.raises(InputError, match="powers of 1/GeV"):
            match_data(Data(path, quantity=other, unit="pb"), table())


def test_the_unit_must_fit_the_heading(published):
    np.testing.assert_allclose(match_data(published(unit="PB"), table()).values, INTEGRALS)
    with pytest.raises(InputError, match="has 2 powers of 1/GeV, but dσ/dx has 1"):
        match_data(path := published(unit="pb/GeV²"), table())
    np.testing.assert_allclose(match_data(Data(path, check=False), table()).values, INTEGRALS)


def test_yaml_without_its_library_names_the_extra(published, monkeypatch):
    path = published()
    monkeypatch.setitem(sys.modules, "yaml", None)
    with pytest.raises(InputError, match=r"needs pyyaml. Run pip install .*\[hepdata\]"):
        match_data(path, table())


def test_unions_gaps_missing_values_and_bins_left_out(published):
    bins = [(5, 7), (7, 8), (8, 10), (12, 15), (15, 20)]
    path = published([1, "-", 3, 4, 5], bins)
    with pytest.raises(InputError, match="20 lies outside the table.*--range"):
        match_data(path, table())
    for options in ({"range": (0, 15)}, {"leave_out": [5]}):
        matched = match_data(Data(path, **options), table())
        assert (matched.numbers.tolist(), matched.values.tolist()) == ([1, 3, 4], [2, 6, 12])
        theory = matched.theory(partonic.load_spectrum(spectrum()))
        np.testing.assert_allclose(theory.values, [INTEGRALS[:2].sum(), *INTEGRALS[[3, 5]]])


@pytest.mark.parametrize(
    ("bins", "message"),
    [([(5, 6), (6, 7.1)], "7.1 is none of the table's edges"), ([(5, 6), (5, 7)], "overlap")],
)
def test_bins_that_do_not_fit_are_refused(published, bins, message):
    with pytest.raises(InputError, match=message):
        match_data(published([1, 1], bins), table())


def test_an_angle_around_the_circle_gets_half_of_the_folded_one():
    edges = np.pi * np.array([0.5, 0.75, 1])
    angles = table(partonic.load_analysis("rhic"), [("delta_phi(photon_phi, hadron_phi)", edges)])
    folded = partonic.load_spectrum(spectrum(np.array([2.0, 10]), edges))

    def theory(edges, **options):
        data = Data(spectrum(np.ones(len(edges) - 1), np.pi * np.array(edges)), **options)
        return match_data(data, angles).theory(folded).values.tolist()

    assert theory([0.5, 0.75, 1]) == [2, 10]
    assert theory([0.5, 0.75, 1], full_circle=True) == [1, 5]
    assert theory([0.5, 0.75, 1.25, 1.5]) == [1, 10, 1]
    assert theory([-1, -0.75, -0.5]) == [5, 1]


@pytest.mark.parametrize("ours", [np.pi, 3.15])
@pytest.mark.parametrize("theirs", [3.14, 3.142, 3.15])
def test_a_rounded_pi_is_pi(published, ours, theirs):
    variables = [("delta_phi(photon_phi, hadron_phi)", [2, 3, ours])]
    angles = table(partonic.load_analysis("rhic"), variables)
    path = published([1, 1], [(2, 3), (3, theirs)], x="DPHI", unit="PB/RAD")
    matched = match_data(Data(path, quantity="differential", unit="pb", range=(2, 3.14)), angles)
    np.testing.assert_allclose(matched.values, [1, np.pi - 3])
    assert matched.shares.tolist() == [[1, 0], [0, 1]]
    around = spectrum(np.ones(2), [3, theirs, 2 * np.pi - 3])
    assert match_data(around, angles).shares.tolist() == [[0, 0.5], [0, 0.5]]


def test_two_variables():
    both = table(variables=[("photon_pt", [5, 6, 7]), ("photon_eta", [-0.2, 0, 0.2])])
    theory = spectrum(np.array([[1.0, 2], [4, 8]]), [[5, 6, 7], [-0.2, 0, 0.2]])
    matched = match_data(spectrum(np.ones((1, 2)), [[5, 7], [-0.2, 0, 0.2]]), both)
    assert matched.theory(partonic.load_spectrum(theory)).values.tolist() == [5, 10]


@pytest.mark.parametrize(
    ("further", "triggers", "message"),
    [
        ({"unit": "pairs"}, None, "counts pairs.*--luminosity"),
        ({"unit": "per trigger"}, None, "with --per-trigger"),
        ({"unit": "pb"}, True, "without --per-trigger"),
        ({"unit": "parsec"}, None, "no unit of a cross section"),
        ({"beams": {"sqrt_s": 510}}, None, "p p at 510 GeV, and the table for p p at 500"),
        ({"model": "b"}, None, "another model"),
        ({"level": "detector"}, None, "not corrected"),
        ({"axes": [{"name": "x1"}]}, None, "binned in x1, and the table in photon_pt"),
    ],
)
def test_data_of_something_else_are_refused(further, triggers, message):
    with pytest.raises(InputError, match=message):
        match_data(spectrum(**further), table(triggers=triggers))
    with pytest.raises(InputError, match=message):  # as `plot spectrum --json` prints it
        match_data({"curves": {"": spectrum(**further)}}, table(triggers=triggers))


@pytest.mark.parametrize("per_bin", [False, True])
@pytest.mark.parametrize("unit", ["pb", "per trigger"])
def test_our_own_submission_comes_back_whole(tmp_path, unit, per_bin):
    shift = INTEGRALS * np.linspace(-0.1, 0.2, 6)
    parts = {"statistical": np.diag(INTEGRALS), "scale": np.outer(shift, shift)}
    axes = [{"name": "photon_pt", "latex": r"p_\mathrm{T}^{\gamma}", "unit": "GeV"}]
    given = spectrum(covariance=parts | {"total": sum(parts.values())}, unit=unit, axes=axes)
    words = {"title": "With covariance", "description": "And its covariance matrix"}
    archive = partonic.export_spectrum(
        given, tmp_path / "a.tar.gz", per_bin=per_bin, **words
    ).paths[0]
    matched = match_data(archive, table(triggers=unit != "pb" or None))
    np.testing.assert_allclose(matched.values, INTEGRALS)
    assert list(matched.additive) == list(parts)
    np.testing.assert_allclose(list(matched.additive.values()), list(parts.values()))


YODA = """BEGIN YODA_ESTIMATE1D_V3 /REF/A/d01-x01-y01
Title: 1
---
Edges(A1): [5.0e+00, 6.0e+00, 8.0e+00]
ErrorLabels: ["stat", "sysLumi", "sysScale"]
# value errDn(1) errUp(1) errDn(2) errUp(2) errDn(3) errUp(3)
nan --- --- --- --- --- ---
1.0e+02 -1.0e+00 1.0e+00 -2.0e+00 2.0e+00 3.0e+00 -1.0e+00
1.0e+01 -1.0e+00 1.0e+00 -2.0e-01 2.0e-01 -1.0e+00 1.0e+00
nan --- --- --- --- --- ---
END YODA_ESTIMATE1D_V3

BEGIN YODA_SCATTER2D_V2 /REF/A/d02-x01-y01
---
# xval xerr- xerr+ yval yerr- yerr+
5.5 0.5 0.5 7.0 1.0 3.0
END YODA_SCATTER2D_V2
"""


def test_yoda_as_windows_saves_it(tmp_path):
    path = tmp_path / "a.yoda.gz"
    path.write_bytes(gzip.compress(YODA.replace("\n", "\r\n").encode("utf-8-sig")))

    def read(name):
        return match_data(Data(f"{path}{name}", quantity="differential", unit="pb"), table())

    first, second = read(":d01-x01-y01"), read(":d02")
    assert first.values.tolist() == [100, 20]
    assert first.proportional["sysScale"].tolist() == [[4, -4], [-4, 4]]
    np.testing.assert_allclose(first.normalisation_shifts(np.array([50, 50]))["sysLumi"], 1)
    assert (second.values.tolist(), second.additive["total"].tolist()) == ([7], [[4]])
    with pytest.raises(InputError, match="has 2 tables.*a.yoda.gz:NAME.*d02-x01-y01"):
        read("")
    with pytest.raises(InputError, match="YODA has no columns"):
        match_data(Data(f"{path}:d02", column=7), table())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", "dependent_variables: [1"),
        ("a.yaml", "dependent_variables: 3"),
        ("a.yaml", "!!python/object/apply:os.getcwd []"),
        ("a.tar.gz", "text"),
        ("a.yoda.gz", "text"),
        ("a.yoda", YODA[:300]),
        ("a.json", "[1]"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name):
        match_data(tmp_path / name, table())


def test_the_public_tables(reference, caplog):
    folder = reference / "public/measurements"
    changes = {"beams": {"sqrt_s": 510}, "objects": {"photon": {"eta": [-0.25, 0.25]}}}
    analysis = partonic.load_analysis({"extends": "isolated-photon", **changes})
    photons = table(analysis, [("photon_pt", np.arange(6, 30.1, 0.5))])
    path = folder / "phenix_510_photon/xsec.yaml"
    with caplog.at_level(logging.WARNING):
        matched = match_data(Data(path, column="iso"), photons)
    assert matched.values[0] == pytest.approx(1088 * 2 * np.pi * 6.25 * 0.5 * 0.5)
    assert "10% absolute luminosity" in caplog.text
    with pytest.raises(InputError, match="2 columns.*--column"):
        match_data(path, photons)
    with pytest.raises(InputError, match="510 GeV"):
        match_data(f"{path}:2", table())


def with_members(values, name, members, combine="envelope"):
    varied = {name: {"combine": combine, "members": dict(enumerate(members, 1))}}
    shifts = np.ptp([values, *members], axis=0) / 2
    total = np.outer(shifts, shifts)
    return spectrum(values, covariance={"total": total}, variations=varied, unit="pb")


def test_a_normalisation_error_multiplies_the_theory():
    """With all bins off by one factor, the closed form is (f − 1)² / (e² + f² s² / n)."""
    theory = partonic.load_spectrum(spectrum(relative=0))
    data = spectrum(0.5 * INTEGRALS, relative=0.01)
    expected = 0.25 / (0.1**2 + 0.25 * 0.01**2 / 6)
    given = match_data(Data(data, normalisation_error=0.1), table())
    parts = {"statistical": data["covariance"]["total"]}
    parts["luminosity"] = np.outer(0.05 * INTEGRALS, 0.05 * INTEGRALS)
    total = {"total": parts["statistical"] + parts["luminosity"]}
    measured = match_data(spectrum(0.5 * INTEGRALS, covariance=parts | total), table())
    for matched in (given, measured):
        assert agreement_of(matched, theory).with_all_errors == (pytest.approx(expected), 6)


@pytest.mark.parametrize("shape", [False, True])
def test_large_common_errors_do_not_excuse_a_wrong_form(published, shape):
    """Were one of the two in proportion to the data, the χ² could not exceed 2 / 0.3²."""
    factors = np.array([1, 1, 1, 1, 1, 1.2])
    errors = [{"symerror": "0.5%", "label": "stat"}, {"symerror": "30%", "label": "sys"}]
    data = Data(published(HEIGHTS * factors, errors=errors), normalisation_error=0.3, shape=shape)
    found = agreement_of(match_data(data, table()), partonic.load_spectrum(spectrum(relative=0)))
    best = np.average(factors, weights=factors**-2)
    expected = np.square((factors - best) / (0.005 * factors)).sum()
    assert found.with_all_errors.chi2 == pytest.approx(expected, rel=0.05)


def test_a_measurements_scale_does_not_cancel_the_theorys():
    both = with_members(INTEGRALS, "scale", [1.1 * INTEGRALS, 0.9 * INTEGRALS])
    found = agreement_of(match_data(both, table()), partonic.load_spectrum(both))
    np.testing.assert_allclose(found.covariance, 0.02 * np.outer(INTEGRALS, INTEGRALS))


def test_the_six_scales_give_a_third_of_their_squares():
    shifts = INTEGRALS * np.random.default_rng(1).normal(0, 0.1, (6, 6))
    theory = partonic.load_spectrum(with_members(INTEGRALS, "scale", INTEGRALS + shifts))
    found = agreement_of(match_data(spectrum(), table()), theory).theory.covariance["scale"]
    np.testing.assert_allclose(found, sum(np.outer(item, item) for item in shifts) / 3)


def test_the_chi2_of_a_shape_is_that_of_counts_with_a_fixed_sum():
    counts = np.array([390.0, 160, 95, 70, 30, 15])
    shares = INTEGRALS / INTEGRALS.sum()
    neyman = ((counts - counts.sum() * shares) ** 2 / counts).sum()
    theory = partonic.load_spectrum(spectrum(relative=0))
    data = spectrum(counts, covariance={"total": np.diag(counts)}, unit="pairs")
    by_hand = partonic.load_spectrum(data).normalised().summary() | {"unit": ""}
    for given in (Data(data, shape=True), by_hand):
        found = agreement_of(match_data(given, table()), theory)
        assert found.with_all_errors == (pytest.approx(neyman), 5)


def test_a_residual_without_an_error_is_not_dropped():
    assert chi_square(np.array([2.0, 2e-9]), np.outer([1, 1e-9], [1, 1e-9])) == (
        pytest.approx(4),
        1,
    )
    assert chi_square(np.array([2.0, 1e-9]), np.outer([1, 1e-9], [1, 1e-9])).chi2 == np.inf
