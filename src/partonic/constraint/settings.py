"""The choices that an update leaves to the user."""

import math
import re
from dataclasses import dataclass
from numbers import Real

from partonic.errors import InputError, nearest
from partonic.theory.prediction import FRAGMENTATION, PDF, SECOND_PDF
from partonic.write.outputs import PathLike

ROLES = (PDF, SECOND_PDF, FRAGMENTATION)
PROFILING, REWEIGHTING = METHODS = ("profiling", "reweighting")


@dataclass(frozen=True, kw_only=True)
class UpdateSettings:
    """How `constrain` and `project` update a set.

    Parameters
    ----------
    update
        Which set to update: `"pdf"`, `"second_pdf"` or `"fragmentation"`. The default is the only
        one that was given or, among several, the only one that has error members.
    method
        `"profiling"` or `"reweighting"`. By default, `constrain` reweights replicas, and all else
        is profiled.
    tolerance_squared
        T², the rise of χ² that stands for one standard deviation (68%). With 1, the errors of the
        set and of the data are both taken at face value. A larger T² divides the new χ².
    scale_errors
        How the scales become a covariance, as in `compare`: `"shifts"`, `"envelope"` or `"none"`.
    fragmentation_scale
        Whether to vary the fragmentation scale apart from the factorisation scale.
    remainder
        `"KKP"` or a fragmentation set, for those of a table's hadrons that the main set does not
        describe. It is added to the prediction, and is not updated.
    remainder_error
        The relative error of that remainder, which is common to all bins.
    name
        The new set's name. The default is the old one, with `_updated` or `_projected` after it.

    Raises
    ------
    InputError
        If a choice is unknown, or a number is out of range.
    """

    update: str | None = None
    method: str | None = None
    tolerance_squared: float = 1.0
    scale_errors: str = "shifts"
    fragmentation_scale: bool = False
    remainder: PathLike | None = None
    remainder_error: float = 0.3
    name: str | None = None

    def __post_init__(self) -> None:
        for what, word, valid in (("update", self.role, ROLES), ("method", self.method, METHODS)):
            if word is not None and word not in valid:
                raise InputError(f"--{what} cannot be {word!r}. {nearest(word, valid)}")
        tolerance, error = self.tolerance_squared, self.remainder_error
        if not (isinstance(tolerance, Real) and 1 <= tolerance < math.inf):
            raise InputError(
                f"the tolerance T² must be at least 1, not {tolerance!r}. Less would trust the "
                "data beyond their errors"
            )
        if not (isinstance(error, Real) and 0 <= error <= 1):
            raise InputError(
                f"the remainder's error is a fraction from 0 to 1, not {error!r}. Write 30% as 0.3"
            )
        if self.name is not None and not re.fullmatch(r"\w[\w.+-]*", self.name, re.ASCII):
            raise InputError(
                f"a set cannot be named {self.name!r}. Use letters, digits and the signs _ . + -"
            )

    @property
    def role(self) -> str | None:
        return self.update and self.update.replace("-", "_")


DEFAULT_SETTINGS = UpdateSettings()
