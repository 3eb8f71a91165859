"""How the members of well-known PDF sets give their uncertainty."""

from typing import NamedTuple

from partonic.analysis.variations import Rule


class ErrorSet(NamedTuple):
    """After the central member come `size` for the errors, and perhaps two for αs."""

    id: int
    """LHAPDF's, of the central member."""
    name: str
    combine: Rule | None
    size: int
    alpha_s: str = ""
    """In words, the values of αs(MZ) in its two last members, of which the lower comes first."""
    confidence: float | None = None
    doubt: str = ""

    @property
    def error_ids(self) -> range:
        return range(self.id + 1, self.id + 1 + self.size)

    @property
    def ids(self) -> range:
        return range(self.id, self.error_ids.stop + 2 * bool(self.alpha_s))


KNOWN_SETS = (
    ErrorSet(13000, "CT14nnlo", "hessian", 56, confidence=90),
    ErrorSet(14000, "CT18NNLO", "hessian", 58, confidence=90),
    ErrorSet(14400, "CT18NLO", "hessian", 58, confidence=90),
    ErrorSet(27400, "MSHT20nnlo_as118", "hessian", 64),
    ErrorSet(91400, "PDF4LHC15_nnlo_30_pdfas", "symmetric-hessian", 30, "0.118 ± 0.0015"),
    ErrorSet(93300, "PDF4LHC21_40_pdfas", "symmetric-hessian", 40, "0.118 ± 0.001"),
    ErrorSet(247000, "NNPDF23_lo_as_0130_qed", "replicas", 100),
    ErrorSet(260000, "NNPDF30_nlo_as_0118", "replicas", 100),
    ErrorSet(262000, "NNPDF30_lo_as_0118", "replicas", 100),
    ErrorSet(263000, "NNPDF30_lo_as_0130", "replicas", 100),
    ErrorSet(292000, "NNPDF30_nlo_nf_4_pdfas", "replicas", 100, "0.118 ± 0.001"),
    ErrorSet(292200, "NNPDF30_nlo_nf_5_pdfas", "replicas", 100, "0.118 ± 0.001"),
    ErrorSet(303400, "NNPDF31_nlo_as_0118", "replicas", 100),
    ErrorSet(306000, "NNPDF31_nnlo_hessian_pdfas", "symmetric-hessian", 100, "0.118 ± 0.002"),
    ErrorSet(
        325300, "NNPDF31_nnlo_as_0118_mc_hessian_pdfas", "symmetric-hessian", 100, "0.118 ± 0.002"
    ),
    ErrorSet(331100, "NNPDF40_nnlo_as_01180", "replicas", 100),
    ErrorSet(331600, "NNPDF40_nnlo_hessian_pdfas", "symmetric-hessian", 50, "0.118 ± 0.001"),
)
