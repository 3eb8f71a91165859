"""Further inputs of the kinds in tests/cases, each with the result that its making implies."""

from itertools import permutations

import awkward as ak
import numpy as np
import pytest
from builders import rhic, toy_pairs, write_tree
from event_files import photons, total

import partonic
from partonic import InputError

PAIRS = toy_pairs(3000, seed=1)


def table(n=3000, **changes):
    columns = {name: values[:n] for name, values in PAIRS.items()} | changes
    return ak.Array({name: values for name, values in columns.items() if values is not None})


def with_value(name, value, **changes):
    values = changes.pop(name, PAIRS[name]).copy()
    values[-3:] = value
    return table(**changes, **{name: values})


@pytest.mark.parametrize("absent", [-999, 9999, -99, -1e30, np.nan])
def test_a_skipped_weight_is_no_part_of_the_normalisation(absent):
    events = with_value("weight", absent)
    with pytest.raises(InputError, match="placeholder|not finite"):
        total(events, "rhic")
    settings = {"cross_section": 100, "invalid": "skip"}
    assert total(events, rhic(input=settings))[0] == pytest.approx(100)


@pytest.mark.parametrize("absent", [1234, 65535, 2**31 - 1])
def test_a_truth_far_beyond_its_bins_is_a_placeholder(absent):
    with pytest.raises(InputError, match="true z.*placeholder"):
        total(with_value("z", absent), "rhic")


def unnumbered(counter_events):
    """Rows of 1,000 events that follow each other, with slightly different momenta."""
    rng, rows = np.random.default_rng(0), counter_events + 1
    columns = {
        name: np.repeat(values[:1000], rows) * rng.normal(1, 1e-3, 1000 * rows)
        for name, values in PAIRS.items()
    }
    weights = -rng.uniform(0.2, 1.8, (1000, rows)) * (5 + 300 * rng.pareto(2, (1000, 1)))
    weights[:, 0] = 1 - weights[:, 1:].sum(axis=1)
    return ak.Array(columns | {"weight": weights.ravel()})


@pytest.mark.parametrize("counter_events", [1, 8, 20])
def test_any_number_of_counter_events_needs_the_event_number(counter_events):
    with pytest.raises(InputError, match="neighbouring entries cancel"):
        total(unnumbered(counter_events), "rhic")


def test_parts_without_event_numbers_are_refused():
    events = unnumbered(1)
    for parts in ([events[::2], events[1::2]], ak.concatenate([events[::2], events[1::2]])):
        with pytest.raises(InputError, match="cancel between entries that lie apart"):
            total(parts, "rhic")


