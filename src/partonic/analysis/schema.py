"""The tables of an analysis file, each checked on its own.

Their docstrings are the manual's reference: run `python docs/analysis_keys.py` after a change.
"""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    field_validator,
    model_validator,
)

from partonic.analysis.table import (
    Bound,
    Finite,
    Formula,
    Interval,
    NonNegative,
    Positive,
    Table,
    Whole,
    check_two,
    one_of,
)

MAX_BINS = 1000
NEUTRINOS = (-16, -14, -12, 12, 14, 16)


def _lower_kind(value: Any) -> Any:
    is_named = isinstance(value, dict) and isinstance(value.get("kind"), str)
    return value | {"kind": value["kind"].lower()} if is_named else value


def _as_list(windows: Any) -> Any:
    is_nested = isinstance(windows, list | tuple) and all(
        isinstance(item, list | tuple) for item in windows
    )
    return () if windows is False else windows if is_nested else [windows]


def _check_windows(windows: tuple[Window, ...]) -> tuple[Window, ...]:
    ends = [end for window in windows for end in window]
    if ends != sorted(set(ends)) or min(ends, default=0) < 0:
        raise ValueError(f"the ends of windows in |η| must rise from 0 or more, unlike {ends}")
    return windows


Window = tuple[float, float]
PdgIds = Annotated[tuple[Whole, ...], AfterValidator(lambda ids: tuple(sorted(set(ids))))]
Windows = Annotated[tuple[Interval, ...], BeforeValidator(_as_list), AfterValidator(_check_windows)]


class Checks(Table):
    """Each refuses input that would give a wrong number, and `false` switches it off."""

    angles: StrictBool = True
    """φ is in radians."""
    placeholders: StrictBool = True
    """No direction, weight, observable or truth is a placeholder, such as −999."""
    units: StrictBool = True
    """Values have the size that the cuts and bins expect."""
    repeated_events: StrictBool = True
    """No event is given twice."""
    cancellation: StrictBool = True
    """The rows of an event follow each other, and weights cancel only within events."""
    infrared_safety: StrictBool = True
    """Objects, sums, cuts and bins are infrared safe where there are counter-events."""
    whole_record: StrictBool = True
    """A generator's record holds the whole final state, where the analysis needs that."""
    varied_weights: StrictBool = True
    """Variations give whole weights and momenta, and not ratios."""
    equal_beams: StrictBool = True
    """The beams have equal energies, where a model treats them alike."""
    all_triggers: StrictBool = True
    """Where triggers are counted, the input was not skimmed for pairs."""

    LATER_KEYS = ("all_triggers",)
    closing_line: StrictBool = True
    """A text file ends with its closing line. Its last event must be whole in any case."""


class Input(Table):
    """How to read a file. It is no part of the physics, and may differ from file to file."""

    tree: str | None = None
    """The tree, as `dir/tree`. Without it, the only one that fits the analysis is taken."""
    units: Annotated[Literal["GeV", "MeV"], one_of("GeV", "MeV")] = "GeV"
    """The unit of the file's momenta."""
    branches: dict[str, str | Literal[False]] = {}
    """Native name = the file's name for one branch or a whole object, or an expression of its
    branches. `false` reads none."""
    invalid: Annotated[Literal["refuse", "skip"], one_of("refuse", "skip")] = "refuse"
    """Whether an invalid row stops the run, or its event is left out and counted."""
    normalisation: Annotated[Literal["auto", "sum", "mean"], one_of("auto", "sum", "mean")] = "auto"
    """`sum` adds weights as stored, and `mean` divides them by the number of events. `auto` follows
    the format."""
    cross_section: Positive | None = None
    """The sample's cross section in pb, to which the generator's weights are scaled. Further
    factors in the weight, such as efficiencies, apply after that."""
    sum_of_weights: Positive | None = None
    """For skimmed files with `cross_section`: the sum of the generator's weights of the whole
    sample, before the skim. Without it, the files' own sum is used."""
    combine: Annotated[Literal["auto", "pool", "add"], one_of("auto", "pool", "add")] = "auto"
    """`add` for files of different processes, `pool` for runs of the same. `auto` follows the
    format."""
    tree_weight: StrictBool = True
    """Whether the weight that `TTree::SetWeight` gave a whole tree is applied."""
    checks: Checks = Checks()
    """The checks of the input."""

    LATER_KEYS = ("sum_of_weights", "tree_weight", "checks")


