"""A shift must give what the same analysis gives on an input that really is shifted."""

import awkward as ak
import numpy as np
import pytest
from builders import particle_list, random_events, rhic, write_tree
from plain_loops import bin_of, rhic_pairs, totals_by_bin
from varied_events import EDGES, assert_close, totals, varied_pairs

import partonic
from partonic import InputError, Runner, Variable

X = Variable("hadron_pt", EDGES)
EVENTS = random_events(500, seed=4)
WEIGHT = np.random.default_rng(5).uniform(0.5, 1.5, len(EVENTS))
PIONS = (211, -211)


def fill(table, shift=None, x=X, **tables):
    config = rhic(variations={"shift": {"up": shift}} if shift else {}, **tables)
    inputs = ak.Array(table) if isinstance(table, dict) else table
    return partonic.fill_histogram(inputs, config, x, runner=Runner(1, chunk_size=190))


def assert_shifts_to(spectrum, expected):
    assert not np.allclose(spectrum.values, expected)
    assert_close(spectrum.members("shift")["up"], expected)


def changed(kinds, factor=1.0, added=0.0, step=0.0):
    def particle(pt, eta, phi, kind):
        is_chosen = kinds is None or kind in kinds
        return (pt * factor + added, eta + step, phi, kind) if is_chosen else (pt, eta, phi, kind)

    return [[particle(*item) for item in event] for event in EVENTS]


def by_loop(events):
    pairs = rhic_pairs(events)
    bins = [bin_of(events[entry][hadron][0], EDGES) for entry, _, hadron in pairs]
    return totals_by_bin(bins, [WEIGHT[entry] for entry, *_ in pairs], len(EDGES) + 1)[1:-1]


def cartesian(table, prefix="Particle"):
    table = dict(table)
    pt, eta, phi = (table.pop(f"{prefix}_{field}") for field in ("pt", "eta", "phi"))
    parts = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt * np.sinh(eta)}
    return table | {f"{prefix}_{field}": values for field, values in parts.items()}


def test_a_pair_table():
    table = varied_pairs(400, seed=1)
    shift = {"photon_pt": "photon_pt + 0.1 * hadron_pt", "hadron_pt": "0.9 * hadron_pt"}
    moved = {"photon_pt": table["photon_pt"] + 0.1 * table["hadron_pt"]}
    moved["hadron_pt"] = 0.9 * table["hadron_pt"]
    assert_shifts_to(fill(table, shift), totals(table | moved))
    with_weight = fill(table, shift | {"weight": "w_up"})
    assert_shifts_to(with_weight, totals(table | moved, table["w_up"]))
    in_mev = table | {name: 1000 * table[name] for name in moved}
    found = fill(in_mev, {"hadron_pt": "hadron_pt + 300"}, input={"units": "MeV"})
    assert_shifts_to(found, totals(table | {"hadron_pt": table["hadron_pt"] + 0.3}))


def test_a_further_branch_in_a_cut():
    table = varied_pairs(400, seed=1) | {"met": np.linspace(0, 10, 400)}
    found = fill(table, {"met": "met + 1"}, cuts={"quiet": "met < 5"})
    assert_shifts_to(found, totals(table, table["weight"] * (table["met"] + 1 < 5)))


@pytest.mark.parametrize("form", ["polar", "cartesian", "status", "MeV"])
@pytest.mark.parametrize(
    ("shift", "events"),
    [
        ({"photon_pt": "1.2 * photon_pt"}, changed([22], 1.2)),
        ({"hadron_pt": "hadron_pt + {GeV}"}, changed(PIONS, added=1)),
        ({"Particle_pt": "0.8 * Particle_pt"}, changed(None, 0.8)),
        ({"Particle_pt": "Particle_pt + {GeV}"}, changed(None, added=1)),
        ({"hadron_eta": "hadron_eta + 0.1"}, changed(PIONS, step=0.1)),
        (
            {"Particle_pt": "Particle_pt * where(Particle_pdgId == 211, 1.3, 1)"},
            changed([211], 1.3),
        ),
    ],
)
def test_a_particle_list(form, shift, events):
    table, settings = particle_list(EVENTS, weight=WEIGHT), {}
    if form == "status":  # each particle is preceded by its mother, in the same direction
        table = particle_list([event * 2 for event in EVENTS], weight=WEIGHT)
        table["Particle_status"] = ak.Array([[2] * len(e) + [1] * len(e) for e in EVENTS])
    if form == "MeV":
        table["Particle_pt"], settings = 1000 * table["Particle_pt"], {"units": "MeV"}
    shift = {name: text.format(GeV=1000 if settings else 1) for name, text in shift.items()}
    spectrum = fill(cartesian(table) if form == "cartesian" else table, shift, input=settings)
    assert_close(spectrum.values, by_loop(EVENTS))
    assert_shifts_to(spectrum, by_loop(events))


