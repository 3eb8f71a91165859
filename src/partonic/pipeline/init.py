"""Looks at a file and writes an analysis file for it."""

import json
import math
import re
import tomllib
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from textwrap import indent
from typing import Any

import numpy as np

from partonic.analysis.beams import BEAM_TOLERANCE, NUCLEI
from partonic.analysis.loading import load_analysis
from partonic.analysis.mapping import PARTICLE
from partonic.analysis.schema import NEUTRINOS
from partonic.errors import InputError
from partonic.pipeline.init_text import comment, quoted
from partonic.pipeline.init_trial import try_out
from partonic.pipeline.init_variations import draft_variations
from partonic.read.checks.suitability import beam_names, is_parton
from partonic.read.data_sets import is_data_set
from partonic.read.formats.format import Opened
from partonic.read.guessing.guess import Guess, guess_columns, rank_tree
from partonic.read.guessing.numbers import CROSS_SECTION, Choice
from partonic.read.guessing.objects import PHOTON, meson_among
from partonic.read.paths import Location, locate
from partonic.read.recognition import open_text, open_trees
from partonic.read.root.files import share_root
from partonic.write.outputs import PathLike, staged

RHIC_SQRT_S, LHC_SQRT_S = 500.0, 13000.0
PARTONS = list(filter(is_parton, range(-5, 22)))
FEW_PHOTONS = 0.05
"""With a smaller share of the photons below the preset's upper cut, the cuts follow the file."""
TEMPLATE = """\
# An analysis for partonic. It takes all that is not set here from the preset.
extends = "rhic"  # or lhc, tevatron, rhic-event, isolated-photon

[input]
# tree = "analysis/pairs"
# units = "MeV"

[input.branches]  # native name = the file's name
# photon = "ph"
# weight = "w"

[beams]
sqrt_s = 500.0  # GeV
"""
SKELETON = """\
# For one row per pair, or for a list of photons and one of hadrons:
# photon_pt = ""
# photon_eta = ""  # or an expression, such as "-log(tan(theta / 2))"
# photon_phi = ""
# and hadron_pt, hadron_eta and hadron_phi. For one list of all particles, Particle_pt, _eta, _phi
# and _pdgId. The truth is x1, x2, and z or parton_pt."""
CUTS = """
# To change a cut:
# [cuts]
# harder = "photon_pt > 6"
"""


@dataclass(frozen=True)
class Draft:
    """What `init_analysis` made."""

    text: str
    unresolved: tuple[str, ...]
    """What it could not work out. Each is also a TODO in the text."""
    path: Path | None

    def summary(self) -> dict[str, Any]:
        outputs = [] if self.path is None else [str(self.path)]
        return {"analysis": self.text, "unresolved": list(self.unresolved), "outputs": outputs}


def init_analysis(
    input: PathLike | None = None, output: PathLike | None = None, *, force: bool = False
) -> Draft:
    """Look at a file of events, and draft a commented analysis file for it.

    Parameters
    ----------
    input
        The file. Of a glob, only the first file is read. Without an input, the draft is a template.
    output
        The file to save the draft in, if any.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Draft
        Its `text` is the analysis file, `unresolved` lists what could not be worked out, and `path`
        is the output.

    Raises
    ------
    InputError
        If the input cannot be read, or the output cannot be written.
    """
    locations = [] if input is None else locate([input])
    if locations and is_data_set(locations[0]):
        raise InputError(
            f"{input}: init looks at one file of events. Give one that this file lists"
        )
    path = None if output is None else Path(output)
    inputs = [location.path for location in locations]
    with staged([path] if path else [], force=force, inputs=inputs) as drafts:
        text, unresolved = _write(locations[0]) if locations else (TEMPLATE + CUTS, [])
        for draft in drafts.values():
            draft.write_text(text, encoding="utf-8")
    return Draft(text, tuple(unresolved), path)


