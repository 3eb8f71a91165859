"""The tables of an analysis file, each checked on its own."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictBool,
    StrictFloat,
    StrictInt,
    field_validator,
    model_validator,
)

from partonic.errors import nearest

MAX_BINS = 1000
NEUTRINOS = (-16, -14, -12, 12, 14, 16)
BEAM_IDS = {"p": 2212, "pbar": -2212, "e-": 11, "e+": -11}


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"{name!r} must start with a letter and hold only letters, digits and _")
    return name


def _check_two(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError(f"expected [lower, upper], not {value!r}; an open end is written inf")
    return value


def _check_order(interval: tuple[float, float]) -> tuple[float, float]:
    if not interval[0] < interval[1]:
        raise ValueError(f"the lower end must be below the upper, not {list(interval)}")
    return interval


def _number_as_text(value: Any) -> Any:
    return repr(float(value)) if type(value) in (int, float) else value


def _whole_number(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


def _lower_kind(value: Any) -> Any:
    is_named = isinstance(value, dict) and isinstance(value.get("kind"), str)
    return value | {"kind": value["kind"].lower()} if is_named else value


def _one_of(*choices: str) -> BeforeValidator:
    """Accept a choice in any case."""
    spellings = {choice.lower(): choice for choice in choices}

    def choose(value: Any) -> str:
        if str(value).lower() not in spellings:
            raise ValueError(f"{value!r} is not a choice. {nearest(str(value), choices)}")
        return spellings[str(value).lower()]

    return BeforeValidator(choose)


Name = Annotated[str, AfterValidator(_check_name)]
Finite = Annotated[StrictFloat, Field(allow_inf_nan=False)]
Positive = Annotated[Finite, Field(gt=0)]
NonNegative = Annotated[Finite, Field(ge=0)]
Formula = Annotated[str, BeforeValidator(_number_as_text)]
# JSON has no infinity, so saved files spell it as text.
Bound = Annotated[
    StrictFloat,
    BeforeValidator(lambda value: float(value) if value in ("inf", "-inf") else value),
    PlainSerializer(lambda value: value if math.isfinite(value) else str(value)),
]
Interval = Annotated[tuple[Bound, Bound], BeforeValidator(_check_two), AfterValidator(_check_order)]
Whole = Annotated[StrictInt, BeforeValidator(_whole_number)]
PdgIds = Annotated[tuple[Whole, ...], AfterValidator(lambda ids: tuple(sorted(set(ids))))]
Beam = Annotated[Literal["p", "pbar", "e-", "e+"], _one_of(*BEAM_IDS)]


class Table(BaseModel):
    """A frozen record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict | Table):
            raise ValueError(f"expected a table, not {data!r:.60}")
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {nearest(key, cls.model_fields)}")
        return data


class Input(Table):
    """How to read a file. It is no part of the physics, and may differ from file to file."""

    tree: str | None = None
    units: Annotated[Literal["GeV", "MeV"], _one_of("GeV", "MeV")] = "GeV"
    branches: dict[str, str | Literal[False]] = {}
    invalid: Annotated[Literal["refuse", "skip"], _one_of("refuse", "skip")] = "refuse"
    normalisation: Annotated[Literal["auto", "sum", "mean"], _one_of("auto", "sum", "mean")] = (
        "auto"
    )
    cross_section: Positive | None = None
    combine: Annotated[Literal["auto", "pool", "add"], _one_of("auto", "pool", "add")] = "auto"


class Beams(Table):
    sqrt_s: Positive
    particles: tuple[Beam, Beam] = ("p", "p")


class Cone(Table):
    radius: Annotated[Positive, Field(le=math.pi)]
    ignored_pdg_ids: PdgIds = (-16, -14, -13, -12, 12, 13, 14, 16)


class Frixione(Cone):
    kind: Literal["frixione"]
    epsilon: Positive
    exponent: NonNegative


class FixedCone(Cone):
    kind: Literal["fixed-cone"]
    constant: NonNegative = 0.0
    fraction: NonNegative = 0.0

    @model_validator(mode="after")
    def _needs_a_threshold(self) -> Self:
        if not (self.constant or self.fraction):
            raise ValueError("give constant (GeV), fraction, or both")
        return self


