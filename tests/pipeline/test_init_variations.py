"""The variations that `init` drafts, and the bands that they give."""

import re
import shutil
import tomllib
from itertools import product
from pathlib import Path

import awkward as ak
import numpy as np
import pylhe
import pytest
import uproot
from event_files import lhe_event, lhe_text, save

import partonic
from partonic.read.formats.pdf_sets import KNOWN_SETS

FACTORS = (0.5, 1, 2)
NINE = list(product(FACTORS, FACTORS))
SIX = [(0.5, 0.5), (0.5, 1), (1, 0.5), (1, 2), (2, 1), (2, 2)]
CENTRAL = np.array([2.0, 3.0, 5.0, 4.0])


def drafted(path):
    draft = partonic.init_analysis(path)
    assert max(map(len, draft.text.splitlines()[1:])) <= 100
    return tomllib.loads(draft.text), " ".join(draft.unresolved), draft.text


def total_of(path, analysis):
    """The sum of weights as stored, in one bin."""
    analysis = analysis | {"input": analysis["input"] | {"normalisation": "sum"}}
    variable = partonic.Variable("photon_pt", [0, 1000])
    return partonic.fill_spectra(path, analysis, {"pt": variable})["pt"]


def members_of(spectrum, name):
    return [values.item() for values in spectrum.members(name).values()]


def scale_factor(mu_r, mu_f):
    return mu_r**-0.2 * mu_f**0.05


def member_factor(member):
    return 1 + 0.02 * np.sin(member)


def lhe(folder, groups, spoil=lambda text: text):
    """`groups` maps a group's tag to its weights, each as its tag's rest and its factor."""
    header, factors = "<initrwgt>\n", []
    for tag, weights in groups.items():
        header += f"<weightgroup {tag}\n"
        for description, factor in weights:
            factors.append(factor)
            header += f"<weight id='{len(factors)}' {description} </weight>\n"
        header += "</weightgroup>\n"
    events = []
    for weight in CENTRAL:
        tags = (f"<wgt id='{n}'> {weight * f} </wgt>\n" for n, f in enumerate(factors, 1))
        events.append(lhe_event(weight, extra=f"<rwgt>\n{''.join(tags)}</rwgt>\n"))
    text = lhe_text(events, CENTRAL.mean(), header=f"{header}</initrwgt>\n")
    return save(folder / "a.lhe", spoil(text))


def hepmc(folder, factors):
    lines = ["HepMC::Version 3.0", "HepMC::Asciiv3-START_EVENT_LISTING", "W " + r"\|".join(factors)]
    for number, weight in enumerate(CENTRAL):
        weights = " ".join(str(weight * factor) for factor in factors.values())
        lines += [f"E {number} 0 1", "U GEV MM", f"W {weights}", "P 1 0 22 8 0 0 8 0 1"]
    return save(folder / "a.hepmc", "\n".join([*lines, "HepMC::Asciiv3-END_EVENT_LISTING", ""]))


def nanoaod(folder, **lists):
    """Each list comes as its title and its members."""
    n = len(CENTRAL)
    photon = {"Photon_pt": [[8.0]] * n, "Photon_eta": [[0.1]] * n, "Photon_phi": [[1.0]] * n}
    numbers = {"genWeight": CENTRAL, "luminosityBlock": [1] * n}
    weights = {name: [members] * n for name, (_, members) in lists.items()}
    arrays = {name: ak.Array(values) for name, values in (photon | numbers | weights).items()}
    with uproot.recreate(folder / "a.root") as file:
        tree = file.mktree("Events", {name: array.type.content for name, array in arrays.items()})
        for branch in tree._cascading._branch_data:  # uproot has no public way to give a title
            if branch["fName"] in lists:
                branch["fTitle"] = lists[branch["fName"]][0]
        tree._cascading.write_anew(file.file.sink)
        tree.extend(arrays)
    return folder / "a.root"


def assert_seven_points(path, analysis):
    expected = [CENTRAL.sum() * scale_factor(*point) for point in SIX]
    assert sorted(members_of(total_of(path, analysis), "scale")) == pytest.approx(sorted(expected))