def test_a_shift_of_all_particles_and_one_of_an_object_do_not_depend_on_their_order():
    table = particle_list(EVENTS, weight=WEIGHT)
    shift = {"hadron_pt": "1.2 * hadron_pt", "Particle_pt": "0.9 * Particle_pt"}
    events = [
        [(pt * (1.2 if kind in PIONS else 0.9), eta, phi, kind) for pt, eta, phi, kind in event]
        for event in EVENTS
    ]
    for order in (shift, dict(reversed(shift.items()))):
        assert_shifts_to(fill(table, order), by_loop(events))


def test_sums_and_jets_follow_the_particles():
    tables = {
        "sums": {"activity": {"of": "particle_pt"}},
        "cuts": {"quiet": "activity < 25"},
        "objects": {"hadron": {"pdg_ids": [211, -211, 321], "jets": {"kind": "kt", "radius": 0.4}}},
    }
    table = particle_list(EVENTS, weight=WEIGHT)
    expected = fill(particle_list(changed(None, 1.1), weight=WEIGHT), **tables).values
    assert_shifts_to(fill(table, {"Particle_pt": "1.1 * Particle_pt"}, **tables), expected)
    with pytest.raises(InputError, match="shift Particle_pt instead"):
        fill(table, {"hadron_pt": "1.1 * hadron_pt"}, **tables)


def test_collections_of_their_own():
    table = {"weight": WEIGHT}
    for name, kinds in (("Photon", [22]), ("Track", PIONS)):
        own = particle_list([[item for item in event if item[3] in kinds] for event in EVENTS])
        table |= {key.replace("Particle", name): values for key, values in own.items()}
    table["Track_error"] = 0.1 * np.cos(table["Track_phi"]) ** 2
    tables = {
        "input": {"branches": {"photon": "Photon", "hadron": "Track"}},
        "objects": {"photon": {"isolation": False}},
    }
    moved = {"Track_pt": table["Track_pt"] * (1 + table["Track_error"])}
    moved["Photon_pt"] = table["Photon_pt"] * table["weight"]
    shift = {"hadron_pt": "Track_pt * (1 + Track_error)", "photon_pt": "photon_pt * weight"}
    assert_shifts_to(fill(table, shift, **tables), fill(table | moved, **tables).values)
    with pytest.raises(InputError, match="'shift' gives lists of other lengths"):
        fill(table, {"photon_pt": "1.1 * Track_pt"}, **tables)


@pytest.mark.parametrize("layout", ["pair table", "collection"])
def test_cartesian_components_follow_the_shift(layout):
    table = varied_pairs(400, seed=1)
    if layout == "collection":
        table |= {name: ak.singletons(v) for name, v in table.items() if "hadron" in name}
        table["hadron_pdgId"] = ak.singletons(np.full(400, 211))
    moved = table | {"hadron_pt": 1.2 * table["hadron_pt"]}
    x = Variable("hypot(hadron_px, hadron_py) + hadron_pz", EDGES)
    objects = {"photon": {"isolation": False}}
    expected = fill(cartesian(moved, "hadron"), x=x, objects=objects).values
    assert_shifts_to(
        fill(cartesian(table, "hadron"), {"hadron_pt": "1.2 * hadron_pt"}, x, objects=objects),
        expected,
    )


def test_objects_of_the_same_particles_cannot_be_shifted_apart():
    shift = {"photon_pt": "1.1 * photon_pt", "hadron_pt": "0.9 * hadron_pt"}
    with pytest.raises(InputError, match="come from the same particles"):
        fill(particle_list(EVENTS), shift, objects={"hadron": {"pdg_ids": [22, 211]}})


