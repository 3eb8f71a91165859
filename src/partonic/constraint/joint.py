"""Several measurements as one, so that the errors which they share are correlated."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
import scipy

from partonic.analysis.axes import Axis
from partonic.errors import InputError, nearest
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Bools, Floats, offsets_of
from partonic.theory.data import MatchedData

log = logging.getLogger(__name__)

INDEPENDENT = "If no event enters both, add --independent"


@dataclass(frozen=True, eq=False)
class JointData:
    """The arrays run over the compared bins of all parts."""

    parts: Sequence[MatchedData]
    shared_errors: Collection[str] = ()
    """The data's sources that move in all parts at once."""

    @cached_property
    def stretches(self) -> list[slice]:
        sizes = np.array([len(part.values) for part in self.parts])
        return [slice(start, stop) for start, stop in pairwise(offsets_of(sizes).tolist())]

    @cached_property
    def values(self) -> Floats:
        return np.concatenate([part.values for part in self.parts])

    @cached_property
    def independent(self) -> Bools:
        return np.concatenate([part.independent for part in self.parts])

    @property
    def axis(self) -> Axis:
        return Axis("bin", np.arange(0.5, len(self.values) + 1), False, "Bin", "", "")

    def named(self, bins: Bools) -> str:
        """Some bins, by their numbers in their files."""
        texts = []
        for part, stretch in zip(self.parts, self.stretches, strict=True):
            if len(numbers := part.numbers[bins[stretch]]):
                listed = ", ".join(map(str, numbers[:12])) + ", ..." * (len(numbers) > 12)
                texts.append(f"bin{'s' * (len(numbers) > 1)} {listed} of {data_name(part)}")
        return "; ".join(texts)

    def theory(self, predictions: Iterable[Spectrum]) -> Spectrum:
        """From each part's prediction. Variations of one name move in all of them at once."""
        placed = []
        for part, stretch, prediction in zip(self.parts, self.stretches, predictions, strict=True):
            own = part.theory(prediction)
            places = np.arange(stretch.start, stretch.stop) + 1, own.inside
            shape = len(self.values) + 2, len(own.contents)
            operator = scipy.sparse.csr_array((np.ones(len(own.inside)), places), shape=shape)
            placed.append(replace(own.mapped(operator, [self.axis]), unit=""))
        return sum(placed[1:], placed[0])

    def covariances(self, theory: Floats) -> dict[str, Floats]:
        """The data's, by source."""
        found: dict[str, Floats] = {}
        shifts = {name: np.zeros(len(theory)) for name in self.shared_errors}
        for part, stretch in zip(self.parts, self.stretches, strict=True):
            for name, matrix in part.covariances(theory[stretch]).items():
                found.setdefault(name, np.zeros((len(theory),) * 2))[stretch, stretch] = matrix
                if name in shifts:
                    shifts[name][stretch] = np.sqrt(matrix.diagonal())
        return found | {name: np.outer(shift, shift) for name, shift in shifts.items()}

    def check_shared_errors(self) -> None:
        sources = [part.covariances(part.values) for part in self.parts]
        counts = Counter(name for matrices in sources for name in matrices)
        common = [
            name
            for name, count in counts.items()
            if count > 1 and all(_is_one_shift(item[name]) for item in sources if name in item)
        ]
        for name in (name for name in self.shared_errors if name not in common):
            raise InputError(
                f"the error {name!r} cannot be shared. At least two measurements must have it, and "
                f"it must move all bins of each the same way. {nearest(name, common)}"
            )
        if apart := [name for name in common if name not in self.shared_errors]:
            log.warning(
                f"Several measurements have the error {', '.join(map(repr, apart))}. It is taken "
                "as independent between them, unless you name it with --shared-error"
            )


def _is_one_shift(matrix: Floats) -> bool:
    """A matrix does not tell the sign of a shift that changes sign between the bins."""
    errors = np.sqrt(matrix.diagonal().clip(0))
    return bool(np.allclose(matrix, np.outer(errors, errors), rtol=1e-3, atol=0))


def data_name(data: MatchedData) -> str:
    """With one folder at most, since every measurement's file is named spectrum.json."""
    return "/".join(data.name.split("/")[-2:])


def data_mark(data: MatchedData) -> str:
    """The same for a copy of the data, whichever bins are compared, and with any factor."""
    read = data.read
    variances = sum((item.diagonal() for item in read.covariances.values()), 0 * read.values)
    peak = np.abs(read.values[np.isfinite(read.values)]).max(initial=0) or 1
    numbers = *read.values / peak, *variances / peak**2, *read.bins.ravel()
    text = " ".join(f"{number:.5g}" for number in numbers)
    return f"data-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def check_distinct(parts: Sequence[MatchedData], *, independent: bool) -> None:
    for first, second in combinations(parts, 2):
        both = f"{first.name} and {second.name}"
        if data_mark(first) == data_mark(second):
            raise InputError(
                f"{both} are the same data, which would count twice. Give them once. To choose "
                "among their bins, use --leave-out"
            )
        if first.read.inputs & second.read.inputs and not independent:
            raise InputError(
                f"{both} were measured from the same events, and their correlation is not known. "
                f"Give one of them, or measure both variables at once with -y. {INDEPENDENT}"
            )
        if np.array_equal(first.values, second.values):
            log.warning(f"{both} have the same values. If they are the same data, give them once")