Isolation = Annotated[Frixione | FixedCone, Field(discriminator="kind")]


class Jets(Table):
    kind: Annotated[
        Literal["anti-kt", "cambridge-aachen", "kt"], _one_of("anti-kt", "cambridge-aachen", "kt")
    ]
    radius: Annotated[Positive, Field(le=math.pi)]


class PhysicsObject(Table):
    pdg_ids: PdgIds = ()
    """For jets, the particles that are clustered: by default, all but neutrinos."""
    jets: Jets | None = None
    pt: Interval = (0.0, math.inf)
    eta: Interval = (-math.inf, math.inf)
    isolation: Isolation | None = None
    take: Annotated[Literal["leading", "all"], _one_of("leading", "all")] = "all"

    @field_validator("isolation", "jets", mode="before")
    @classmethod
    def _false_means_none(cls, value: Any) -> Any:
        return None if value is False else _lower_kind(value)

    @model_validator(mode="after")
    def _particle_or_jet(self) -> Self:
        if not self.pdg_ids and not self.jets:
            raise ValueError("give pdg_ids, with at least one id, or jets")
        if self.jets and self.isolation:
            raise ValueError("a jet has no isolation; set isolation = false")
        return self


class Acceptance(Table):
    """The particles that sums run over."""

    pt: Interval = (0.0, math.inf)
    eta: Interval = (-math.inf, math.inf)
    ignored_pdg_ids: PdgIds = NEUTRINOS


class ParticleSum(Table):
    of: Formula
    around: str | None = None
    radius: Positive | None = None

    @model_validator(mode="after")
    def _whole_cone(self) -> Self:
        if (self.around is None) != (self.radius is None):
            raise ValueError("a cone needs both around and radius")
        return self


class Quantity(Table):
    """What observables and targets share: a binning and a label."""

    range: Annotated[tuple[Formula, Formula], BeforeValidator(_check_two)] | None = None
    bins: Annotated[Whole, Field(ge=1, le=MAX_BINS)] | None = None
    edges: Annotated[tuple[Finite, ...], Field(min_length=2, max_length=MAX_BINS + 1)] | None = None
    log: StrictBool = False
    label: str = ""
    latex: str = ""
    unit: str = ""

    @model_validator(mode="after")
    def _one_binning(self) -> Self:
        if self.edges is None and self.range is None:
            raise ValueError("give range = [lower, upper], or edges")
        if self.edges is not None and (self.range is not None or self.bins is not None):
            raise ValueError("give edges, or range and bins, but not both")
        return self


class Observable(Quantity):
    expression: str | None = None
    singular_below: Finite | None = None
    singular_stand_in: Formula | None = None


class Target(Quantity):
    truth: Annotated[
        tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
    ] = ()
    limits: Interval = (-math.inf, math.inf)
    formulas: dict[str, str] = {}
    mirror: str | None = None


class ScaleFactors(Table):
    renormalisation: Positive = 1.0
    factorisation: Positive = 1.0
    fragmentation: Positive = 1.0


class Pythia(Table):
    settings: tuple[str, ...] = ()
    particle_pt_min: NonNegative = 0.0
    particle_eta_max: Annotated[Bound, Field(gt=0)] = math.inf


class Generator(Table):
    scale: Formula | None = None
    scale_factors: ScaleFactors = ScaleFactors()
    pdf: str = "NNPDF31_nlo_as_0118_luxqed"
    fragmentation: str = "KKP"
    fragmentation_hadrons: Annotated[PdgIds, Field(min_length=1)] | None = None
    alpha_inverse: Positive = 137.036
    alpha_s: Annotated[Finite, Field(ge=0.05, le=0.14)] = 0.118
    soft_cut: Annotated[Finite, Field(ge=0.01, le=1)] = 1.0
    collinear_cut: Annotated[Finite, Field(ge=0.01, le=1.2)] = 1.0
    pythia: Pythia = Pythia()
