"""Times every command and its Python function: python benchmarks/commands.py FOLDER [NAME...]

Each runs as a whole process on a small and a large input, beside a floor: a program that only
reads that input, or a plainer job. The script needs PARTONIC_REFERENCE_DATA and 2 GB in FOLDER,
and prints a Markdown table. With FUNCTIONS=0 it leaves out the functions.
"""

import os
import shlex
import sys
from contextlib import chdir
from dataclasses import replace
from functools import cache
from pathlib import Path
from string import Formatter
from typing import NamedTuple

import numpy as np
from measuring import DETECTOR, TRUTH, as_toml, write_toy_file
from rdataframe import PARTONIC, REPEATS, race, timed
from samples import Samples

from partonic.sets.ensemble import load_ensemble
from partonic.sets.writing import write_set

SIZES = {
    "small": {"points": 5e4, "entries": 1e5, "bins": 2, "replicas": 40, "few": 2e4, "steps": 50},
    "large": {"points": 5e5, "entries": 1e6, "bins": 20, "replicas": 400, "few": 2e5, "steps": 500},
}
READERS = {
    "uproot": "import uproot\nfor _ in uproot.iterate(sys.argv[1:]): pass",
    "NumPy": "import glob, numpy as np\ndict(np.load(sys.argv[1]))\n"
    "for path in (path for set in sys.argv[2:] for path in glob.glob(set + '/*.dat')):\n"
    "    [np.fromstring(block, sep=' ') for block in open(path).read().split('---')[1:-1]]",
    "json": "import json\njson.load(open(sys.argv[1]))",
}


class Job(NamedTuple):
    """A name in braces is a key of SIZES or a method of Inputs."""

    command: str
    function: str
    """Its call, without `force` and the closing bracket."""
    floor: str
    """A key of READERS with its files, or another command."""


EVENTS, TABLE = "uproot {events}", "NumPy {table} {pdf}"
ETA = "-x hadron_eta --bins {bins}", "partonic.Variable('hadron_eta', {bins})"
PLAIN = f"plot spectrum generate:nlo,n={{points}} -c tevatron {ETA[0]} -o out.png"
JOBS = {
    "demo": Job("demo -o out", "demo('out'", "uproot {demo}"),
    "init": Job("init {events} -o out.toml", "init_analysis('{events}', 'out.toml'", EVENTS),
    "run": Job("run {events} -c tevatron -o out", "run('{events}', 'tevatron', 'out'", EVENTS),
    "grid": Job(
        "grid {events} -c tevatron -o out.root",
        "fill_grid('{events}', 'tevatron', 'out.root'",
        EVENTS,
    ),
    "fit": Job(
        "fit {events} -c tevatron -o out.json", "fit('{events}', 'tevatron', 'out.json'", EVENTS
    ),
    "predict": Job(
        "predict {events} -m {model} -o out.root",
        "write_predictions('{events}', '{model}', 'out.root'",
        EVENTS,
    ),
    "evaluate": Job(
        "evaluate {events} -m {model} -o out", "evaluate('{events}', '{model}', 'out'", EVENTS
    ),
    "plot spectrum": Job(
        f"plot spectrum {{events}} -c tevatron {ETA[0]} -o out.png",
        f"spectrum_figure('{{events}}', 'tevatron', {ETA[1]}, 'out.png'",
        EVENTS,
    ),
    "plot map": Job(
        "plot map {events} -c tevatron -x x1 -y z -o out.png",
        "map_figure('{events}', 'tevatron', 'x1', 'z', 'out.png'",
        EVENTS,
    ),
    "plot response": Job(
        "plot response {events} -m {model} -o out.png",
        "response_figure('{events}', '{model}', 'out.png'",
        EVENTS,
    ),
    "plot resolution": Job(
        "plot resolution {events} -m {model} -o out.png",
        "resolution_figure('{events}', '{model}', 'out.png'",
        EVENTS,
    ),
    "measure": Job(
        f"measure {{data}} --simulation {{simulation}} -c detector.toml --truth truth.toml "
        f"{ETA[0]} --luminosity 1 -o out",
        f"measure_spectrum('{{data}}', '{{simulation}}', 'detector.toml', 'truth.toml', {ETA[1]}, "
        "luminosity=1, output='out'",
        "uproot {data} {simulation}",
    ),
    "fold": Job(
        "fold {measured}/spectrum.json --response {measured} -o out.json",
        "fold_spectrum('{measured}/spectrum.json', '{measured}', 'out.json'",
        "json {measured}/spectrum.json",
    ),
    "generate": Job(
        "generate nlo -c tevatron -n {points} -o out.root",
        "generate_events('nlo', 'tevatron', 'out.root', points={points}",
        PLAIN,
    ),
    "tabulate": Job(
        f"tabulate nlo -c tevatron {ETA[0]} -n {{points}} -o out.table",
        f"tabulate('nlo', 'tevatron', {ETA[1]}, output='out.table', points={{points}}",
        PLAIN,
    ),
    "compare": Job(
        "compare {table} {spectrum} --pdf {pdf} -o out",
        "compare('{table}', '{spectrum}', 'out', pdf='{pdf}'",
        TABLE,
    ),
    "constrain": Job(
        "constrain {table} {spectrum} --pdf {pdf} -o out",
        "constrain([('{table}', '{spectrum}')], 'out', pdf='{pdf}'",
        TABLE,
    ),
    "project": Job(
        "project {table} --luminosity 1 --pdf {pdf} -o out",
        "project('{table}', 1, 'out', pdf='{pdf}'",
        TABLE,
    ),
    "export model": Job(
        "export {model} -o out.onnx", "export_model('{model}', 'out.onnx'", "json {model}"
    ),
    "export spectrum": Job(
        "export {measured}/spectrum.json -o out.tar.gz",
        "export_spectrum('{measured}/spectrum.json', 'out.tar.gz'",
        "json {measured}/spectrum.json",
    ),
    "export table": Job(
        "export {table} -o out.pineappl.lz4",
        "export_table('{table}', 'out.pineappl.lz4'",
        "NumPy {table}",
    ),
    "learn": Job(
        "learn events {born} --columns photon_pt,hadron_pt,z --steps {steps} -o out.json",
        "learn_events('{born}', 'out.json', columns=['photon_pt', 'hadron_pt', 'z'], "
        "settings=partonic.LearnSettings(steps={steps})",
        "uproot {born}",
    ),
    "sample": Job(
        "sample {flow} -n {points} --allow-failed -o out.root",
        "write_sample('{flow}', 'out.root', events={points}, allow_failed=True",
        "json {flow}",
    ),
    "study": Job(
        "study -c isolated-photon --size {few} --method correction -o out",
        "run_study('out', ['isolated-photon'], size={few}, methods=['correction']",
        "grid generate:nlo,n={few} -c isolated-photon -o out.root",
    ),
}


