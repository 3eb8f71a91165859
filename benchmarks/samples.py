"""Makes the benchmark's programs and inputs in a folder, unless they are there already."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import uproot

import partonic

CHECKOUT = Path(__file__).parents[1]
PEERS = Path(__file__).with_name("peers")
ZSTD, LZ4, ZLIB = 505, 404, 101


class Samples:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.reference = Path(os.environ["PARTONIC_REFERENCE_DATA"]).absolute()
        self.pythia = self.reference / "samples/pythia_rhic_test.root"

    def made(self, name, make):
        path = self.folder / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.folder) as drafts:
                make(Path(drafts, name))
                Path(drafts, name).rename(path)
        return path

    def source(self, commit=None):
        """The folder to put on PYTHONPATH for an earlier commit, or else for the checkout."""

        def unpack(folder):
            folder.mkdir()
            archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=CHECKOUT)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)

        return (self.made(commit, unpack) if commit else CHECKOUT) / "src"

    def program(self, name):
        source = self.reference / "peers" if name == "rdataframe_peer" else PEERS
        flags = subprocess.check_output(["root-config", "--cxx", "--cflags", "--libs"], text=True)
        compiler, *flags = shlex.split(flags)
        flags += ["-O3", "-Wno-return-type", f"-I{self.folder}", f"-I{self.reference / 'peers'}"]
        return self.made(
            name,
            lambda path: subprocess.check_call(
                [compiler, source / f"{name}.cxx", *flags, "-o", path]
            ),
        )

    def model(self):
        train = self.reference / "samples/pythia_rhic_train.root"
        model = self.made("model.json", lambda path: partonic.fit(train, "rhic", path))
        partonic.export_model(model, self.folder / "model.h", force=True)
        return model

    def copies(self, name, original, files, times=1, compression=ZSTD, layout="ttree"):
        """Plain ntuples that each hold the original `times` over, with other weights each time."""
        names = [f"{number}.root" for number in range(files)]

        def write(folder):
            folder.mkdir()
            settings = [str(compression), layout, str(times)]
            outputs = [folder / own for own in names]
            subprocess.check_call([self.program("rewrite"), *settings, original, *outputs])

        folder = self.made(name, write)
        return [folder / own for own in names]

    def small(self, entries):
        def write(path):
            with uproot.open(self.pythia) as file, uproot.recreate(path) as output:
                columns = file["events"].arrays(filter_name="/^[^n]/", entry_stop=entries, how=dict)
                output.mktree("events", columns)

        return self.made("slice.root", write)

    def generated(self, order, points):
        return self.made(
            f"{order}.root",
            lambda path: partonic.generate_events(order, "rhic", path, points=points),
        )

    def cases(self):
        """By name: the peer's program, and a function that gives the inputs."""
        lists = {
            "copies": lambda: self.copies("copies", self.pythia, 200),
            "one-file": lambda: self.copies("one-file", self.pythia, 1, 200),
            "lz4": lambda: self.copies("lz4", self.pythia, 4, 50, LZ4),
            "zlib": lambda: self.copies("zlib", self.pythia, 4, 50, ZLIB),
            "rntuple": lambda: self.copies("rntuple", self.pythia, 4, 50, layout="rntuple"),
            "small-files": lambda: self.copies("small", self.small(5000), 1000),
            "tiny-baskets": lambda: self.copies("tiny", self.pythia, 4, 10, layout="tiny"),
        }
        tables = {
            "pair-table": lambda: self.copies("lo", self.generated("lo", 5e6), 8),
            "nlo-groups": lambda: self.copies("nlo", self.generated("nlo", 1.35e6), 8),
        }
        return {name: ("rdataframe_peer", make) for name, make in lists.items()} | {
            name: ("pairs", make) for name, make in tables.items()
        }
