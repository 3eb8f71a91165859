"""A prediction and its agreement with data, as users read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Floats
from partonic.theory.agreement import DataAgreement
from partonic.theory.choice import Sets
from partonic.theory.prediction import FRAGMENTATION, PDF, SECOND_PDF
from partonic.theory.table import TheoryTable
from partonic.write.spectra import definition_of


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns."""

    table: TheoryTable
    sets: Sets
    prediction: Spectrum
    """In the table's bins, with the members of every variation."""
    scale_errors: str
    outside: Mapping[str, Floats]
    """By set, the share of each bin that rests on x, z or Q beyond its grid."""
    agreement: DataAgreement | None
    """None without data. It has the `ratio` of data to theory and the `pulls`."""
    cautions: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()
    """The files that were written."""

    @property
    def chi2(self) -> float | None:
        """With all errors of the data and the theory."""
        return self.agreement.with_all_errors.chi2 if self.agreement else None

    @property
    def ndf(self) -> int | None:
        """The number of compared bins, and one less for a shape."""
        return self.agreement.with_all_errors.ndf if self.agreement else None

    def origin(self) -> dict[str, Any]:
        """What was calculated, as plain data."""
        table, sets = self.table, self.sets
        named = {PDF: sets.pdf, SECOND_PDF: sets.second_pdf, FRAGMENTATION: sets.fragmentation}
        return {
            "beams": table.analysis.beams.model_dump(),
            **definition_of(table.analysis, table.conditions, table.model),
            "order": table.order,
            "points": table.points,
            "remark": table.remark,
            "sets": {
                role: {"name": item.name, "members": len(item.members), "combine": item.combine}
                for role, item in named.items()
                if item
            },
            "alpha_s": sets.alpha_s,
            "scale_errors": self.scale_errors,
        }

    def summary(self) -> dict[str, Any]:
        """Give the prediction and its report.

        Returns
        -------
        dict
            What `partonic compare --json` prints.
        """
        bands = {source: self.prediction.band(source) for source in self.prediction.sources}
        return self.prediction.summary() | {
            "bands": {k: {"low": v[0].tolist(), "high": v[1].tolist()} for k, v in bands.items()},
            **self.origin(),
            "outside_shares": {role: shares.tolist() for role, shares in self.outside.items()},
            **(self.agreement.summary() if self.agreement else {}),
            "cautions": list(self.cautions),
            "outputs": [str(path) for path in self.paths],
        }