class Cone(Table):
    radius: Annotated[Positive, Field(le=math.pi)]
    """The cone's radius R, in η and φ."""
    ignored_pdg_ids: PdgIds = (-16, -14, -13, -12, 12, 13, 14, 16)
    """All other particles count, photons too. The default is muons and neutrinos."""


class Frixione(Cone):
    """Passes if, for every r ≤ R, the pT within r is at most ε pT [(1 − cos r)/(1 − cos R)]ⁿ.

    It is tested exactly, at each particle's own distance.
    """

    kind: Literal["frixione"]
    """Selects this criterion."""
    epsilon: Positive
    """The fraction ε."""
    exponent: NonNegative
    """The power n."""


class FixedCone(Cone):
    """Passes if the pT within R is below constant + fraction · pT."""

    kind: Literal["fixed-cone"]
    """Selects this criterion."""
    constant: NonNegative = 0.0
    """In GeV."""
    fraction: NonNegative = 0.0
    """Of the object's own pT."""

    @model_validator(mode="after")
    def _needs_a_threshold(self) -> Self:
        if not (self.constant or self.fraction):
            raise ValueError("give constant (GeV), fraction, or both")
        return self


Isolation = Annotated[Frixione | FixedCone, Field(discriminator="kind")]


class Jets(Table):
    kind: Annotated[
        Literal["anti-kt", "cambridge-aachen", "kt"], one_of("anti-kt", "cambridge-aachen", "kt")
    ]
    """The clustering algorithm."""
    radius: Annotated[Positive, Field(le=math.pi)]
    """Its radius, in rapidity and azimuth."""


class PhysicsObject(Table):
    """Objects are found in order, and one particle never fills two roles in a pair. Objects of one
    kind, such as two muons, do not count again with their roles swapped."""

    pdg_ids: PdgIds = ()
    """Signed ids, so both pion charges are `[211, -211]`. For jets, the particles to cluster:
    without it all but neutrinos, and so an isolated photon too. An object that is mapped to a
    collection of jets needs neither this nor `jets`."""
    jets: Jets | None = None
    """Cluster the particles, and take the object from the jets."""
    pt: Interval = (0.0, math.inf)
    """`[lower, upper]` in GeV, ends included. Write `inf` for an open end."""
    eta: Interval = (-math.inf, math.inf)
    """`[lower, upper]`, ends included."""
    abs_eta: Windows = ()
    """A window `[lower, upper]` in |η|, or a list of them, ends included. It replaces an inherited
    `eta`, and the reverse. If one table gives both, both apply."""
    isolation: Isolation | None = None
    """A cone about the object that must be quiet."""
    away_from: dict[str, Positive] = {}
    """Earlier objects, each with the ΔR that must be exceeded, such as `{ photon = 0.5 }` for a
    jet. Unlike a cut, it applies before `take`."""
    take: Annotated[Literal["leading", "all"], one_of("leading", "all")] = "all"
    """`all` makes a pair of each, and `leading` takes the hardest that passes."""

    LATER_KEYS = ("abs_eta", "away_from")

    @field_validator("isolation", "jets", mode="before")
    @classmethod
    def _false_means_none(cls, value: Any) -> Any:
        return None if value is False else _lower_kind(value)

    @property
    def is_particle(self) -> bool:
        """Otherwise it is a jet, which is clustered or comes from the file's own collection."""
        return bool(self.pdg_ids) and not self.jets

    @property
    def eta_windows(self) -> tuple[Window, ...]:
        """The accepted stretches of the signed η, in rising order. `eta` spans them all."""
        sides = [*((-upper, -lower) for lower, upper in reversed(self.abs_eta)), *self.abs_eta]
        ends = [end for side in sides for end in side if end] or self.eta
        both = zip(ends[::2], ends[1::2], strict=True)
        inside = ((max(lower, self.eta[0]), min(upper, self.eta[1])) for lower, upper in both)
        return tuple((lower, upper) for lower, upper in inside if lower < upper)

    def covers_eta(self, windows: Iterable[Window]) -> bool:
        return all(
            any(least <= lower and upper <= most for least, most in self.eta_windows)
            for lower, upper in windows
        )

    @model_validator(mode="after")
    def _span_the_windows(self) -> Self:
        """One acceptance has one spelling, in which `abs_eta` is left only to make gaps."""
        if not (windows := self.eta_windows):
            raise ValueError("nothing lies in both eta and abs_eta; remove one of them")
        vars(self)["eta"] = windows[0][0], windows[-1][1]
        vars(self)["abs_eta"] = self.abs_eta if windows[1:] else ()
        return self

    @model_validator(mode="after")
    def _no_isolated_jet(self) -> Self:
        if self.isolation and not self.is_particle:
            raise ValueError("only a particle with pdg_ids has an isolation; set isolation = false")
        return self


