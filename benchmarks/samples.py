"""Makes the benchmark's programs and inputs in a folder, unless they are there already."""

import os
import shlex
import subprocess
from pathlib import Path

import uproot

import partonic

PEERS = Path(__file__).with_name("peers")
ZSTD, LZ4, ZLIB = 505, 404, 101


class Samples:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.reference = Path(os.environ["PARTONIC_REFERENCE_DATA"]).absolute()
        self.pythia = self.reference / "samples/pythia_rhic_test.root"

    def _made(self, name, make):
        path, draft = self.folder / name, self.folder / f"draft-{name}"
        if not path.exists():
            draft.unlink(missing_ok=True)
            make(draft)
            draft.rename(path)
        return path

    def program(self, name):
        source = self.reference / "peers" if name == "rdataframe_peer" else PEERS
        flags = subprocess.check_output(["root-config", "--cxx", "--cflags", "--libs"], text=True)
        compiler, *flags = shlex.split(flags)
        flags += ["-O3", "-Wno-return-type", f"-I{self.folder}", f"-I{self.reference / 'peers'}"]
        return self._made(
            name,
            lambda path: subprocess.check_call(
                [compiler, source / f"{name}.cxx", *flags, "-o", path]
            ),
        )

    def model(self):
        train = self.reference / "samples/pythia_rhic_train.root"
        model = self._made("model.json", lambda path: partonic.fit(train, "rhic", path))
        partonic.export_model(model, self.folder / "model.h", force=True)
        return model

    def links(self, original, count):
        return [
            self._made(f"{original.stem}-{number}.root", lambda path: path.symlink_to(original))
            for number in range(count)
        ]

    def rewritten(self, name, inputs, compression, layout="ttree"):
        command = [self.program("rewrite"), "", str(compression), layout, *inputs]
        return self._made(
            f"{name}.root", lambda path: subprocess.check_call([command[0], path, *command[2:]])
        )

    def small(self, entries):
        def write(path):
            with uproot.open(self.pythia) as file, uproot.recreate(path) as output:
                columns = file["events"].arrays(filter_name="/^[^n]/", entry_stop=entries, how=dict)
                output.mktree("events", columns)

        return self.rewritten("small", [self._made("slice.root", write)], ZSTD)

    def generated(self, order, points):
        path = self._made(
            f"{order}.root",
            lambda path: partonic.generate_events(order, "rhic", path, points=points),
        )
        # Rewritten, it is a plain ntuple as any other generator would give it.
        return self.rewritten(f"{order}-plain", [path], ZSTD)

    def cases(self):
        """By name: the peer's program, and a function that gives the inputs."""

        def large(name, compression, layout="ttree", copies=50, times=4):
            inputs = self.links(self.pythia, copies)
            return self.links(self.rewritten(name, inputs, compression, layout), times)

        lists = {
            "copies": lambda: self.links(self.pythia, 200),
            "one-file": lambda: large("zstd", ZSTD, copies=200, times=1),
            "lz4": lambda: large("lz4", LZ4),
            "zlib": lambda: large("zlib", ZLIB),
            "rntuple": lambda: large("rntuple", ZSTD, "rntuple"),
            "small-files": lambda: self.links(self.small(5000), 1000),
            "tiny-baskets": lambda: large("tiny", ZSTD, "tiny", copies=10),
        }
        tables = {
            "pair-table": lambda: self.links(self.generated("lo", 5e6), 8),
            "nlo-groups": lambda: self.links(self.generated("nlo", 1.35e6), 8),
        }
        return {name: ("rdataframe_peer", make) for name, make in lists.items()} | {
            name: ("pairs", make) for name, make in tables.items()
        }
