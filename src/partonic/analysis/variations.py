"""The table `[variations]`, and the groups of members that it comes to in a file."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, StrictBool, model_validator

from partonic.analysis.table import Finite, Formula, Table, one_of

Rule = Literal["envelope", "replicas", "hessian", "symmetric-hessian", "up-down"]
RULES: tuple[str, ...] = get_args(Rule)
GroupRule = Rule | Literal["shifts"]
"""`shifts` has an envelope's band, but a covariance in which each member counts on its own."""
STATISTICAL, TOTAL_ERROR = "statistical", "total"
SCALE, INNER_CONE = "scale", "inner_cone"
SCALE_LABELS = ("half", "double")
MAX_MEMBERS = 2000


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_mapping(value: Any) -> Any:
    return {"weight": value} if isinstance(value, str) else value


def _with_hyphens(value: Any) -> Any:
    words = str(value).replace("_", " ").replace("-", " ").split()
    return "-".join(word for word in words if word != "and")


Shift = Annotated[dict[str, Formula], BeforeValidator(_as_mapping)]


class Variation(Table):
    """One source of uncertainty. It has either `weights` and `combine`, or `up` and `down`."""

    weights: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()
    """Whole weights, each as a branch or an expression of branches, in which `weight` is the
    central weight. A list branch gives one for each member, and `NAME[1:101]` for its members 1 to
    100."""
    combine: Annotated[Rule, one_of(*RULES), BeforeValidator(_with_hyphens)] | None = None
    """The rule that makes an uncertainty of the weights: `envelope`, `replicas`, `hessian`,
    `symmetric-hessian` or `up-down`."""
    confidence: Annotated[Finite, Field(ge=50, lt=100)] | None = None
    """For a Hessian set, its `ErrorConfLevel` in percent. Without it, the members are taken to be
    one standard deviation away."""
    up: Shift = {}
    """Native name = an expression for its shifted value. The selection is made again with it."""
    down: Shift = {}
    """The same for the other direction. With only one, `up-down` takes the other for its mirror
    image."""
    level: Annotated[Literal["generator", "detector"], one_of("generator", "detector")] | None = (
        None
    )
    """For `measure`: a generator's weights change both levels of a simulation, and a detector's
    only what is reconstructed. Without it, up and down are the detector's, and all else the
    generator's."""
    triggers: StrictBool = True
    """Whether its weights apply to the triggers too. Set it to `false` for the efficiency of a
    trigger's partner, which would otherwise cancel in a yield per trigger."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.weights) == bool(self.up or self.down):
            raise ValueError("give either weights and combine, or up and down")
        if self.weights and not self.combine:
            raise ValueError(f"weights need a rule. Set combine to one of {', '.join(RULES)}")
        if not self.weights and self.combine not in (None, "up-down", "envelope"):
            raise ValueError("up and down combine as up-down, or as an envelope")
        if self.confidence and "hessian" not in str(self.combine):
            raise ValueError("only hessian and symmetric-hessian have a confidence")
        if self.up and self.down and self.up == self.down:
            raise ValueError("up and down are the same. For a shift in one direction, give only up")
        is_shift = any({*item} - {"weight"} for item in (self.up, self.down))
        if is_shift and (self.level == "generator" or not self.triggers):
            raise ValueError("only weights can have level = generator, or triggers = false")
        if self.level == "generator" and not self.triggers:
            raise ValueError("a generator's weights apply to the triggers too")
        return self

    @property
    def is_of_generator(self) -> bool:
        by_default = bool(self.weights) and self.combine != "up-down" and self.triggers
        return by_default if self.level is None else self.level == "generator"

    @property
    def directions(self) -> dict[str, dict[str, str]]:
        return {label: shift for label, shift in (("up", self.up), ("down", self.down)) if shift}


class Group(BaseModel, frozen=True):
    """A variation as an input has it. Its members are a stretch of the axis of weights."""

    name: str
    combine: GroupRule
    size: Annotated[int, Field(ge=1)]
    labels: tuple[str, ...] = ()
    """The members' names. Without them, they count from 1."""
    confidence: Annotated[float, Field(gt=0, lt=100)] | None = None
    selects_again: bool = False
    """Whether its members shift momenta, and so have their own pairs. Such groups come last."""
    list_lengths: tuple[int, ...] = ()
    """Of the list branches that it reads. A file with others holds other members there."""

    @model_validator(mode="after")
    def _fits_its_rule(self) -> Self:
        has = f"has {self.size:,} member{'s' * (self.size > 1)}, but"
        if self.combine == "hessian" and self.size % 2:
            raise ValueError(
                f"{has} hessian takes them in pairs. Leave out the central member, as in NAME[1:], "
                "or choose symmetric-hessian"
            )
        if self.combine == "replicas" and self.size < 2:
            raise ValueError(f"{has} replicas need at least two")
        if self.combine == "up-down" and self.size > 2:
            raise ValueError(f"{has} up-down takes one or two")
        if len(self.labels) not in (0, self.size):
            raise ValueError(f"{has} should have {len(self.labels)}")
        return self

    @property
    def has_envelope(self) -> bool:
        return self.combine in ("envelope", "shifts")

    @property
    def member_labels(self) -> tuple[str, ...]:
        return self.labels or tuple(str(number + 1) for number in range(self.size))

    @property
    def members(self) -> tuple[str, ...]:
        """Their names on the axis, such as `weight_scale_half` and `weight_pdf_7`."""
        return tuple(f"weight_{self.name}_{label}" for label in self.member_labels)

    def difference(self, other: Group) -> str:
        """In words, why the members of the two cannot be taken one for one. Empty if they can."""
        if (self.size, self.member_labels) != (other.size, other.member_labels):
            counts = [", ".join(item.labels) or f"{item.size:,} members" for item in (self, other)]
            return " against ".join(counts)
        if self.list_lengths and other.list_lengths and self.list_lengths != other.list_lengths:
            lengths = (", ".join(map(str, item.list_lengths)) for item in (self, other))
            return "lists of length " + " against ".join(lengths)
        if (self.combine, self.confidence) != (other.combine, other.confidence):
            return "another rule"
        return ""


def scale_group(labels: Iterable[str] = SCALE_LABELS) -> Group:
    labels = tuple(labels)
    return Group(name=SCALE, combine="envelope", size=len(labels), labels=labels)


BUILT_IN = {
    SCALE: scale_group(),
    INNER_CONE: Group(name=INNER_CONE, combine="envelope", size=2, labels=("narrow", "wide")),
}
"""The variations that need no declaring, since a file has their members under their own names."""


def stretches(groups: Iterable[Group]) -> Iterator[tuple[Group, slice]]:
    """Where each group's members lie on the axis."""
    start = 0
    for group in groups:
        yield group, slice(start, start := start + group.size)


def mismatch(first: Iterable[Group], second: Iterable[Group]) -> str:
    """In words, the first variation in which two inputs differ. Empty if there is none."""
    mine, theirs = ({group.name: group for group in groups} for groups in (first, second))
    for name in mine | theirs:
        if name not in mine or name not in theirs:
            shown = ", ".join((mine | theirs)[name].members) if name in BUILT_IN else ""
            return f"only one of them has the variation {name!r}{shown and f' ({shown:.70})'}"
        if difference := mine[name].difference(theirs[name]):
            return f"they differ in the variation {name!r}, with {difference}"
    return "" if list(mine) == list(theirs) else "they list their variations in another order"