class Acceptance(Table):
    """The particles that sums run over."""

    pt: Interval = (0.0, math.inf)
    """`[lower, upper]` in GeV."""
    eta: Interval = (-math.inf, math.inf)
    """`[lower, upper]`."""
    ignored_pdg_ids: PdgIds = NEUTRINOS
    """Left out of every sum. The default is the neutrinos."""


class ParticleSum(Table):
    of: Formula
    """What each particle adds: an expression of `particle_pt`, `particle_eta`, `particle_phi`,
    `particle_pdgId`, objects and constants."""
    around: str | None = None
    """An object, to sum in a cone about it and not over the whole event."""
    radius: Positive | None = None
    """That cone's radius."""

    @model_validator(mode="after")
    def _whole_cone(self) -> Self:
        if (self.around is None) != (self.radius is None):
            raise ValueError("a cone needs both around and radius")
        return self


class Quantity(Table):
    """What observables and targets share: a binning and a label."""

    range: Annotated[tuple[Formula, Formula], BeforeValidator(check_two)] | None = None
    """`[lower, upper]`, as numbers or expressions of constants."""
    bins: Annotated[Whole, Field(ge=1, le=MAX_BINS)] | None = None
    """The number of bins in `range`. Without it, histograms have 40."""
    edges: Annotated[tuple[Finite, ...], Field(min_length=2, max_length=MAX_BINS + 1)] | None = None
    """Explicit edges, instead of `range` and `bins`. A value on an outermost edge is inside."""
    log: StrictBool = False
    """Logarithmic bins, instead of uniform ones."""
    label: str = ""
    """Plain text for plots. Without it, the name."""
    latex: str = ""
    """Mathematics for plots, without dollar signs."""
    unit: str = ""
    """Text for plots. It converts nothing."""

    @model_validator(mode="after")
    def _one_binning(self) -> Self:
        if self.edges is None and self.range is None:
            raise ValueError("give range = [lower, upper], or edges")
        if self.edges is not None and (self.range is not None or self.bins is not None):
            raise ValueError("give edges, or range and bins, but not both")
        return self


class Observable(Quantity):
    """Every observable enters the fit. Those with `bins` or `edges` are also the grid's axes."""

    expression: str | None = None
    """Its value. Without it, the name itself."""
    singular_below: Finite | None = None
    """Signed weights are not resolved below this value. For one observable at most."""
    singular_stand_in: Formula | None = None
    """An expression of the other observables, between −1 and 1, that takes its place there."""


