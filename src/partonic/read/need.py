"""What a command asks of its inputs, beyond the variables of the analysis' cuts and observables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from partonic.analysis.description import Analysis

STORED_WEIGHT = "stored weight"
"""The column that `Need.STORED_WEIGHT` reads. No variable has a space."""


@dataclass(frozen=True)
class Need:
    """It goes to `open_sources`, and the events that are read bring it on to the selection."""

    weights: Literal["none", "as stored", "summed"] = "none"
    """Summed weights come with event numbers, and are checked and normalised. A weight as stored
    is read only if it is a plain number, and no input is refused because of it."""
    truth: Literal["none", "for skipping", "if present", "required"] = "none"
    """For skipping, it is read only where an invalid one would make its event be skipped."""
    variables: tuple[str, ...] = ()
    """Branches, sums or objects' variables for `Pairs.variables`, checked as observables are."""
    variations: Literal["none", "weights", "for training", "all"] = "none"
    """Whether varied weights are read, and whether shifts of momenta are made too. For training,
    those select no pairs of their own."""
    plain_columns: bool = False
    """Whether no beams or objects are described. Columns may then be in any unit, and need to be
    finite only where the cuts pass."""
    absent_objects: bool = False
    """Whether an object whose pT is 0, NaN or a mark such as −999 is absent, whatever else it
    holds. That is how a simulation marks what exists at only one of its levels."""

    NOTHING: ClassVar[Need]
    STORED_WEIGHT: ClassVar[Need]
    WEIGHTS_ALONE: ClassVar[Need]
    WEIGHTS: ClassVar[Need]
    TRUTH: ClassVar[Need]

    @property
    def is_summed(self) -> bool:
        return self.weights == "summed"

    @property
    def variables_alone(self) -> Need:
        return replace(self, weights="none", truth="none", variations="none")

    @property
    def with_varied_weights(self) -> Need:
        return replace(self, variations="weights")

    @property
    def with_variations(self) -> Need:
        return replace(self, variations="all")

    @property
    def with_training_variations(self) -> Need:
        return replace(self, variations="for training")

    def with_variables(self, names: Iterable[str]) -> Need:
        return replace(self, variables=tuple(dict.fromkeys([*self.variables, *names])))

    def measured(self, analysis: Analysis) -> tuple[str, ...]:
        """All variables that a selected pair must have, apart from its truth."""
        return tuple(dict.fromkeys(analysis.measured_variables + self.variables))

    def sums(self, analysis: Analysis) -> set[str]:
        """The sums over particles among those."""
        return analysis.sums.keys() & self.measured(analysis)


Need.NOTHING = Need()
Need.STORED_WEIGHT = Need(weights="as stored")
Need.WEIGHTS_ALONE = Need(weights="summed", truth="for skipping")
Need.WEIGHTS = Need(weights="summed", truth="if present")
Need.TRUTH = Need(weights="summed", truth="required")
