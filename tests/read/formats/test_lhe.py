import math

import numpy as np
import pytest
from builders import rows, write_tree
from event_files import DATA, born, lhe_event, lhe_group, lhe_text, photons, save, total

import partonic
from partonic import InputError
from partonic.read.formats.lhe import open_file


@pytest.fixture
def write(tmp_path):
    def write(weights, cross_section, name="a.lhe", **options):
        events = [item if isinstance(item, str) else lhe_event(item) for item in weights]
        return save(tmp_path / name, lhe_text(events, cross_section, **options))

    return write


@pytest.mark.parametrize(
    ("weights", "stated", "strategy", "expected", "words"),
    [
        ([5, 5, 5, 5], 5, -4, 5, "their mean"),
        ([5, 5, 5, 5], 20, -4, 20, "their sum"),
        ([4, 7, -1, 11], 5, -4, 5.25, "their mean"),
        ([1, 1, -1, 1], 42, -3, 42, "all alike"),
        ([4, 6], -1, -4, 5, "IDWTUP"),
    ],
)
def test_the_weights_are_checked_against_init(write, weights, stated, strategy, expected, words):
    summary = partonic.fill_grid(write(weights, stated, strategy=strategy), photons()).summary()
    assert summary["sum_weights"] == pytest.approx(expected)
    assert words in summary["normalisation"]


def test_weights_that_fit_neither_way_need_a_choice(write):
    path = write([5, 5, 5, 5], 11)
    with pytest.raises(InputError, match="sum 20 and the mean 5, but <init> states 11"):
        total(path, photons())
    assert total(path, photons(normalisation="sum"))[0] == 20
    assert total(path, photons(normalisation="mean"))[0] == 5
    assert total(path, photons(cross_section=11))[0] == pytest.approx(11)


@pytest.mark.parametrize("chunk_size", [None, 1, 3])
def test_a_group_is_one_event(write, chunks, chunk_size):
    pairs = [(100, -99), (50, -47)] * 4
    events = [lhe_group(*map(lhe_event, pair)) for pair in pairs]
    events.insert(3, lhe_event(2))
    runner = partonic.Runner(chunk_size=chunk_size)
    assert total(write(events, 18), photons(), runner=runner) == pytest.approx((18, math.sqrt(44)))
    assert total(write(events, 2), photons(), runner=runner)[0] == pytest.approx(2)


def test_runs_of_one_process_pool_by_their_events(write, tmp_path):
    files = [write([10.1] * 3, 10.1), write([10.0], 10, "b.lhe"), write([], 10, "empty.lhe")]
    files.append(write([2.5] * 4, 10, "summed.lhe.gz"))
    weights = np.array([10.1] * 3 + [10] * 5) / 8
    expected = weights.sum(), math.hypot(*weights)
    assert total(files, photons()) == pytest.approx(expected)
    grids = [tmp_path / f"grid{number}.root" for number in range(2)]
    partonic.fill_grid(files[:1], photons(), grids[0])
    partonic.fill_grid(files[1:], photons(), grids[1])
    assert total(grids, photons()) == pytest.approx(expected)


def test_different_processes_are_not_averaged_unasked(write, tmp_path):
    files = [write([10, 10, 10], 10), write([2], 2, "b.lhe")]
    with pytest.raises(InputError, match='not be runs of one process.*combine = "add"'):
        total(files, photons())
    assert total(files, photons(combine="add"))[0] == pytest.approx(12)
    assert total(files, photons(combine="pool"))[0] == pytest.approx(8)
    with pytest.raises(InputError, match="given twice"):
        total(files[:1] * 2, photons())
    with pytest.raises(InputError, match=r"plain\.root: is not normalised as"):
        total([files[0], write_tree(tmp_path / "plain.root", rows(2, weight=1.0))], photons())


@pytest.mark.parametrize("beams", ["2212 2212 250 250", "0 0 0 0"])
def test_x_follows_from_the_incoming_pair(write, beams):
    pairs = partonic.select(write([lhe_event(1, born(9, 0.2, -1))], 1, beams=beams), photons())
    assert pairs.x1[0] == pytest.approx(9 * (math.exp(0.2) + math.exp(-1)) / 500)
    assert pairs.x2[0] == pytest.approx(9 * (math.exp(-0.2) + math.exp(1)) / 500)


def test_named_weights(write, chunks):
    def named(a, b):
        return f"<rwgt>\n<wgt id='1'> {a} </wgt>\n<wgt id=\"up 2\">{b}</wgt>\n</rwgt>\n"

    declared = "<initrwgt>\n<weight id='1'/>\n<weight id='up 2'/>\n</initrwgt>\n"
    up = photons(branches={"weight": "up 2"})
    for tags in (named, "<weights>\n{}\n{}\n</weights>\n".format):
        events = [lhe_event(4, extra=tags(4, value)) for value in ("5", "0.7D+01", "9e0")]
        assert total(write(events, 4, header=declared), up)[0] == pytest.approx(7)
        with pytest.raises(InputError, match="'up 2' is nan in entry 3"):
            total(write([*events, 4], 4, header=declared), up)


