"""Files as a job leaves them that dies, copied while ROOT writes them."""

import shlex
import shutil

import pytest
from native import needs, root_script, run

import partonic
from partonic import InputError

pytestmark = needs("root")

WRITE = """
    TFile file("open.root", "recreate");
    TTree tree("events", "");
    TLorentzVector photon, hadron; hadron.SetPtEtaPhiM(4, 0, 3, 0);
    tree.Branch("photon", &photon, 2000, 0); tree.Branch("hadron", &hadron, 2000, 0);
    const auto fill = [&](int entries) {
      while (tree.GetEntries() < entries) {
        photon.SetPtEtaPhiM(6 + tree.GetEntries() / 100., 0, 0, 0); tree.Fill();
      }
    };
    const auto die = [&](const char *name) { gSystem->CopyFile("open.root", name); };
    fill(100); die("unsaved.root");
    tree.AutoSave(); fill(200); tree.AutoSave(); fill(300); tree.AutoSave(); die("saved.root");
    fill(500); die("lost some.root");
    tree.Write(); die("written.root");
"""
ANALYSIS = {"extends": "rhic", "input": {"branches": {"photon": "photon", "hadron": "hadron"}}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unclosed")
    root_script(WRITE, folder)
    return folder


def assert_holds(path, entries):
    found = partonic.select(path, ANALYSIS, runner=partonic.Runner(chunk_size=170))
    assert found.photon_pt.tolist() == pytest.approx([6 + n / 100 for n in range(entries)])


@pytest.mark.parametrize(("name", "entries"), [("saved.root", 300), ("written.root", 500)])
def test_the_last_saved_tree_is_read(folder, both_readers, caplog, tmp_path, name, entries):
    # A copy, since each file is warned of only once.
    assert_holds(shutil.copy(folder / name, tmp_path), entries)
    assert caplog.text.count("was never closed") == 1


def test_lost_entries_are_refused_with_a_command_that_keeps_the_rest(folder):
    with pytest.raises(InputError, match="never closed.*300 entries of 'events'") as refusal:
        partonic.select(folder / "lost some.root", ANALYSIS)
    command = shlex.split(str(refusal.value).partition("with ROOT: ")[2])
    assert run(*command, folder=folder).returncode == 0
    assert_holds(folder / "mended.root", 300)


def test_a_file_without_a_saved_tree_is_refused(folder):
    with pytest.raises(InputError, match="unsaved.root: was never closed, and no tree was saved"):
        partonic.select(folder / "unsaved.root", ANALYSIS)