def _write(location: Location) -> tuple[str, list[str]]:
    todo: list[str] = []
    with ExitStack() as resources:
        opened, tree = _open(location, resources, todo)
        guess = guess_columns(opened)
    has_list = guess.has_record or PARTICLE in guess.objects
    ids = guess.ids if has_list else frozenset()
    is_dijet = bool(ids) and PHOTON not in ids and not guess.has_hadrons
    has_hadrons = guess.has_hadrons or not (ids or "photon" in guess.objects)
    others = f". Unused objects with a momentum: {', '.join(guess.others)}" if guess.others else ""
    if not (has_list or "photon" in guess.objects):
        todo.append(f"No photon or particle list was found{others}")
    elif not has_hadrons:
        instead = "the two hardest jets" if is_dijet else "the photon alone"
        todo.append(
            f"No hadrons were found, so there is no z, and this analysis uses {instead}{others}"
        )

    sqrt_s, beams = _beams(opened, guess, todo)
    start = f"{_input(tree, guess, todo)}\n{beams}\n"
    if is_dijet:
        physics = _dijet(sqrt_s, ids, todo)
    else:
        preset = "isolated-photon" if not has_hadrons else "rhic" if sqrt_s < 1000 else "lhc"
        start = f"extends = {quoted(preset)}\n\n{start}"
        physics = _objects(preset, sqrt_s, guess, todo)
    is_guessed = not (opened.format.beams or guess.beams)
    outcome = try_out(location, tomllib.loads(start + physics), guess, sqrt_s_guessed=is_guessed)
    todo += outcome.notes
    physics = _without_targets(physics, outcome.unusable)
    physics += draft_variations(outcome.variations, todo) + ("" if is_dijet else CUTS)
    kind = f" ({opened.format.name})" if opened.format.name else ""
    heading = comment(f"An analysis for {Path(location.path).name}{kind}.")
    notes = "".join(comment(f"TODO: {item.rstrip('.')}.") for item in todo)
    return f"{heading}{notes}\n{start}{physics}", todo


def _open(location: Location, resources: ExitStack, todo: list[str]) -> tuple[Opened, str | None]:
    """The likeliest tree, and its name if the analysis must give it."""
    if text := open_text(location, (RHIC_SQRT_S / 2,) * 2):
        return text, None
    directory = resources.enter_context(share_root(location.path))
    trees = open_trees(location.path, directory, location.tree)
    ranks = list(map(rank_tree, trees))
    best = trees[ranks.index(max(ranks))]
    alike = (item for item, rank in zip(trees, ranks, strict=True) if rank[:-1] == max(ranks)[:-1])
    if rivals := [item.table.origin.tree for item in alike if item is not best]:
        names = ", ".join(rivals)
        todo.append(f"The tree {best.table.origin.tree} was taken, but there are also {names}")
    return best, best.table.origin.tree if location.tree or trees[1:] else None


def _beams(opened: Opened, guess: Guess, todo: list[str]) -> tuple[float, str]:
    if not (beams := opened.format.beams or guess.beams):
        by_momenta = LHC_SQRT_S if guess.hardest > RHIC_SQRT_S / 5 else RHIC_SQRT_S
        sqrt_s = opened.format.usual_sqrt_s or by_momenta
        todo.append(f"The file does not state its beams. Check sqrt_s: {sqrt_s:g} GeV is a guess")
        return sqrt_s, f'[beams]\nparticles = ["p", "p"]\nsqrt_s = {sqrt_s}  # GeV\n'
    digits, source = (5, "the file states") if opened.format.beams else (3, "the particles show")
    sqrt_s = float(f"{2 * math.sqrt(math.prod(beams.energies)):.{digits}g}")
    if not opened.format.beams:
        todo.append(f"Check sqrt_s: {sqrt_s:g} GeV follows from the incoming particles")
    names = beam_names(beams)
    if not names:
        todo.append(f"The beams have the ids {beams.ids}, and are taken to be protons")
    particles = f"particles = {json.dumps(names or ['p', 'p'])}\n"
    if not NUCLEI.keys().isdisjoint(names or ()):
        todo.append("A beam is a nucleus. Check that its energy is that of one nucleon")
    energy = f"sqrt_s = {sqrt_s}"
    if not math.isclose(*beams.energies, rel_tol=BEAM_TOLERANCE if opened.format.beams else 0.02):
        energy = f"energies = {[float(f'{value:.{digits}g}') for value in beams.energies]}"
    return sqrt_s, f"[beams]  # as {source} them\n{particles}{energy}\n"


def _input(tree: str | None, guess: Guess, todo: list[str]) -> str:
    lines = ["[input]"]
    if tree:
        lines.append(f"tree = {quoted(tree)}")
    if guess.in_mev:
        lines.append('units = "MeV"')
        todo.append("The momenta are so large that they were taken to be in MeV. Check units")
    lines += ["", "[input.branches]  # native name = the file's name"]
    lines += [
        f"{name} = {quoted(branch) if branch else 'false'}"
        for name, branch in guess.branches.items()
    ]
    if not (guess.branches or guess.has_record):
        lines.append(SKELETON)
    todo += guess.doubts
    for name, choice in guess.choices.items():
        if choice.is_sure:
            lines.append(f"{name} = {quoted(choice.candidates[0])}  # guessed from its name")
        elif choice.candidates:
            lines.append(f"# {name} = {quoted(choice.candidates[0])}")
            todo.append(_question(name, choice))
        elif name == "weight" and choice.lookalikes:
            lines.append("weight = false  # no branch with such a name holds an entry's weight")
    return "\n".join(lines) + "\n" + _other_collections(guess)