def test_rows_of_an_event_that_were_sorted_apart_are_refused():
    columns = {name: np.repeat(PAIRS[name][:750], 4) for name in PAIRS.keys() - {"hadron_pt"}}
    events = table(**columns, event=np.arange(3000) // 4)
    assert total(events, "rhic")[1] == pytest.approx(4 * np.linalg.norm(PAIRS["weight"][:750]))
    with pytest.raises(InputError, match="lie apart have the same event number"):
        total(events[np.argsort(events.hadron_pt)], "rhic")


@pytest.mark.parametrize("name", ["weights", "genWeights", "wgts", "totweight", "XSection"])
def test_a_weight_under_any_plain_name_is_not_dropped(name):
    with pytest.raises(InputError, match=f'set branches.weight = "{name}"'):
        total(table(50, weight=None, **{name: np.full(50, 2.0)}), "rhic")


def test_the_advice_is_the_generators_weight():
    weights = {"beamSpotWeight": np.ones(50), "mcEventWeights": [[2.0, 3.0]] * 50}
    with pytest.raises(InputError, match=r'set branches.weight = "mcEventWeights\[0]"'):
        total(table(50, weight=None, **weights), "rhic")


@pytest.mark.parametrize(
    "branches",
    [
        {"weight": "generatorWeight * w"},
        {"weight": "generatorWeight * xsec / 50 * 0.9"},
        {"weight": "w", "generator_weight": False},
    ],
)
def test_factors_apply_after_the_cross_section(branches):
    factors = {"w": np.full(3000, 0.9), "xsec": np.full(3000, 50.0)}
    events = table(weight=None, generatorWeight=PAIRS["weight"], **factors)
    settings = {"cross_section": 100, "branches": branches}
    assert total(events, rhic(input=settings))[0] == pytest.approx(90)


def test_an_empty_mapping_is_refused():
    with pytest.raises(InputError, match="branches.weight: is empty"):
        total(table(), rhic(input={"branches": {"weight": ""}}))


def test_a_data_set_adds_no_counts_to_picobarns(tmp_path):
    for seed in (1, 2):
        write_tree(tmp_path / f"{seed}.root", toy_pairs(100, seed) | {"weight": np.ones(100)})
    path = tmp_path / "samples.toml"
    text = '[[samples]]\nfiles = "1.root"\ncross_section = 5\n[[samples]]\nfiles = "2.root"\n'
    path.write_text(text)
    with pytest.raises(InputError, match="2.root: its weights are all ±1"):
        total(path, "rhic")
    path.write_text(text + "cross_section = 1\n")
    assert total(path, "rhic")[0] == pytest.approx(6)
    with pytest.raises(InputError, match="would take the sum_of_weights"):
        total(path, rhic(input={"sum_of_weights": 1000}))


def hepmc(path, *runs, names="Weight", weights="1"):
    """Each run is a cross section, and the numbers of its events."""
    text = f"HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\nW {names}\n"
    rng = np.random.default_rng(list(path.name.encode()))
    for cross_section, numbers in runs:
        for left, number in zip(range(len(numbers))[::-1], numbers, strict=True):
            stated, pt = cross_section * (1 + 1e-4 * left), rng.uniform(6, 14)
            text += f"E {number} 0 1\nU GEV MM\nW {weights}\n"
            text += f"A 0 GenCrossSection {stated} {stated / 100} -1 -1\n" * bool(cross_section)
            text += f"P 1 0 22 {pt} 0 0 {pt} 0 1\n"
    path.write_text(text + "HepMC::Asciiv3-END_EVENT_LISTING\n")
    return path


@pytest.mark.parametrize("second", [10, 30_000])
def test_slices_in_one_hepmc_file_are_refused(tmp_path, second):
    path = hepmc(tmp_path / "a.hepmc", (1000, range(50)), (second, range(50, 100)))
    with pytest.raises(InputError, match="jumps from 1000 to"):
        total(path, photons())


def test_continuing_numbers_do_not_make_one_run(tmp_path):
    first = hepmc(tmp_path / "a.hepmc", (100, range(50)))
    piece = hepmc(tmp_path / "b.hepmc", (103, range(50, 100)))
    assert total([first, piece], photons())[0] == pytest.approx(103)
    with pytest.raises(InputError, match="may not be runs of one process"):
        total([first, hepmc(tmp_path / "c.hepmc", (60, range(50, 100)))], photons())


def test_a_filter_shows_although_threads_have_swapped_events(tmp_path):
    with pytest.raises(InputError, match="a filter may have removed"):
        total(hepmc(tmp_path / "a.hepmc", (100, [5, 0, *range(10, 200, 5)])), photons())


@pytest.mark.parametrize("names", [r"alphaS_hi\|Baseline", r"rwgt_1\|nominal weight"])
def test_the_central_weight_need_not_come_first(tmp_path, names):
    path = hepmc(tmp_path / "a.hepmc", (0, range(4)), names=names, weights="2 1")
    assert total(path, photons())[0] == 4


def test_grids_of_slices_add_in_any_order(tmp_path):
    grids = [tmp_path / f"{index}.root" for index in range(4)]
    for grid, cross_section in zip(grids, (100, 100, 1, 1), strict=True):
        events = hepmc(grid.with_suffix(".hepmc"), (cross_section, range(20)))
        partonic.fill_grid(events, photons(), grid)
    for order in list(permutations(grids))[::5]:
        assert total(list(order), photons())[0] == pytest.approx(101)


def lhe(path, strategy, stated, events, quark=2, tag=""):
    """`stated` has each process's cross section and error, and `events` its number and weight."""
    text = f"<LesHouchesEvents>\n<init>\n2212 2212 250 250 0 0 0 0 {strategy} {len(stated)}\n"
    text += "".join(f"{line} 1 {number + 1}\n" for number, line in enumerate(stated)) + "</init>\n"
    rng = np.random.default_rng(list(path.name.encode()))
    for process, weight in events:
        pt = rng.uniform(6, 14)
        momenta = [f"0 0 {pt}", f"0 0 -{pt}", f"{pt} 0 0", f"-{pt} 0 0"]
        kinds = [f"{quark} -1", "21 -1", "22 1", f"{quark} 1"]
        text += f"<event{tag}>\n4 {process} {weight} 10 0.0073 0.2\n"
        text += "".join(
            f"{a} 0 0 0 0 {b} {pt} 0 0 9\n" for a, b in zip(kinds, momenta, strict=True)
        )
        text += "</event>\n"
    path.write_text(text + "</LesHouchesEvents>\n")
    return path


@pytest.mark.parametrize("stated", [["1 0"], ["1 1", "1 1"]])
def test_trials_count_whatever_stands_for_an_unknown_cross_section(tmp_path, stated):
    path = lhe(tmp_path / "a.lhe", 3, stated, [(1, 600)] * 10, tag=" trials='3'")
    assert total(path, photons())[0] == pytest.approx(200)


def test_files_with_a_mean_for_each_process_pool_only_if_they_are_alike(tmp_path):
    unknown, events = ["0 0", "0 0"], [(1, 100), (2, 10)] * 10
    first = lhe(tmp_path / "a.lhe", 1, unknown, events)
    again = lhe(tmp_path / "b.lhe", 1, unknown, events[:6])
    assert total([first, again], photons())[0] == pytest.approx(110)
    harder = lhe(tmp_path / "c.lhe", 1, unknown, [(1, 1), (2, 0.1)] * 10)
    for other in (harder, lhe(tmp_path / "d.lhe", 1, unknown, events, quark=4)):
        with pytest.raises(InputError, match="may not be runs of one process"):
            total([first, other], photons())