def test_text_around_the_events_is_harmless(tmp_path, chunks):
    events = [lhe_event(3, extra="#pdf 1 2\n"), f"<!-- {lhe_event(99) * 3} -->\n", lhe_event(3)]
    contents = lhe_text(events, 3, header="<!-- an <event> and an <init> -->\n")
    contents = contents.replace("<event>\n", '<event npLO=" 1 ">\n').replace("\n", "\r\n")
    path = save(tmp_path / "a.lhe", contents + " #Random number generator exit values: 1 2\n")
    assert partonic.select(path, photons()).weight.tolist() == [1.5, 1.5]


def test_damage_is_refused(tmp_path, chunks):
    good = lhe_event(1)
    lines = good.splitlines(keepends=True)

    def third(event):
        return lhe_text([good, good, event, good], 1)

    whole = third(good)
    faults = {
        whole[: whole.rindex("<event>")]: "cut short",
        whole[:-100]: "cut short",
        whole[:60]: "cut short",
        whole + whole: "joined",
        whole.replace("250 250", "250"): "<init> block is damaged",
        third("".join(lines[:3] + lines[4:])): "entry 2 is damaged",
        third("".join(lines[:-1])): "entry 2 is damaged",
        third("".join(lines[1:])): "entry 2 is damaged",
        third(good.replace(" 22 ", " gamma ")): "entry 2 is damaged",
        third(f"<eventgroup>\n{good}"): "is damaged: its <eventgroup>",
        third(good.replace("+7.6", "*7.6")): "'Particle_px' is nan in entry 2",
    }
    for contents, cause in faults.items():
        with pytest.raises(InputError, match=f"a.lhe: .*{cause}"):
            partonic.select(save(tmp_path / "a.lhe", contents), photons())


def test_what_the_file_cannot_give_is_named(write):
    with pytest.raises(InputError, match="partons and no hadrons"):
        partonic.select(write([1], 1), "rhic")
    with pytest.raises(InputError, match="Set sqrt_s = 13000"):
        partonic.select(write([1], 1, beams="2212 2212 6500 6500"), photons())
    with pytest.raises(InputError, match="its beams are p pbar"):
        partonic.select(write([1], 1, beams="2212 -2212 250 250"), photons())


def test_bare_partons_with_counter_events_are_refused(write):
    path = write([lhe_group(lhe_event(3), lhe_event(-2))], 1)
    assert len(partonic.select(path, DATA / "photon_jet.toml")) == 2
    parton = {"jets": False, "pdg_ids": [21, 1, 2]}
    bare = {"extends": str(DATA / "photon_jet.toml"), "objects": {"jet": parton}}
    with pytest.raises(InputError, match="a bare parton, is not infrared safe"):
        partonic.select(path, bare)
    assert len(partonic.select(path, bare | {"input": {"checks": {"infrared_safety": False}}})) == 2
    assert len(partonic.select(write([lhe_event(3), lhe_event(-1)], 1), bare)) == 2


def test_the_nlo_event_groups(reference):
    found = total(reference / "oracle/aj_nlo_500GeV_eventgroups.lhe.gz", photons())
    assert (round(found[0], 1), round(found[1])) == (68522.1, 7789)


@pytest.mark.parametrize(
    ("name", "sqrt_s", "second", "cross_section"),
    [
        ("public/pylhe-testfile-madgraph5-3.5.8-pp_to_jj.lhe.gz", 13000, "p", 6.996707e8),
        ("public/pylhe-testfile-powheg-box-v2-directphoton.lhe", 13000, "p", 3.29269e7),
        ("public/pylhe-testfile-pythia-6.413-ttbar.lhe", 1960, "pbar", 5.48036),
        ("public/pylhe-testlhef3.lhe", 8000, "p", 50.1091),
    ],
)
def test_public_files_agree_with_pylhe(reference, name, sqrt_s, second, cross_section):
    pylhe = pytest.importorskip("pylhe")
    analysis = {
        "input": {"branches": {"weight": "XWGTUP"} if "powheg" in name else {}},
        "beams": {"sqrt_s": sqrt_s, "particles": ["p", second]},
        "objects": {"parton": {"pdg_ids": [21, *range(-5, 6)], "take": "leading"}},
        "observables": {"parton_pt": {"range": [0, 1]}},
    }
    pairs = partonic.select(reference / name, analysis)
    hardest = [
        max(
            math.hypot(p.px, p.py)
            for p in event.particles
            if p.status == 1 and p.id in (21, *range(-5, 6))
        )
        for event in pylhe.LHEFile.fromfile(reference / name).events
    ]
    assert pairs.parton_pt.tolist() == pytest.approx(hardest, rel=1e-14)
    assert sum(pairs.weight) == pytest.approx(cross_section, rel=1e-5)