@pytest.mark.parametrize(
    ("words", "other_words", "unit"),
    [
        ("> dyn=  -1 muR={:.5E} muF={:.5E}", "> dyn=   3 muR={:.5E} muF={:.5E}", 1),
        ("> lhapdf=306000 renscfact={}d0 facscfact={}d0", "> lhapdf=13000 mur={} muf={}", 1000),
        ("MUR='{}' MUF='{}' PDF='247000' >", "MUR='{}' MUF='{}' DYN_SCALE='2' PDF='247000' >", 1.5),
    ],
)
def test_lhe_scales_are_those_of_the_central_setting(tmp_path, words, other_words, unit):
    others = [(other_words.format(*point), 1.2) for point in NINE]
    weights = [(words.format(*point), unit * scale_factor(*point)) for point in NINE]

    def spoil(text):  # another setting is no constant multiple of the central weight
        return text.replace(f"<wgt id='5'> {1.2 * CENTRAL[0]} ", "<wgt id='5'> 2.1 ")

    path = lhe(tmp_path, {"name='scales' combine='envelope'>": others + weights}, spoil)
    assert_seven_points(path, drafted(path)[0])


@pytest.mark.parametrize(
    "name",
    [
        "MUR{0}_MUF{1}_PDF303200_PSMUR{0}_PSMUF{1}",
        "MUR={0}__MUF={1}__LHAPDF=-1",
        " muR={0:.5E} muF={1:.5E} ",
    ],
)
def test_hepmc_scales_by_their_names(tmp_path, name):
    factors = {"Weight": 1, "NTrials": 7}
    factors |= {"ME_ONLY_" + name.format(*point): 1.1 for point in SIX}
    factors |= {name.format(*point): scale_factor(*point) for point in NINE if point != (1, 1)}
    assert_seven_points(path := hepmc(tmp_path, factors | {"last": 1}), drafted(path)[0])


def test_hepmc_weights_in_another_unit_are_divided_by_their_own_centre(tmp_path):
    factors = {"Weight": 1, "Weight_MERGING=0.000": 1e-4}
    name = "MUF={1}_MUR={0}_PDF=247000_MERGING=0.000"
    factors |= {name.format(*point): 1e-4 * scale_factor(*point) for point in SIX}
    assert_seven_points(path := hepmc(tmp_path, factors), drafted(path)[0])
    del factors["Weight_MERGING=0.000"]
    analysis, unresolved, _ = drafted(hepmc(tmp_path, factors))
    assert "variations" not in analysis
    assert "Check their unit" in unresolved


def test_hessian_pairs_are_put_in_order_and_rescaled(tmp_path):
    members = np.random.default_rng(1).permutation(57)
    factors = {f"MUR1_MUF1_PDF{13000 + n}": 1.1 * member_factor(n) for n in members}
    showers = {"isr:muRfac=0.5": 0.9, "isr:muRfac=2.0": 1.2, "fsr:G2GG:muRfac=2": 1.3}
    path = hepmc(tmp_path, {"Default": 1} | factors | showers)
    spectrum = total_of(path, drafted(path)[0])
    halves = [(member_factor(n) - member_factor(n + 1)) / 2 for n in range(1, 57, 2)]
    error = CENTRAL.sum() * np.linalg.norm(halves) / 1.6448536
    assert spectrum.errors("pdf").item() == pytest.approx(error)
    assert members_of(spectrum, "isr") == pytest.approx(CENTRAL.sum() * np.array([1.2, 0.9]))
    assert "fsr" not in spectrum.sources


def pdf_members(first, members, factor=1, words="> PDF set = {}"):
    return [(words.format(first + n, n), factor * member_factor(n)) for n in members]


def test_the_central_set_is_used_with_its_own_rule_whatever_the_header_says(tmp_path):
    groups = {
        "name='PDF_variation1' combine='hessian'>": pdf_members(91400, range(33), 1.1),
        "type='NNPDF30_nlo_as_0118.LHgrid' combine='hessian'>": pdf_members(
            0, range(101), words=">Member {}"
        ),
    }

    def spoil(text):
        return text.replace(f"<wgt id='1'> {1.1 * CENTRAL[0]} ", "<wgt id='1'> 2.3 ")

    analysis, unresolved, text = drafted(path := lhe(tmp_path, groups, spoil))
    assert list(analysis["variations"]) == ["pdf"]
    error = CENTRAL.sum() * np.std(member_factor(np.arange(1, 101)), ddof=1)
    assert total_of(path, analysis).errors("pdf").item() == pytest.approx(error)
    assert "pdf_91400 is commented out. Use it only instead of pdf" in unresolved
    offered = re.search(r"(?ms)^# \[variations.pdf_91400].*?^# ]", text)[0].replace("# ", "")
    assert tomllib.loads(offered)["variations"]["pdf_91400"]["weights"][0] == "weight * `2` / `1`"