class Inputs:
    """Makes each input of one size when it is first asked for."""

    def __init__(self, folder, size):
        self.samples, self.size = Samples(folder / size), SIZES[size]
        for name, analysis in (("detector", DETECTOR), ("truth", TRUTH)):
            (folder / size / f"{name}.toml").write_text("".join(as_toml(analysis)))

    def filled(self, text):
        names = {name for _, name, _, _ in Formatter().parse(text) if name}
        return text.format_map(
            {name: self.size.get(name) or getattr(self, name)() for name in names}
        )

    def command(self, text):
        return [*PARTONIC, *shlex.split(self.filled(text)), "--force"]

    def made_by(self, name, text):
        """The command's own output is replaced."""
        text = text.partition(" -o ")[0]
        return self.samples.made(name, lambda path: timed([*self.command(text), "-o", path]))

    def demo(self):
        return Path(__file__).parents[1] / "data/pythia_rhic_demo.root"

    def events(self):
        return self.made_by("events.root", "generate nlo -c tevatron -n {points}")

    def born(self):
        return self.made_by("born.root", "generate lo -c tevatron -n {few}")

    def model(self):
        return self.made_by("model.json", "fit {events} -c tevatron")

    def flow(self):
        """One serves both sizes, which differ in the number of draws."""
        return Inputs(self.samples.folder.parent, "small").made_by(
            "flow.json", JOBS["learn"].command
        )

    def table(self):
        return self.made_by("eta.table", JOBS["tabulate"].command)

    def measured(self):
        return self.made_by("measured", JOBS["measure"].command)

    def spectrum(self):
        return self.made_by("spectrum.json", PLAIN.replace(" -c", ",seed=2 -c"))

    def data(self):
        entries = int(self.size["entries"])
        return self.samples.made("data.root", lambda path: write_toy_file(path, entries, 1, 0.3))

    def simulation(self):
        entries = int(self.size["entries"])
        return self.samples.made("mc.root", lambda path: write_toy_file(path, entries, 2, 0))

    def pdf(self):
        """Random mixtures of JAM's replicas."""

        def write(folder):
            fit = load_ensemble(str(self.samples.reference / "public/JAM20-SIDIS_PDF_proton_nlo"))
            values = np.array([member.values for member in fit.members])
            shares = np.random.default_rng(1).dirichlet([0.1] * len(values), self.size["replicas"])
            mixed = [replace(fit.members[0], values=np.tensordot(own, values, 1)) for own in shares]
            write_set(folder, replace(fit, members=tuple(mixed)), "For timing only")

        return self.samples.made("mixed", write)


@cache
def cost(*command):
    """Each turn gets an empty folder, since `study` would go on from an earlier one."""
    before = sum(os.times()[2:4])
    [timing] = race(["sh", "-c", 'rm -rf out; exec "$@"', "sh", *command])
    cpu = (sum(os.times()[2:4]) - before) / REPEATS
    return f"{timing.seconds:.1f} ({cpu:.1f}) s, {timing.megabytes:.0f} MB"


def row(job, inputs):
    function = f"import partonic; partonic.{inputs.filled(job.function)}, force=True)"
    name, *files = shlex.split(inputs.filled(job.floor))
    floor = [sys.executable, "-c", f"import sys\n{READERS.get(name)}", *files]
    return (
        cost(*inputs.command(job.command)),
        cost(sys.executable, "-c", function) if os.environ.get("FUNCTIONS") != "0" else "",
        f"{name}: {cost(*(floor if name in READERS else inputs.command(job.floor)))}",
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]).absolute()
    print("| Job | Input | Command: time (CPU time), memory | Function | Floor |")
    print("|---|---|---|---|---|")
    for name in sys.argv[2:] or JOBS:
        for size in SIZES if "{" in JOBS[name].command else ["small"]:
            inputs = Inputs(folder, size)
            with chdir(inputs.samples.folder):
                print("|", " | ".join([name, size, *row(JOBS[name], inputs)]), "|", flush=True)