@pytest.mark.parametrize(
    ("usual", "variant"),
    [
        ("<header>", "<header><!-- the <init> 1 </init> block follows -->"),
        ("<header>", "<header><![CDATA[ <!-- </init> ]]>"),
        ("<init>", "<init><!-- <init> -->"),
        ("</event>", "</event >"),
        ("<event>\n", "<event>\n\n # 1 2\n"),
        ("0.12\n", "0.12\n \n# 1 2\n"),
        ("9.\n", "9.\n\n"),
    ],
)
def test_valid_variants_read_alike(tmp_path, chunks, usual, variant):
    contents = lhe_text([lhe_event(3, born(pt)) for pt in (6, 7, 8)], 3)
    pairs = partonic.select(save(tmp_path / "a.lhe", contents.replace(usual, variant)), photons())
    assert pairs.photon_pt.tolist() == pytest.approx([6, 7, 8])
    assert pairs.weight.tolist() == pytest.approx([1, 1, 1])


def test_a_given_cross_section_keeps_processes_in_proportion(write):
    files = [write([10] * 4, 10), write([5], 5, "b.lhe")]
    with pytest.raises(InputError, match="not be runs of one process"):
        total(files, photons(cross_section=30))
    pairs = partonic.select(files, photons(cross_section=30, combine="add"))
    assert pairs.weight.tolist() == pytest.approx([5, 5, 5, 5, 10])
    files[1] = write([5], 99, "b.lhe")
    with pytest.raises(InputError, match=r"b\.lhe: .* but <init> states 99 pb"):
        total(files, photons(cross_section=30, combine="add"))
    pairs = partonic.select(files, photons(cross_section=30, normalisation="mean", combine="add"))
    assert pairs.weight.tolist() == pytest.approx([5, 5, 5, 5, 10])


def test_part_of_a_summed_run_does_not_pass_as_the_whole(write):
    parts = [write([40, -30, 50], 100), write([70, -30], 100, "b.lhe")]
    with pytest.raises(InputError, match='sum 60 .* states 100 pb.* part of a run.* = "sum"'):
        total(parts[0], photons())
    assert total(parts, photons(normalisation="sum"))[0] == pytest.approx(100)
    with pytest.raises(InputError, match="sum 99 "):
        total(write([1] * 99, 100), photons())


def reweighted(weight, **named):
    tags = "".join(f"<wgt id='{name}'>{value}</wgt>\n" for name, value in named.items())
    return lhe_event(weight, extra=f"<rwgt>\n{tags}</rwgt>\n")


@pytest.mark.parametrize("pb", [2, 7e8])
def test_named_weights_in_other_units_than_xwgtup(write, pb):
    path = write([reweighted(1, nominal=pb, up=1.25 * pb)] * 4, pb, strategy=3)
    assert total(path, photons())[0] == pytest.approx(pb)
    up = {"weight": "up"}
    with pytest.raises(InputError, match="weight 'up' .*XWGTUP.* set normalisation"):
        total(path, photons(branches=up))
    assert total(path, photons(branches=up, normalisation="mean"))[0] == pytest.approx(1.25 * pb)
    with pytest.raises(InputError, match="cannot serve as weight_scale_half"):
        total(path, photons(branches={"weight_scale_half": "up"}))
    path = write([reweighted(1, nominal=1, up=1.25)] * 4, pb, strategy=3)
    assert total(path, photons(branches=up))[0] == pytest.approx(1.25 * pb)


def test_scale_weights_must_be_whole_weights(write, tmp_path):
    branches = {"weight": "a", "weight_scale_half": "ratio"}
    tree = write_tree(tmp_path / "a.root", rows(2, a=50.0, ratio=1.2))
    for path in (write([reweighted(50, a=50, ratio=1.2)], 50), tree):
        with pytest.raises(InputError, match="'scale' is mostly over 3 times the weight 'a'"):
            total(path, photons(branches=branches, normalisation="mean"))


def test_a_nominal_weight_that_contradicts_xwgtup_needs_a_choice(write):
    path = write([reweighted(4, nominal=value) for value in (0.02, 4, 80)], -1)
    with pytest.raises(InputError, match='only one of them.*weight = "nominal"'):
        total(path, photons())
    assert total(path, photons(branches={"weight": "XWGTUP"}))[0] == pytest.approx(4)
    chosen = photons(branches={"weight": "nominal"}, normalisation="mean")
    assert total(path, chosen)[0] == pytest.approx(84.02 / 3)


def test_named_weights_are_found_in_any_order_and_layout(write):
    extras = [
        "<wgt id='a'>1</wgt><wgt id='b'> 2 </wgt>",
        '<wgt  id="b">\n  4\n</wgt>\n<wgt id="ab">9</wgt><wgt unit="pb" id="a">3</wgt>',
        "<wgt id='b'>6</wgt>",
        "<wgt id='a'></wgt><wgt id='b'>8</wgt>",
    ]
    events = [lhe_event(1.0, extra=f"<rwgt>\n{extra}\n</rwgt>\n") for extra in extras]
    table, _ = open_file(str(write(events, 1.0)), (250.0, 250.0), True)
    with table.reader() as read:
        found = [read(name, 0, 4).tolist() for name in "ab"]
    np.testing.assert_array_equal(found, [[1, 3, np.nan, np.nan], [2, 4, 6, 8]])