@pytest.mark.parametrize(
    ("tag", "weights", "doubt"),
    [
        ("name='a' combine='hessian'>", pdf_members(500, range(21)), "ErrorType"),
        ("name='a' combine='hessian'> # 500: a", pdf_members(500, range(21)), "ErrorConfLevel"),
        ("name='a' combine='replicas'> # 500: a", pdf_members(500, range(21)), None),
        ("name='a'>", pdf_members(91400, range(1, 31)), "lacks the set's central member"),
        ("name='a'>", pdf_members(91400, range(20)), "only 19 of the set's 30"),
        ("name='a'>", [("> muR=2 muF=2", 0.9), ("> muR=.5 muF=.5", 1.1)], "not the usual seven"),
    ],
)
def test_what_is_not_sure_is_a_comment(tmp_path, tag, weights, doubt):
    analysis, unresolved, text = drafted(lhe(tmp_path, {tag: weights}))
    if doubt:
        assert "variations" not in analysis
        assert doubt in unresolved
        assert "# [variations." in text
    else:
        assert analysis["variations"]["pdf"]["weights"] == [str(n) for n in range(2, 22)]


def test_a_group_that_cannot_be_read_is_a_comment_and_the_others_stay(tmp_path):
    scales = [(f"> muR={r} muF={f}", scale_factor(r, f)) for r, f in SIX]
    groups = {"name='scales'>": scales, "name='pdf'>": pdf_members(260000, range(101))}
    path = lhe(tmp_path, groups, lambda text: re.sub(r"(id='50'>) [34]\S+", r"\1 NaN", text))
    analysis, unresolved, _ = drafted(path)
    assert re.search("pdf is commented out. With it, the file is refused: .*'50'", unresolved)
    assert list(analysis["variations"]) == ["scale"]
    assert_seven_points(path, analysis)


def test_nanoaod_by_its_titles(tmp_path):
    eight = [point for point in NINE if point != (1, 1)]
    title = "; ".join(f'[{n}] is MUF="{f}" MUR="{r}"' for n, (r, f) in enumerate(eight))
    shower = "PS weights;   [0] is ISR=2 FSR=1; [1] is ISR=1 FSR=2[2] is ISR=0.5 FSR=1; "
    path = nanoaod(
        tmp_path,
        LHEScaleWeight=(title, [scale_factor(*point) for point in eight]),
        LHEPdfWeight=("for LHA IDs 306000 - 306102", 0.9 * member_factor(np.arange(103))),
        PSWeight=(shower + "[3] is ISR=1 FSR=0.5;", [1.1, 1.2, 0.7, 0.8]),
    )
    assert_seven_points(path, analysis := drafted(path)[0])
    spectrum, total = total_of(path, analysis), CENTRAL.sum()
    error = total * np.linalg.norm(member_factor(np.arange(1, 101)) - 1)
    assert spectrum.errors("pdf").item() == pytest.approx(error)
    assert members_of(spectrum, "alpha_s") == pytest.approx(total * member_factor([102, 101]))
    assert members_of(spectrum, "isr") == pytest.approx([1.1 * total, 0.7 * total])
    assert members_of(spectrum, "fsr") == pytest.approx([1.2 * total, 0.8 * total])


def test_nanoaod_without_fitting_titles_gets_comments(tmp_path):
    path = nanoaod(
        tmp_path,
        LHEScaleWeight=("", [scale_factor(*point) for point in NINE]),
        LHEPdfWeight=("for LHA IDs 306000 - 306102", member_factor(np.arange(101))),
        PSWeight=("dummy PS weight (1.0) ", [1.0]),
    )
    analysis, unresolved, text = drafted(path)
    assert "variations" not in analysis
    assert "LHEPdfWeight does not describe its 101 members" in unresolved
    assert "PSWeight" not in text

    def restored(name):
        table = re.search(rf"# \[variations.{name}]\n(# .*\n)+", text)[0]
        return analysis | tomllib.loads(table.replace("# ", ""))

    assert_seven_points(path, restored("scale"))
    with pytest.raises(partonic.InputError, match="combine"):
        total_of(path, restored("pdf"))