def _other_collections(guess: Guess) -> str:
    if not guess.others:
        return ""
    text = f"The file also has {', '.join(guess.others)}."
    if guess.reconstructed:
        text += " To work at detector level, map reconstructed collections as below."
    lines = (f"# {role} = {quoted(name)}\n" for role, name in guess.reconstructed.items())
    return comment(text) + "".join(lines)


def _question(name: str, choice: Choice) -> str:
    first, *others = shown = choice.candidates[:10]
    if others:
        text = f"Set {name} to one of {', '.join(shown)}"
        text += ", or a product of them" * (name == "weight")
    elif name == "event":
        text = f"Set event to {first}, if the rows that share it are one event, or else to false"
    else:
        text = f"Set {name} to {first}, if that is what it holds"
        text += ", or else to false" * (name in ("weight", "hadron_pdgId"))
    if name == "weight" and (total := next(filter(CROSS_SECTION.fullmatch, shown), None)):
        text += (
            f". If {total} is the cross section of the whole sample, divide it by the number of "
            "events that were generated"
        )
    return text


def _objects(preset: str, sqrt_s: float, guess: Guess, todo: list[str]) -> str:
    objects = load_analysis(preset).objects
    photon = objects["photon"]
    pt, eta = list(photon.pt), list(photon.eta)
    if len(guess.photon_pt) and np.mean(guess.photon_pt <= pt[1]) < FEW_PHOTONS:
        lower, upper = np.quantile(guess.photon_pt, [FEW_PHOTONS, 0.99])
        pt = [5.0 * math.floor(lower / 5), 5.0 * math.floor(upper / 5) + 5]
        todo.append(f"The photons are harder than the preset's, so their pt is {pt}. Check it")
    if preset == "isolated-photon" and sqrt_s >= 1000:
        eta = list(load_analysis("lhc").objects["photon"].eta)
    text = f"[objects.photon]  # the grid's edges follow these cuts\npt = {pt}\neta = {eta}\n"
    if guess.in_collections and "photon" in guess.objects:
        text += "isolation = false\n"
        todo.append(
            "The photons are a collection of their own, and are not tested for isolation. To test "
            "it, remove isolation = false and map photon_isolated to a flag, or Particle to tracks"
        )
    if hadron := objects.get("hadron"):
        ids = meson_among(guess.ids) or hadron.pdg_ids
        if ids != hadron.pdg_ids:
            todo.append(f"No charged pion was seen, so the hadron's pdg_ids are {list(ids)}")
        text += f"\n[objects.hadron]\npdg_ids = {list(ids)}\n"
        text += f"pt = {list(hadron.pt)}\neta = {list(hadron.eta)}\n"
    return text


def _dijet(sqrt_s: float, ids: Collection[int], todo: list[str]) -> str:
    """The example, with its range of pT brought within the beams' reach."""
    if others := sorted(code for code in ids if not is_parton(code) and code not in NEUTRINOS):
        todo.append(
            f"The jets take in all but neutrinos, and so the ids {', '.join(map(str, others))} "
            f"too. For jets of partons alone, set pdg_ids = {PARTONS} for both"
        )
    example = (files("partonic_data") / "dijet.toml").read_text(encoding="utf-8")
    lower, upper = min(20.0, float(f"{sqrt_s / 20:.1g}")), min(500.0, sqrt_s / 2)
    text = example[example.index("[objects.") :]
    return text.replace("pt = [20.0,", f"pt = [{lower},").replace(", 500.0]", f", {upper}]")


def _without_targets(physics: str, names: Collection[str]) -> str:
    """Those that it spells out become comments, and those of its preset switched off."""
    if "[targets." in physics:
        for name in names:
            table = rf"\[targets\.{name}]\n(?:.+\n)*"
            physics = re.sub(table, lambda match: indent(match[0], "# "), physics)
    elif names:
        physics += "\n[targets]  # to keep one, map its truth above and delete its line here\n"
        physics += "".join(f"{name} = false\n" for name in names)
    return physics
