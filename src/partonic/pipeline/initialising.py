"""Looks at a file and writes an analysis file for it."""

import json
import math
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np

from partonic.analysis.description import LEADING_ORDER
from partonic.analysis.loading import load_analysis
from partonic.analysis.mapping import PARTICLE
from partonic.errors import TRY_INIT, InputError
from partonic.io.format import Opened
from partonic.io.guessing import Guess, guess_columns
from partonic.io.inputs import open_sources
from partonic.io.layout import Need
from partonic.io.members import owners
from partonic.io.outputs import PathLike, staged
from partonic.io.paths import Location, locate
from partonic.io.recognition import open_text, open_trees
from partonic.io.root import share_root
from partonic.io.suitability import beam_names
from partonic.selection.pairs import select_pairs

RHIC_SQRT_S, LHC_SQRT_S = 500.0, 13000.0
PLAUSIBLE_RATIO = 1.5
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
    """A commented analysis file for `input`, saved if `output` is given.

    Of a glob, the first file is looked at. Without an input, it is a template.
    """
    locations = [] if input is None else locate([input])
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
    ids = opened.format.final_ids or guess.ids
    is_dijet = bool(ids) and 22 not in ids and not guess.has_hadrons
    has_hadrons = guess.has_hadrons or not (ids or "photon" in guess.objects)
    others = f". Unused objects with a momentum: {', '.join(guess.others)}" if guess.others else ""
    if not (guess.has_record or {PARTICLE, "photon"} & guess.objects.keys()):
        todo.append(f"No photon or particle list was found{others}")
    elif not has_hadrons:
        instead = "the two hardest jets" if is_dijet else "the photon alone"
        todo.append(
            f"No hadrons were found, so there is no z, and this analysis uses {instead}{others}"
        )

    sqrt_s, beams = _beams(opened, guess, todo)
    if is_dijet:
        example = (files("partonic_data") / "dijet.toml").read_text(encoding="utf-8")
        start, physics = "", example[example.index("[objects.") :]
    else:
        preset = "isolated-photon" if not has_hadrons else "rhic" if sqrt_s < 1000 else "lhc"
        start, physics = f"extends = {_quoted(preset)}\n\n", _objects(preset, sqrt_s, guess, todo)
    body = f"{start}{_input(tree, guess, todo)}\n{beams}\n{physics}"
    body += _try_out(location, body, guess, todo, sqrt_s_guessed=not opened.format.beams)
    kind = f" ({opened.format.name})" if opened.format.name else ""
    heading = _comment(f"An analysis for {Path(location.path).name}{kind}.")
    notes = "".join(_comment(f"TODO: {item.rstrip('.')}.") for item in todo)
    return f"{heading}{notes}\n{body}{'' if is_dijet else CUTS}", todo


def _open(location: Location, resources: ExitStack, todo: list[str]) -> tuple[Opened, str | None]:
    """The likeliest tree, and its name if the analysis must give it."""
    if text := open_text(location, RHIC_SQRT_S):
        return text, None
    directory = resources.enter_context(share_root(location.path))
    trees = open_trees(location.path, directory, location.tree)
    ranks = [(bool(item.format.name), bool(owners(item.table.columns))) for item in trees]
    best, *rivals = (item for item, rank in zip(trees, ranks, strict=True) if rank == max(ranks))
    if rivals:
        names = ", ".join(item.table.origin.tree for item in rivals)
        todo.append(f"The tree {best.table.origin.tree} was taken, but there are also {names}")
    return best, best.table.origin.tree if location.tree or trees[1:] else None


def _beams(opened: Opened, guess: Guess, todo: list[str]) -> tuple[float, str]:
    if stated := opened.format.beams:
        sqrt_s = float(f"{2 * math.sqrt(math.prod(stated.energies)):.5g}")
        names = beam_names(stated)
        if not names:
            todo.append(f"The beams have the ids {stated.ids}, and are taken to be protons")
        particles = f"particles = {json.dumps(names or ['p', 'p'])}\n"
        return sqrt_s, f"[beams]  # as the file states them\n{particles}sqrt_s = {sqrt_s}\n"
    is_lhc = opened.format.name == "NanoAOD" or guess.hardest > RHIC_SQRT_S / 5
    sqrt_s = LHC_SQRT_S if is_lhc else RHIC_SQRT_S
    todo.append(f"The file does not state its beams. Check sqrt_s: {sqrt_s:g} GeV is a guess")
    return sqrt_s, f'[beams]\nparticles = ["p", "p"]\nsqrt_s = {sqrt_s}  # GeV\n'