def test_the_known_sets_are_those_of_lhapdfs_index():
    root = shutil.which("root")
    index = root and Path(root).parents[1] / "share/LHAPDF/pdfsets.index"
    if not index or not index.exists():
        pytest.skip("LHAPDF's index is not installed")
    names = {int(line.split()[0]): line.split()[1] for line in index.read_text().splitlines()}
    for item in KNOWN_SETS:
        assert [names[n] for n in item.ids if n in names] == [names[item.id]] == [item.name]


def envelope(central, members):
    return (np.maximum(members.max(axis=0), central) - np.minimum(members.min(axis=0), central)) / 2


def test_real_nanoaod_gives_the_bands_of_a_plain_loop(reference):
    path = reference / "public/nanoAOD_2015_CMS_Open_Data_ttbar.root"
    names = ["Photon_pt", "Photon_eta", "genWeight", "LHEScaleWeight", "LHEPdfWeight"]
    with uproot.open(path) as file:
        events = file["Events"].arrays(names).tolist()
    sums = np.zeros((1 + 9 + 102, 10))
    for event in events:
        photons = zip(event["Photon_pt"], event["Photon_eta"], strict=True)
        if accepted := [pt for pt, eta in photons if 5 <= pt <= 15 and abs(eta) <= 2.5]:
            ratios = np.array([1, *event["LHEScaleWeight"], *event["LHEPdfWeight"]])
            sums[:, min(int(max(accepted)) - 5, 9)] += event["genWeight"] * ratios
    found = partonic.fill_spectra(path, drafted(path)[0], {"pt": "photon_pt"})["pt"]
    assert found.values == pytest.approx(sums[0])
    half = envelope(sums[0], sums[1:10][[0, 1, 3, 5, 7, 8]])
    assert found.covariance["scale"] == pytest.approx(np.outer(half, half))
    assert found.covariance["pdf"] == pytest.approx(np.cov(sums[10:110].T))
    assert found.errors("alpha_s") == pytest.approx(abs(sums[111] - sums[110]) / 2)
    assert found.errors("pdf").any()


def test_the_oracles_lhe_file_gives_the_scale_band_of_a_plain_loop(reference):
    path = reference / "oracle/aj_nlo_500GeV_eventgroups.lhe.gz"
    analysis = drafted(path)[0]
    assert analysis["variations"]["scale"]["weights"] == [f"100{n}" for n in (2, 3, 4, 5, 7, 9)]
    sums = np.zeros((7, 10))  # the photons were generated with the isolation of the preset
    for event in pylhe.LHEFile.fromfile(path).events:
        (photon,) = (item for item in event.particles if item.id == 22)
        pt = np.hypot(photon.px, photon.py)
        if 5 <= pt < 15 and abs(np.arcsinh(photon.pz / pt)) <= 0.35:
            varied = (event.weights[f"100{n}"] for n in (2, 3, 4, 5, 7, 9))
            sums[:, int(pt) - 5] += [event.eventinfo.weight, *varied]
    found = partonic.fill_spectra(path, analysis, {"pt": "photon_pt"})["pt"]
    assert found.values == pytest.approx(sums[0])
    assert found.errors("scale") == pytest.approx(envelope(sums[0], sums[1:]))


def test_a_showered_file_has_its_padded_members_in_order(reference):
    path = reference / "public/failing/showered.hepmc.zst"
    analysis, unresolved, _ = drafted(path)
    assert "pdf_90400 is commented out" in unresolved
    variations = analysis["variations"]
    assert variations["pdf"]["weights"] == [f" MUR1.0_MUF1.0_PDF{260001 + n} " for n in range(100)]
    assert variations["scale"]["weights"] == [f" MUR{r:.1f}_MUF{f:.1f}_PDF260000 " for r, f in SIX]