def test_a_model_predicts_from_the_shifted_momenta(toy_model):
    table, x = varied_pairs(400, seed=1), Variable("reco_z", 5, (0, 1))
    config = rhic(variations={"shift": {"up": {"hadron_pt": "1.1 * hadron_pt"}}})
    moved = ak.Array(table | {"hadron_pt": 1.1 * table["hadron_pt"]})
    expected = partonic.fill_histogram(moved, "rhic", x, model=toy_model).values
    assert_shifts_to(partonic.fill_histogram(ak.Array(table), config, x, model=toy_model), expected)


@pytest.mark.parametrize(
    ("shift", "cause"),
    [
        ({"foton_pt": "1.1 * photon_pt"}, "shifts 'foton_pt'.*photon_pt"),
        ({"photon_pt": "1.1 * ph_pt"}, "'shift'.*no branch 'ph_pt'"),
        ({"photon_pt": "photon_pt - 5"}, "'shift'.*cannot be negative"),
        ({"photon_pt": "photon_pt + sqrt(photon_eta)"}, "'shift' is nan"),
        ({"photon_pt": "0.01 * photon_pt"}, "'shift' is mostly over 3 times"),
        ({"photon_pt": "photon_pt * ratios"}, "'shift' gives lists"),
    ],
)
def test_a_bad_shift_is_refused_by_name(shift, cause):
    with pytest.raises(InputError, match=cause):
        fill(varied_pairs(400, seed=1), shift)


def test_a_skipped_event_leaves_the_shifted_pairs_too(tmp_path):
    table = varied_pairs(400, seed=1) | {"scale": np.full(400, 1.1)}
    table["scale"][::50] = np.nan
    path, settings = write_tree(tmp_path / "events.root", table), {"invalid": "skip"}
    found = fill(path, {"hadron_pt": "scale * hadron_pt"}, input=settings)
    weight = table["weight"] * ~np.isin(table["event"], table["event"][::50])
    assert_close(found.values, totals(table, weight))
    assert_shifts_to(found, totals(table | {"hadron_pt": 1.1 * table["hadron_pt"]}, weight))


@pytest.fixture(scope="module")
def leading_order_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("lo") / "lo.root"
    partonic.generate_events("lo", rhic(objects={"photon": {"pt": [4.7, 17]}}), path, points=4000)
    return path


def test_a_generated_file_is_shifted_as_far_as_it_reaches(leading_order_file):
    for factor in (1.05, 0.9):
        found = fill(leading_order_file, {"photon_pt": f"{factor} * photon_pt"})
        cuts = {"photon": {"pt": [5 / factor, 15 / factor]}}
        assert_shifts_to(found, fill(leading_order_file, objects=cuts).values)
    for shift, cause in (
        ({"photon_pt": "1.1 * photon_pt"}, r"photon pt in \[4.7, 17\]"),
        ({"photon_pt": "0.85 * photon_pt"}, r"photon pt in \[4.7, 17\]"),
        ({"hadron_pt": "1.01 * hadron_pt"}, r"hadron pt in \[2, inf\]"),
        ({"photon_eta": "photon_eta - 0.01"}, "photon eta"),
        ({"hadron_phi": "hadron_phi + 0.01"}, "a cut on hadron_phi"),
    ):
        with pytest.raises(InputError, match=f"{cause}.*lacks the events.*'shift'"):
            fill(leading_order_file, shift)


def test_a_shift_needs_the_particles_that_pythia_did_not_store(tmp_path):
    stored = {"pythia": {"particle_pt_min": 2.0, "settings": ["PartonLevel:MPI = off"]}}
    objects = {"photon": {"isolation": False}}
    config = {"extends": "isolated-photon", "generator": stored, "objects": objects}
    partonic.generate_events("pythia", config, path := tmp_path / "pythia.root", points=300)
    shift = {"hadron_pt": "1.1 * hadron_pt"}
    with pytest.raises(InputError, match=r"particle pt in \[2, inf\].*'shift'"):
        fill(path, shift, objects=objects)
    with pytest.raises(InputError, match=r"photon pt in \[5, 15\].*'shift'"):
        fill(path, {"photon_pt": "1.01 * photon_pt"}, objects=objects)
    found = fill(path, shift, objects=objects | {"hadron": {"pt": [2.5, np.inf]}})
    lower = objects | {"hadron": {"pt": [2.5 / 1.1, np.inf]}}
    assert_shifts_to(found, fill(path, x=Variable("1.1 * hadron_pt", EDGES), objects=lower).values)