class Target(Quantity):
    truth: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = ()
    """An expression, or a list of which the first that the file supports is used. Without it, the
    name itself."""
    limits: Interval = (-math.inf, math.inf)
    """The truth must lie in (lower, upper], and the default method predicts inside it."""
    formulas: dict[str, str] = {}
    """Named expressions of the observables. Each name is a `--method`, and `leading-order` is the
    baseline."""
    mirror: str | None = None
    """The target that this one becomes when the beams are swapped."""


class ScaleFactors(Table):
    renormalisation: Positive = 1.0
    """μR over the scale."""
    factorisation: Positive = 1.0
    """μF over the scale."""
    fragmentation: Positive = 1.0
    """The fragmentation scale over the scale."""


class InnerCone(Table):
    """At NLO, a `fixed-cone` is applied together with this small Frixione cone."""

    radius: Annotated[Finite, Field(ge=0.01, le=0.75)] = 0.1
    """Its radius, which the variation `inner_cone` halves and doubles."""
    epsilon: Positive = 0.1
    """The fraction ε."""
    exponent: Annotated[Finite, Field(ge=0.25, le=8)] = 2.0
    """The power n."""


class Pythia(Table):
    settings: tuple[str, ...] = ()
    """Lines for Pythia, read after ours. They cannot set beams, seeds or plugins."""
    particle_pt_min: NonNegative = 0.0
    """Softer particles are not stored, which loosens the isolation. In GeV."""
    particle_eta_max: Annotated[Bound, Field(gt=0)] = math.inf
    """Particles beyond this |η| are not stored."""


class GeneratorChecks(Table):
    """Each refuses a run that would give a wrong number, and `false` switches it off."""

    set_range: StrictBool = True
    """At most 3% of the cross section, at each scale, lies beyond a set's grid or αs's range."""
    proton_pdf: StrictBool = True
    """Each beam's set has the valence quarks of a proton, or of that nucleus per nucleon."""
    pdf_coupling: StrictBool = True
    """`alpha_s` is not left at its default for a `pdf` that was fitted with another."""
    positive_total: StrictBool = True
    """The cross section is not negative by more than three errors."""
    failed_events: StrictBool = True
    """Pythia gives up at most about 1% of its events, whose cross section is lost."""


class Generator(Table):
    scale: Formula | None = None
    """GeV, or an expression of the objects' pT and η. Without it, the mean pT of those that
    are no jets."""
    scale_factors: ScaleFactors = ScaleFactors()
    """Each of the three scales, as a multiple of `scale`."""
    pdf: str = "NNPDF31_nlo_as_0118_luxqed"
    """An LHAPDF6 set. The default comes with pythia8mc."""
    second_pdf: str | None = None
    """The set of the second beam, if it is not `pdf`. A nucleus needs the set of its average
    nucleon."""
    fragmentation: str = "KKP"
    """`KKP-LO`, `KKP-NLO` or an LHAPDF6 set. `KKP` follows the order, and has pions, kaons and
    protons."""
    fragmentation_hadrons: Annotated[PdgIds, Field(min_length=1)] | None = None
    """The ids whose sum a set describes, such as `[211]` or `[211, -211]`. It is needed unless the
    set's own `Particle` is believable."""
    alpha_inverse: Positive = 137.036
    """1/α."""
    alpha_s: Annotated[Finite, Field(ge=0.05, le=0.14)] = 0.118
    """αs(MZ), which runs at two loops with five flavours. It should be the PDF's own."""
    soft_cut: Annotated[Finite, Field(ge=0.01, le=1)] = 1.0
    """The reach of the soft counter-events. No result depends on it."""
    collinear_cut: Annotated[Finite, Field(ge=0.01, le=1.2)] = 1.0
    """The reach of the collinear counter-events. No result depends on it."""
    inner_cone: InnerCone = InnerCone()
    """What makes a fixed cone infrared safe."""
    pythia: Pythia = Pythia()
    """For the generator `pythia`. The keys above are for the fixed-order ones."""
    checks: GeneratorChecks = GeneratorChecks()
    """The checks of a run. They change no event."""

    LATER_KEYS = ("inner_cone", "checks", "second_pdf")