def _input(tree: str | None, guess: Guess, todo: list[str]) -> str:
    lines = ["[input]"]
    if tree:
        lines.append(f"tree = {_quoted(tree)}")
    if guess.in_mev:
        lines.append('units = "MeV"')
        todo.append("The momenta are so large that they were taken to be in MeV. Check units")
    lines += ["", "[input.branches]  # native name = the file's name"]
    lines += [f"{role} = {_quoted(name)}" for role, name in guess.branches.items()]
    if not (guess.branches or guess.has_record):
        lines.append(SKELETON)
    if guess.lacks_ids:
        lines.append("hadron_pdgId = false")
        todo.append(
            f"{guess.objects['hadron']} has no ids, so pdg_ids is not applied and every member is "
            "a hadron. To apply it, map hadron_pdgId"
        )
    todo += [f"Check that {guess.shown(role)} is the right {role}" for role in guess.doubtful]
    for name, candidates in guess.numbers.items():
        if sure := guess.sure(name):
            lines.append(f"{name} = {_quoted(sure)}  # guessed from its name")
        elif candidates:
            # Left open on purpose: reading then stops at the weight, and never picks one itself.
            lines.append(f"# {name} = {_quoted(candidates[0])}")
            product = ", or a product of them" * (name == "weight")
            choice = f"one of {', '.join(candidates[:10])}{product}"
            if not candidates[1:]:
                choice = f"{candidates[0]}, if that is what it holds"
            todo.append(f"Set {name} to {choice}")
    return "\n".join(lines) + "\n"


def _objects(preset: str, sqrt_s: float, guess: Guess, todo: list[str]) -> str:
    objects = load_analysis(preset).objects
    photon = objects["photon"]
    pt, eta = list(photon.pt), list(photon.eta)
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
        text += f"\n[objects.hadron]\npdg_ids = {list(hadron.pdg_ids)}\n"
        text += f"pt = {list(hadron.pt)}\neta = {list(hadron.eta)}\n"
    return text


def _try_out(
    location: Location, body: str, guess: Guess, todo: list[str], *, sqrt_s_guessed: bool
) -> str:
    """Select the first chunk, note what goes wrong, and drop the targets that lack their truth."""
    tables = tomllib.loads(body)
    if "weight" in guess.undecided:  # already noted, and it must not hide the other findings
        tables["input"]["branches"]["weight"] = False
    try:
        analysis = load_analysis(tables)
        (source,) = open_sources(location.path, analysis, Need.WEIGHTS)
        pairs, cutflow = select_pairs(source.read(*source.chunks(None)[0]), analysis)
    except InputError as error:
        todo.append(f"The file cannot be read like this yet. {str(error).removesuffix(TRY_INIT)}")
        return ""
    if not cutflow.pairs.count:
        todo.append(f"No pair is selected at the file's start: {cutflow.why_empty()}")
    elif "x1" in pairs.truth:
        formula = analysis.formulas[LEADING_ORDER]["x1"](pairs.observables, len(pairs))
        ratio = float(np.median(formula / pairs.truth["x1"]))
        if not 1 / PLAUSIBLE_RATIO < ratio < PLAUSIBLE_RATIO and sqrt_s_guessed:
            todo.append(
                f"The true x1 suggests a sqrt_s nearer {ratio * analysis.beams.sqrt_s:.0f} GeV"
            )
    if source.targets and guess.numbers.get("weight") == []:
        todo.append("No weight was found, so every entry counts 1. If the file has one, map weight")
    missing = [
        name
        for name, choices in analysis.truth_expressions.items()
        if name not in source.targets
        and not any(variable in guess.undecided for item in choices for variable in item.variables)
    ]
    if missing:
        use = "so they are left out" if source.targets else "so the file serves to predict only"
        names = ("z or parton_pt" if name == "z" else name for name in missing)
        todo.append(
            f"No truth was found for the targets {', '.join(missing)}, {use}. If the file has it, "
            f"map {', '.join(names)}"
        )
    if not missing or not source.targets or "[targets." in body:
        return ""
    removals = "".join(f"{name} = false\n" for name in missing)
    return f"\n[targets]  # to keep one, map its truth above and delete its line here\n{removals}"


def _quoted(text: str) -> str:
    """A TOML string, whatever characters a file's names hold."""
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'"{"".join(escaped)}"'


def _comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in text)
    return "".join(f"# {line}\n" for line in wrap(printable, 98, break_on_hyphens=False))
